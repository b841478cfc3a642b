import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from file_forms import as_text, random_table

import stumpwise
from stumpwise.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run_command(*words, status=0):
        outcome = Outcome(main([str(word) for word in words]), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run_command


@pytest.fixture
def refused(run):
    """Run a command that is a mistake, and give its one message."""

    def run_mistake(*words):
        outcome = run(*words, status=2)
        assert outcome.out == ""
        (message,) = outcome.err.splitlines()
        return message

    return run_mistake


@pytest.fixture
def fit(run):
    """`fit`, with the settings fixed so that it is quick, saved as model.json."""

    def fit_quickly(*words, regression=False):
        variant = ("--loss", "linear") if regression else ("--algorithm", "samme")
        fixed = ("--rounds", 10, "--max-depth", 2, "--learning-rate", 1, "--min-samples-leaf", 1)
        fixed += ("--subsample", 1, "--max-features", 1)
        return run("fit", *fixed, *variant, "-o", "model.json", *words)

    return fit_quickly


@pytest.fixture
def shop(run, fit):
    """The names and rows of shop.csv, which model.json was fitted on."""
    names, rows = random_table(0, n_rows=120)
    Path("shop.csv").write_text(as_text(names, rows), encoding="utf-8")
    fit("shop.csv")
    return names, rows


@pytest.fixture
def start(tmp_path):
    """Start a command as a process of its own, after some lines of Python."""
    source = str(Path(stumpwise.__file__).parents[1])
    processes = []

    def start_command(*words, before="", **streams):
        program = f"{before}\nfrom stumpwise.cli import main\nraise SystemExit(main())"
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = [sys.executable, "-c", program, *map(str, words)]
        environment = os.environ | {"PYTHONPATH": source}
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=environment, **streams))
        return processes[-1]

    yield start_command
    for process in processes:
        with process:
            process.kill()
