"""`fit` and `predict` with --scheduler."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from spreading import assert_same_model

import stumpwise
from stumpwise.cli import main
from stumpwise.model.file_profile import ColumnProfile, FileProfile

SETTINGS = ["--rounds", "4", "--max-depth", "2", "--learning-rate", "1", "--subsample", "1"]
SETTINGS += ["--no-derived", "--splitter", "best", "--effort", "quick"]


@pytest.fixture
def run(client, capsys):
    def run(*words, on_cluster=True):
        address = ["--scheduler", client.scheduler.address] * on_cluster
        return main([*map(str, words), *address]), *capsys.readouterr()

    return run


@pytest.fixture
def table():
    rng, n_rows = np.random.default_rng(0), 1200
    age, town = rng.integers(18, 80, n_rows), rng.choice(["Lund", "Oslo", "Turku"], n_rows)
    score = age / 30 + (town == "Oslo") + rng.normal(0, 0.4, n_rows)
    return pd.DataFrame(
        {
            "id": np.arange(n_rows),
            "age": age,
            "town": town,
            "bonus": np.where(np.arange(n_rows) < 600, np.nan, rng.integers(0, 9, n_rows) / 2),
            "weight": rng.integers(0, 3, n_rows) * (1 + np.arange(n_rows) // 100),
            "bought": np.where(np.arange(n_rows) >= 1190, "rare", np.where(score > 2, "yes", "no")),
        }
    )


def write_folder(folder, table, form):
    """Numbered past 9, with an empty part and a writer's marker."""
    folder.mkdir()
    (folder / "_SUCCESS").write_text("done")
    for number, start, stop in [(1, 0, 500), (2, 500, 500), (9, 500, 900), (10, 900, None)]:
        getattr(table[start:stop], f"to_{form}")(folder / f"part.{number}.{form}", index=False)
    return folder


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_folder_gives_what_its_rows_give_in_one_file(run, table, tmp_path, form, leftovers):
    folder, whole = write_folder(tmp_path / "parts", table, form), tmp_path / "whole.csv"
    table.to_csv(whole, index=False)
    words = [*SETTINGS, "--algorithm", "real", "--weight", "weight", "--json"]
    ours, theirs = tmp_path / "ours.json", tmp_path / "theirs.json"
    status, out, err = run("fit", folder, *words, "--test", folder, "-o", ours)
    assert status == 0, err
    assert "Read 1,200 rows from 4 files" in err
    expected = run("fit", whole, *words, "--test", whole, "-o", theirs, on_cluster=False)[1]
    result, expected = json.loads(out), json.loads(expected)
    for key in ("rows", "target", "task", "columns", "dropped", "scored_on"):
        assert result[key] == expected[key]
    assert result["scores"]["confusion"] == expected["scores"]["confusion"]
    assert_same_model(stumpwise.load(ours), stumpwise.load(theirs))

    words = ["--proba", "--keep", "id"]
    status, out, _ = run("predict", ours, folder, *words)
    assert (status, out) == run("predict", ours, whole, *words, on_cluster=False)[:2]
    assert not leftovers()


def test_a_regression_is_scored_on_held_out_rows(run, table, tmp_path):
    table["price"] = 3.5 * table["age"] + np.random.default_rng(1).normal(0, 1, len(table))
    table["price"] += 100 * (table["town"] == "Oslo")  # or the file would not keep the towns
    table["noise"] = np.random.default_rng(2).random(len(table))
    table.loc[:3, "price"] = np.nan
    table.loc[900:, "town"] = table["town"][900:].str.upper()
    folder, model = write_folder(tmp_path / "parts", table, "csv"), tmp_path / "model.json"
    status, out, err = run("fit", folder, "--target", "price", "--rounds", 3, "--json", "-o", model)
    assert status == 0, err
    result = json.loads(out)
    assert (result["rows"], result["task"], result["scored_on"]) == (1196, "regression", "held-out")
    assert result["scores"]["rows"] == pytest.approx(1196 / 5, abs=3)
    assert result["scores"]["r2"] > 0.9
    fitted = stumpwise.load(model).model_
    assert fitted.forest.cover[0] == 1196
    assert fitted.schema.columns[1].categories == ("Lund", "Oslo", "Turku")


