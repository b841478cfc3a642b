import runpy
import sys
from pathlib import Path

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
    panels = run("polynomial_degrees")["figure"].axes
    errors = [float(panel.get_title().split()[-3]) for panel in panels]
    assert errors[:2] == [0.408, 0.0432]
    assert errors[2] == pytest.approx(1.8e8, rel=0.05)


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
