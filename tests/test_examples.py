import runpy
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, pyplot):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        variables = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        assert pyplot.imread(f"{name}.png").std() > 0
        return variables

    return run


def test_one_tree_underfits_and_boosted_ones_follow_the_curve(run):
    errors = run("boosted_regression")["errors"]
    single = errors.pop("one tree")
    assert len(errors) == 3
    assert max(errors.values()) < single / 2


def test_polynomial_degrees(run):
    polynomials, boosted = (
        [float(panel.get_title().split()[-3]) for panel in figure.axes]
        for figure in run("polynomial_degrees")["figures"].values()
    )
    assert polynomials[:2] == [0.408, 0.0432]
    assert polynomials[2] == pytest.approx(1.8e8, rel=0.05)
    assert 1.2 * boosted[1] < min(boosted[0], boosted[2])


def test_confidence_rated_stumps_halve_the_discrete_ones_error(run):
    errors = run("four_algorithms")["errors"]
    assert 0.10 < errors["Discrete"] < 0.13 < errors["one full tree"] < errors["one stump"]
    assert max(errors[name] for name in ("Real", "Gentle", "LogitBoost")) < 0.065


def test_wrong_labels_do_harm_and_are_found(run):
    found = run("wrong_labels")
    right, flipped, cleaned = found["errors"].values()
    assert max(right, cleaned) < flipped
    assert found["flipped"][found["suspected"]].sum() >= 30


def test_the_bound_is_drawn_above_the_training_error(run):
    edges, product, loss, error = (
        line.get_ydata() for line in run("training_error_bound")["left"].lines
    )
    np.testing.assert_allclose(product, loss)
    assert (np.diff([error, product, edges], axis=0) >= 0).all()


def test_the_notebook_runs(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(EXAMPLES / "ten_points.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    outputs = [out for cell in nbclient.execute(notebook).cells for out in cell.get("outputs", [])]
    shown = [kind for out in outputs for kind in out.get("data", [])]
    printed = "".join(out.get("text", "") for out in outputs)
    assert (shown.count("image/png"), shown.count("text/html")) == (4, 1)
    assert "error 0.3000, alpha 0.4236, Z 0.9165" in printed
    assert printed.count("0.5801925") == 2


def test_boosting_in_2d(run):
    found = run("boosting_in_2d")
    model, X, y = found["model"], found["X"], found["y"]
    assert model.truncate(1).score(X, y) < 0.9
    assert model.score(X, y) == 1


def test_horse_colic(run, data_dir, capsys):
    run("horse_colic", data_dir)
    table = np.loadtxt(capsys.readouterr().out.splitlines()[1:8], dtype=int)
    assert table.T.tolist() == [
        [1, 10, 50, 100, 500, 1000, 10000],
        [85, 69, 56, 57, 47, 42, 33],
        [18, 16, 14, 15, 17, 21, 22],
    ]