def test_a_sample_misses_no_class_and_no_counter(client, table, tmp_path):
    from stumpwise.analysis.roles import Roles
    from stumpwise.dask.folders.files import open_folder
    from stumpwise.dask.folders.training_files import read_folder
    from stumpwise.dask.tasks import Tasks
    from stumpwise.tables import ReadOptions

    large = table[:1190].sample(250_000, replace=True, random_state=0).reset_index(drop=True)
    large = large.drop(columns="id").reset_index()
    large.loc[123_456, "bought"] = "rare"
    large.to_parquet(tmp_path / "all.parquet")
    with Tasks(client) as tasks:
        data, _ = read_folder(tasks, open_folder(tasks, str(tmp_path)), ReadOptions(), Roles())
    assert data.expected.classes.tolist() == ["no", "rare", "yes"]
    assert list(data.dropped) == ["index"]


def test_mistakes_get_one_message(run, table, tmp_path):
    folder = write_folder(tmp_path / "parts", table, "csv")
    part = folder / "part.9.csv"

    def refusal(*words):
        status, out, err = run("fit", *words)
        assert (status, out) == (2, "")
        return err.splitlines()[-1]

    assert "cannot find" in refusal(tmp_path / "absent")
    assert "other folders" in refusal(tmp_path)
    assert "End the name in .json" in refusal(folder, "-o", part)
    (link := folder.parent / "link.json").symlink_to(part)
    assert "would overwrite the input" in refusal(folder, "-o", link)
    assert "exact splits" in refusal(folder, "--max-bins", "none")
    assert "one plain model" in refusal(folder, "--effort", "full")
    assert "stumpwise report" in refusal(folder, "--report", tmp_path / "page.html")
    table.assign(age="old").to_csv(part, index=False)
    assert re.search(r"Column 'age' holds numbers in .* and text in .*part\.9", refusal(folder))
    table.drop(columns="age")[:9].to_csv(part, index=False)
    assert "the same columns" in refusal(folder)


def test_a_pipe_gets_no_predictions_from_a_folder_with_a_bad_file(run, table, tmp_path):
    folder, model = write_folder(tmp_path / "parts", table, "csv"), tmp_path / "model.json"
    stumpwise.AdaBoostClassifier(n_estimators=2).fit(table[["age"]], table["bought"]).save(model)
    table.assign(age="old").to_csv(folder / "part.10.csv", index=False)
    status, out, err = run("predict", model, folder)
    assert (status, out) == (2, "")
    assert "part.10.csv" in err


def test_directions_hold_on_a_cluster(run, table, tmp_path):
    folder, model = write_folder(tmp_path / "parts", table[:1190], "csv"), tmp_path / "model.json"
    words = [*SETTINGS, "--positive", "no", "--decreasing", "AGE", "--increasing", 4, "-o", model]
    status, _, err = run("fit", folder, *words)
    assert status == 0, err
    assert stumpwise.load(model).monotonic_cst == {"age": 1, "bonus": -1}
    assert "holds categories" in run("fit", folder, "--increasing", "town")[2]
    assert "--use keeps it" in run("fit", folder, "--increasing", "id")[2]


def test_dates_can_be_read_as_text(run, table, tmp_path):
    table.insert(0, "day", [f"2024-01-0{1 + row % 7}" for row in range(len(table))])
    folder = write_folder(tmp_path / "parts", table, "csv")
    words = [*SETTINGS, "--algorithm", "real", "--text", "day", "--json"]
    status, out, err = run("fit", folder, *words, "--text", "town", "--drop", "town")
    assert status == 0, err
    assert json.loads(out)["columns"]["day"] == "category"


