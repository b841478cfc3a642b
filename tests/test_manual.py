"""The manual's examples run, and print what it says that they print."""

import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from file_forms import random_table

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture
def run(tmp_path, monkeypatch, pyplot):
    """Run a page's Python in an empty folder, and give the variables that it leaves."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pyplot, "show", lambda: None)

    def run_page(page):
        variables = {}
        exec(blocks(page, "python"), variables)
        return variables

    return run_page


def blocks(page, kind):
    found = re.findall(f"```{kind}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)
    assert found
    return "".join(found)


@pytest.mark.parametrize("page", ["by-hand.md", "from-scikit-learn.md", "scorecards.md"])
def test_what_a_page_prints(run, page, capsys):
    run(page)
    assert capsys.readouterr().out == blocks(page, "text")


def test_the_chosen_settings_give_the_same_model(run):
    page = run("choosing.md")
    assert (page["same"].votes(page["X"]) == page["model"].votes(page["X"])).all()


def test_a_stump_splits_on_the_derived_ratio(run, capsys):
    run("columns.md")
    assert capsys.readouterr().out.startswith("if 'debt / pay' <=")


def test_the_shapley_values_add_up(run):
    page = run("explaining.md")
    assert page["total"] == pytest.approx(page["model"].decision_function(page["X"]))


def test_the_confidence_is_near_the_accuracy(run):
    page = run("probabilities.md")
    accuracy = page["model"].score(page["X"][1::2], page["y"][1::2])
    assert page["confidence"] == pytest.approx(accuracy, abs=0.03)


def test_the_onnx_graph_gives_the_models_labels(run):
    page = run("onnx.md")
    assert (page["labels"] == page["model"].predict(page["X"])).all()


@pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
def test_each_deployment_gives_the_models_labels(run, mlflow):
    page = run("deploying.md")
    expected = page["model"].predict(page["X"]).tolist()
    assert page["loaded"].predict(page["X"]).tolist() == expected
    assert page["answers"]["prediction"].tolist() == expected
    Path("main.c").write_text(blocks("deploying.md", "c"))
    subprocess.run(["gcc", "-std=c99", "main.c", "-o", "main", "-lm"], check=True)
    row = pd.DataFrame([[5.1, 3.5, None, 0.2]], columns=page["X"].columns, dtype=float)
    shares = page["model"].predict_proba(row)[0]
    assert subprocess.check_output("./main", text=True) == f"{shares.argmax()} {shares.max():.2f}\n"


def test_a_workbook_is_fitted(run):
    names, rows = random_table(0)
    pd.DataFrame(rows, columns=names).to_excel("sales.xlsx", sheet_name="2024", index=False)
    assert run("files.md")["model"].feature_names_in_.tolist() == names[:-1]


@pytest.mark.parametrize(
    ("page", "files"),
    [("figures.md", ["effect.png", "errors.png"]), ("model-file.md", ["iris.json"])],
)
def test_what_a_page_writes(run, page, files):
    run(page)
    assert sorted(path.name for path in Path().iterdir()) == files
