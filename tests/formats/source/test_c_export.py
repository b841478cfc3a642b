import ctypes
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from exported import MEDIANS, SUMS, assert_same_answers, case, fitted
from forests import random_model
from sklearn.naive_bayes import GaussianNB

from stumpwise import AdaBoostClassifier, AdaBoostClassifierCV
from stumpwise.errors import InputError
from stumpwise.formats.source.c_export import to_c
from stumpwise.formats.source.outline import Outline

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")


def compiled(model, folder, *options):
    (folder / "model.c").write_text(to_c(model), encoding="utf-8")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["gcc", *strict, "model.c", "-o", "built", *options], cwd=folder, check=True)
    return folder / "built"


def assert_c_agrees(model, rows, folder):
    """Calls it as its header says."""
    library = ctypes.CDLL(compiled(model, folder, "-O1", "-shared", "-fPIC", "-lm"))

    def cells(position, column):
        given = rows[column.name]
        if column.kind == "date":
            return (given - pd.Timestamp(0, tz=given.dt.tz and "UTC")).dt.total_seconds()
        if not column.holds_text:
            return given.astype(float)
        library.stumpwise_code.restype = ctypes.c_double
        texts = [None if pd.isna(label) else label.encode() for label in given]
        return [library.stumpwise_code(ctypes.c_long(position), text) for text in texts]

    matrix = np.column_stack([cells(*each) for each in enumerate(model.schema.columns)]).copy("C")
    predict, shares = library.stumpwise_predict, np.empty((len(rows), model.n_classes))
    if model.classes is None:
        predict.restype = ctypes.c_double
        return assert_same_answers(model, rows, [predict(row.ctypes) for row in matrix], None)
    chosen = [predict(row.ctypes, out.ctypes) for row, out in zip(matrix, shares, strict=True)]
    assert_same_answers(model, rows, model.classes[chosen], shares)
    assert predict(matrix[0].ctypes, None) == chosen[0]
    labels = (ctypes.c_char_p * model.n_classes).in_dll(library, "stumpwise_labels")
    assert [label.decode() for label in labels] == list(map(str, model.classes))


@pytest.mark.parametrize("name", SUMS | MEDIANS)
def test_c_gives_our_answers(name, tmp_path):
    assert_c_agrees(*case(name), tmp_path)


def test_c_takes_the_self_tuned_model(tmp_path):
    assert_c_agrees(*fitted(2, AdaBoostClassifierCV(random_state=0)), tmp_path)


@pytest.mark.parametrize(("algorithm", "n_classes"), [("samme", 2), ("real", 2), ("samme", 5)])
def test_200_stumps_on_30_columns_take_under_8_kb(algorithm, n_classes, tmp_path):
    X = np.random.default_rng(0).normal(size=(2000, 30))
    y = pd.qcut((X**2).sum(axis=1), n_classes, labels=False)
    model = AdaBoostClassifier(n_estimators=200, algorithm=algorithm).fit(X, y).model_
    assert model.n_rounds == 200
    sizes = subprocess.check_output(["size", compiled(model, tmp_path, "-Os", "-c")], text=True)
    code_and_data = int(sizes.splitlines()[1].split()[3])
    assert code_and_data < 8000


def test_a_columns_stumps_become_one_table():
    outline = Outline(random_model(n_trees=500, depth=1, split_chance=1), "Exporting")
    assert [table.feature for table in outline.tables] == [0, 1, 2, 3, 4]
    assert outline.trees == []


def test_what_c_cannot_hold_is_refused():
    with pytest.raises(InputError, match="Respell it"):
        to_c(replace(random_model(), classes=np.array(["a\0b", "a"])))
    foreign = AdaBoostClassifier(GaussianNB()).fit([[0], [1], [5], [6]], [0, 0, 1, 1])
    with pytest.raises(InputError, match="Exporting to C needs the built-in trees"):
        to_c(foreign.model_)