def test_a_test_file_that_is_passed_over_is_named(run, table, tmp_path):
    training, test = (write_folder(tmp_path / name, table, "csv") for name in ("parts", "test"))
    table.to_csv(test / "more.txt", index=False)
    status, _, err = run("fit", training, *SETTINGS, "--algorithm", "real", "--test", test)
    assert status == 0, err
    assert "Passed over 'more.txt'" in err


def test_a_bad_address_is_a_users_mistake(tmp_path, capsys):
    assert main(["fit", str(tmp_path), "--scheduler", "nonsense://"]) == 2
    assert "No Dask scheduler answers" in capsys.readouterr().err


@pytest.mark.parametrize("split", ["group", "time", "random"])
def test_a_folder_is_split_as_its_rows_are_in_one_file(run, table, tmp_path, split, leftovers):
    """Customers, and copies of a row, recur only across the files."""
    table = table.drop(columns=["id", "weight"]).assign(bought=table["bought"] == "yes")
    table.insert(0, "spend", np.random.default_rng(1).random(len(table)))
    if split == "random":
        table = pd.concat([table[:400]] * 3, ignore_index=True)
    else:
        table.insert(0, "customer_id", np.arange(len(table)) % 500)
    if split == "time":
        table.insert(0, "day", pd.date_range("2020-01-01", periods=len(table)))
    folder, whole = write_folder(tmp_path / "parts", table, "csv"), tmp_path / "whole.csv"
    table.to_csv(whole, index=False)
    words = [*SETTINGS, "--algorithm", "real", "--max-features", 1, "--min-samples-leaf", 1]
    words += ["--json", "-o", tmp_path / "model.json"]
    expected = json.loads(run("fit", whole, *words, on_cluster=False)[1])
    status, out, err = run("fit", folder, *words)
    assert status == 0, err
    result = json.loads(out)
    assert result["split"] == split
    for key in ("group", "time", "columns", "dropped"):
        assert result[key] == expected[key]
    assert result["scores"]["confusion"] == expected["scores"]["confusion"]
    assert list(result["unseen"]) == ["customer_id"] * (split == "time")
    assert "was trained on" in run("evaluate", words[-1], whole, on_cluster=False)[2]
    assert not leftovers()


def test_a_folders_model_remembers_how_its_files_were_read(run, table, tmp_path):
    table = table[["age", "bought"]][:1190].replace({"age": {70: -999}})
    table["age"] = [age if age < 0 else f"{age},5 kg" for age in table["age"]]
    folder, model = write_folder(tmp_path / "parts", table, "csv"), tmp_path / "model.json"
    status, _, err = run("fit", folder, *SETTINGS, "--missing=-999", "-o", model)
    assert status == 0, err
    profile = stumpwise.load(model).model_.profile
    assert profile == FileProfile(("-999",), {"age": ColumnProfile(",", "kg", (10, 80))})

    new, output = tmp_path / "new.csv", tmp_path / "out.parquet"
    new.write_text("age;note\n-999;a\n;\n19,500;b\n")
    words = ["predict", model, new, "--keep-all", "--reasons", 1, "-o", output]
    assert run(*words)[0] == 0
    written = pd.read_parquet(output)
    assert (len(written), written["prediction"][2]) == (3, "no")
    assert written["reason_1"][2] == "age = 19,500"
    assert run(*words, on_cluster=False)[0] == 0
    pd.testing.assert_frame_equal(pd.read_parquet(output), written)

    (folder / "part.11.csv").write_text("age,bought\n900 g,no\n")
    for words in (["predict", model, folder], ["fit", folder, *SETTINGS, "--missing=-999"]):
        status, out, err = run(*words)
        assert (status, out) == (2, "")
        assert "'900 g' at line 2" in err
