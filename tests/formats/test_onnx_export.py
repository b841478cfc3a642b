import json
import sys
from dataclasses import replace

import exported as cases
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from forests import random_model, random_rows, tree_from_nodes
from onnx.reference import ReferenceEvaluator

from stumpwise.data.schema import Column, Schema
from stumpwise.errors import InputError
from stumpwise.formats.onnx_export import to_onnx
from stumpwise.model.forest import Forest

EVERY_KIND = [("sum", 2), ("sum", 4), ("plurality", 3), ("median", 0)]


def run(exported, feeds):
    onnx.checker.check_model(exported, full_check=True)
    return onnxruntime.InferenceSession(exported.SerializeToString()).run(None, feeds)


def assert_same_answers(model, X, outputs):
    if model.classes is None:
        np.testing.assert_array_equal(*outputs, model.predict(X), strict=True)
    else:
        assert outputs[0].tolist() == model.predict(X).tolist()
        np.testing.assert_allclose(outputs[1], model.probabilities(X), rtol=0, atol=1e-12)


@pytest.mark.parametrize("n_trees", [1, 8, 100])
@pytest.mark.parametrize("n_codes", [(0, 0, 0), (0, 2, 0, 5, 70, 300)])
@pytest.mark.parametrize(("voting", "n_classes"), [*EVERY_KIND, ("sum", 1), ("plurality", 1)])
def test_onnxruntime_gives_our_answers(voting, n_classes, n_codes, n_trees):
    model = random_model(n_trees, voting, n_classes, n_trees, n_codes=n_codes)
    on_thresholds = random_rows(model, 300)
    neighbours = [np.nextafter(on_thresholds, end) for end in (np.inf, -np.inf)]
    X = np.vstack([on_thresholds, *neighbours])
    exported = to_onnx(model)
    for rows in (X, X[:1]):
        assert_same_answers(model, rows, run(exported, {"X": rows}))


@pytest.mark.parametrize(("voting", "n_classes"), [("sum", 2), ("plurality", 3)])
def test_nested_category_splits_whose_leaves_weigh_the_same(voting, n_classes):
    model = random_model(0, voting, n_classes, n_trees=400, n_codes=(6,))
    if voting == "sum":
        model = replace(model, forest=replace(model.forest, value=np.sign(model.forest.value)))
    X = np.array([*range(6), np.nan])[:, None]
    assert_same_answers(model, X, run(to_onnx(model), {"X": X}))


@pytest.mark.parametrize(("voting", "n_classes"), EVERY_KIND)
def test_no_rows_give_no_answers(voting, n_classes):
    outputs = run(to_onnx(random_model(0, voting, n_classes)), {"X": np.empty((0, 5))})
    assert {len(output) for output in outputs} == {0}


@pytest.mark.parametrize(("voting", "n_classes"), EVERY_KIND)
def test_onnxs_own_evaluator_agrees_on_numeric_columns(voting, n_classes):
    model = random_model(3, voting, n_classes, n_codes=(0, 0, 0))
    X = random_rows(model, 30)
    assert_same_answers(model, X, ReferenceEvaluator(to_onnx(model)).run(None, {"X": X}))


def test_probabilities_use_the_calibrated_scale():
    model = random_model(0, "plurality", 5)
    model = replace(model, history=replace(model.history, scales=np.linspace(1, 900, 8)))
    X = random_rows(model)
    assert_same_answers(model, X, run(to_onnx(model), {"X": X}))


def test_votes_that_tie_but_for_rounding_give_our_labels():
    stumps = [
        tree_from_nodes([{"feature": j, "left": 1}, {"value": [-1]}, {"value": [1]}])
        for j in range(12)
    ]
    model = random_model(n_trees=12, n_codes=(0,) * 12)
    history = replace(model.history, weights=np.log([2, 3, 6, 4] * 3) / 2)
    model = replace(model, forest=Forest.concatenate(stumps), history=history)
    X = random_rows(model, 2000)
    assert (np.abs(model.votes(X)) < 1e-12).sum() > 20
    assert_same_answers(model, X, run(to_onnx(model), {"X": X}))


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["<b>x</b>", "收入"]),
        np.array(["no", "yes"], dtype=object),
        np.array([False, True]),
        np.array([-1.0, 1.0]),
        np.array([3, 7], dtype=np.int8),
    ],
)
def test_labels_keep_their_type(classes):
    model = replace(random_model(), classes=classes)
    X, exported = random_rows(model), to_onnx(model)
    outputs = run(exported, {"X": X})
    assert_same_answers(model, X, outputs)
    assert type(outputs[0].tolist()[0]) is type(classes.tolist()[0])
    assert json.loads(exported.metadata_props[0].value) == classes.tolist()


@pytest.mark.parametrize(("voting", "n_classes"), EVERY_KIND)
def test_with_text_each_column_is_an_input(voting, n_classes):
    columns = (
        Column("label"),
        Column("收入", "category", ("a", "b", "北京"), pooled=("rare", "rarer")),
        Column("Concat_4", "category", (False, True)),
        Column("id", "category", (2**62, 2**62 + 1)),
    )
    model = random_model(0, voting, n_classes, n_trees=40, n_codes=(0, 4, 2, 2))
    model = replace(model, schema=Schema(columns, named=True))
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "label": rng.normal(size=200),
            "收入": rng.choice(["a", "b", "北京", "rare", "rarer", "unseen", None], 200),
            "Concat_4": rng.random(200) < 0.5,
            "id": 2**62 + rng.integers(3, size=200),
        }
    )
    exported = to_onnx(model)
    names = [value.name for value in exported.graph.input]
    assert names == ["label" if voting == "median" else "label_", "收入", "Concat_4", "id"]
    cells = [X["label"], X["收入"].fillna(""), X["Concat_4"].astype(float), X["id"].astype(str)]
    feeds = {name: each.to_numpy()[:, None] for name, each in zip(names, cells, strict=True)}
    assert_same_answers(model, X, run(exported, feeds))


def test_without_onnx_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match="pip install onnx"):
        to_onnx(random_model())


@pytest.mark.parametrize("name", ["typed labels", "missing words"])
def test_a_model_from_a_file_knows_its_spellings_and_missing_words(name):
    model, rows = cases.case(name)

    def cells(column):
        given = rows[column.name]
        if column.kind == "date":
            given = (given - pd.Timestamp(0, tz=given.dt.tz and "UTC")).dt.total_seconds()
        return given.fillna("?").to_numpy(object) if column.holds_text else given.to_numpy(float)

    feeds = {column.name: cells(column)[:, None] for column in model.schema.columns}
    cases.assert_same_answers(model, rows, *run(to_onnx(model), feeds), None)
