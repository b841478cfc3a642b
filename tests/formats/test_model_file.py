import json
from dataclasses import fields, replace
from datetime import date
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from forests import random_model, random_rows
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import stumpwise
from stumpwise.data.schema import Column, NumberedColumns, Schema
from stumpwise.errors import InputError
from stumpwise.formats import model_file
from stumpwise.formats.model_file import read_model, write_model
from stumpwise.formats.model_record import ModelRecord
from stumpwise.model.outputs import OUTPUTS

VERSION_1 = Path(__file__).parent / "version_1"
VERSION_2 = Path(__file__).parent / "version_2"
EXPECTED_OF_2 = json.loads((VERSION_2 / "expected.json").read_text())


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.json"


def saved(path, model=None):
    write_model(model or random_model(voting="plurality", n_classes=3, n_trees=3, depth=3), path)
    return json.loads(path.read_text(), parse_constant=pytest.fail)


def reloaded(path, model):
    saved(path, model)
    return read_model(path)


def write_with_fresh_checksum(path, document):
    """As another program that writes the format would, so that the other checks are reached."""
    try:
        record = msgspec.convert(document["model"], ModelRecord)
        document["checksum"] = model_file._checksum(record)
    except msgspec.ValidationError:
        pass
    path.write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("voting", "n_classes"),
    [("sum", 2), ("sum", 3), ("plurality", 1), ("median", 0), ("log_sum", 0)],
)
def test_every_field_survives(path, voting, n_classes):
    model = replace(
        random_model(0, voting, n_classes, n_trees=30),
        intercept=np.array([0.25]),
        target="größe",
        file_columns=("a",),
    )
    assert np.isinf(model.forest.threshold).any()
    loaded = reloaded(path, model)
    assert loaded.history.ending == model.history.ending
    assert (loaded.output, loaded.intercept) == (model.output, 0.25)
    for part in ("forest", "history"):
        for name in {field.name for field in fields(getattr(model, part))} - {"ending"}:
            ours, theirs = (getattr(getattr(each, part), name) for each in (loaded, model))
            assert_array_equal(ours, theirs, strict=True)
    assert (loaded.schema, loaded.target, loaded.file_columns) == (model.schema, "größe", ("a",))
    assert_array_equal(loaded.predict(random_rows(model)), model.predict(random_rows(model)))


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.int8([-1, 1]),
        np.uint64([0, 2**64 - 1]),
        np.float32([1, 2]),
        np.array(["1", "是"], dtype="U9"),
        np.array(["a", "b"], dtype=object),
        np.array([np.str_("a"), np.str_("b")], dtype=object),
        np.array([b"a", b"\xff"]),
        np.array(["2020-01-01", "2021-01-01"], dtype="M8[D]"),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_keep_their_type(path, classes):
    loaded = reloaded(path, replace(random_model(), classes=classes))
    assert_array_equal(loaded.classes, classes, strict=True)


def test_parameters_keep_their_keys(path):
    parameters = {"class_weight": {np.int64(0): 2.5, "1": 1, True: 3}, "mask": np.array([True])}
    loaded = reloaded(path, replace(random_model(), parameters=parameters))
    assert loaded.parameters == {"class_weight": {0: 2.5, "1": 1, True: 3}, "mask": [True]}


def test_labels_of_unused_columns_stay_private(path):
    model = random_model(n_codes=(0, 3))
    columns = (*model.schema.columns, Column("patient", "category", ("secret",), ("hidden",)))
    loaded = reloaded(path, replace(model, schema=Schema(columns, named=True)))
    assert "secret" not in path.read_text()
    assert "hidden" not in path.read_text()
    assert_array_equal(loaded.votes([[0.5, 1, "secret"]]), model.votes([[0.5, 1]]))


def test_a_million_unnamed_columns_take_no_room(path):
    model = replace(random_model(n_codes=(0,)), schema=Schema(NumberedColumns(10**6), False))
    assert reloaded(path, model).schema == model.schema
    assert path.stat().st_size < 20_000


def test_reformatting_is_not_editing(path):
    text = json.dumps(saved(path), indent=2, sort_keys=True).replace("\n", "\r\n")
    path.write_text(text, encoding="utf-8-sig")
    assert read_model(path).n_rounds == 3


def test_a_file_cut_off_anywhere_says_so(path):
    model = random_model(n_trees=2, depth=2)
    saved(path, replace(model, target='é"\x01', parameters={"a": -1e-30, "b": True}))
    text = path.read_bytes().rstrip()
    for end in range(1, len(text)):
        path.write_bytes(text[:end])
        with pytest.raises(InputError, match="cut off"):
            read_model(path)


def test_an_edited_number_is_caught(path):
    document = saved(path)
    document["model"]["rounds"]["weights"][0] *= 1 + 2**-52
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"edited.*checksum"):
        read_model(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "not a stumpwise model"),
        (b"\x80\x04\x95 pickled", "not a stumpwise model"),
        (b'{"learner": {}}', "not a stumpwise model"),
        (b"[1]", "not a stumpwise model"),
        (b'{"format": "stumpwise-model", "version": 3, "other": 0}', "version 3.*Upgrade"),
        (b'{"format": "stumpwise-model", "version": true}', "no valid format version"),
        (b'{"format": "stumpwise-model", "version": 1, "model": NaN}', "damaged"),
        (b'{"format": "stumpwise-model", "model": ' + b"[" * 200_000, "limit of 32 levels"),
    ],
    ids=range(9),
)
def test_other_files_are_named_for_what_they_are(path, text, message):
    path.write_bytes(text)
    with pytest.raises(InputError, match=message):
        read_model(path)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_model(tmp_path / "absent.json")
    with pytest.raises(InputError, match="directory"):
        read_model(tmp_path)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with open(tmp_path / "big.json", "wb") as file:
        file.truncate(model_file.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2,147,483,648 bytes"):
        read_model(tmp_path / "big.json")


def test_deep_parameters_are_refused(path):
    document = saved(path)
    document["model"]["parameters"]["deep"] = json.loads("[" * 40 + "]" * 40)
    write_with_fresh_checksum(path, document)
    with pytest.raises(InputError, match="limit of 32 levels"):
        read_model(path)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("feature", 5, "column that does not exist"),
        ("left", 0, "out of place"),
        ("left", 10**6, "out of place"),
        ("left", 2, "do not form trees"),
        ("sizes", 1, "sizes are off"),
        ("value", 3.0, "votes for no class"),
        ("value", 0.5, "votes for no class"),
        ("set_codes", 70, "category does not exist"),
        ("set_sizes", 10**9, "wrong length"),
        ("threshold", "nan", "threshold"),
    ],
)
def test_structure_is_checked_whatever_the_checksum(path, name, value, message):
    document = saved(path)
    document["model"]["trees"][name][0] = value
    write_with_fresh_checksum(path, document)
    with pytest.raises(InputError, match=message):
        read_model(path)


@settings(max_examples=300)
@given(st.data())
def test_any_one_change_is_refused_or_leaves_a_working_model(path, data):
    document = holder = saved(path)
    key = "model"
    while isinstance(holder[key], list | dict) and holder[key]:
        holder = holder[key]
        key = data.draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
    odd_values = [None, -2, -1, 0, 1, 2, 2**31, 2**70, 1e308, "", "sum", "U1", [], {}, True]
    if data.draw(st.booleans()):
        holder[key] = data.draw(st.sampled_from(odd_values))
    else:
        del holder[key]
    try:
        write_with_fresh_checksum(path, document)
    except OverflowError:
        path.write_text(json.dumps(document))
    try:
        model = read_model(path)
    except InputError:
        return
    assert np.isfinite(model.probabilities(np.zeros((20, len(model.schema.columns))))).all()


@pytest.mark.parametrize(
    "change",
    [
        {"classes": np.array([date(2020, 1, 1), date(2021, 1, 1)])},
        {"parameters": {"random_state": np.random.RandomState(0)}},
        {"target": "\ud800"},
    ],
)
def test_what_cannot_be_saved_leaves_the_old_file(path, change):
    before = saved(path)
    with pytest.raises(InputError, match="pickle"):
        write_model(replace(random_model(), **change), path)
    assert json.loads(path.read_text()) == before


@pytest.mark.parametrize("name", ["samme", "plurality", "real", "regressor"])
def test_files_of_version_1_still_predict_as_they_did(name):
    expected = json.loads((VERSION_1 / "expected.json").read_text())
    model = read_model(VERSION_1 / f"{name}.json")
    assert model.predict(expected["rows"]).tolist() == expected[name]["predictions"]
    assert model.history.stop_reason in (VERSION_1 / f"{name}.json").read_text()
    if model.classes is not None:
        assert_allclose(model.probabilities(expected["rows"]), expected[name]["probabilities"])


@pytest.mark.parametrize("name", sorted({*EXPECTED_OF_2, *OUTPUTS} - {"rows"}))
def test_files_of_version_2_still_predict_as_they_did(name):
    """There is one for each output, and for each optional part of the file."""
    rows, expected = pd.DataFrame(EXPECTED_OF_2["rows"]), EXPECTED_OF_2[name]
    loaded = stumpwise.load(VERSION_2 / f"{name}.json")
    if "probabilities" in expected:
        assert loaded.predict(rows).tolist() == expected["predictions"]
        assert_allclose(loaded.predict_proba(rows), expected["probabilities"], atol=1e-9)
    else:
        assert_allclose(loaded.predict(rows), expected["predictions"], rtol=1e-12)


def test_a_file_of_version_2_remembers_how_its_table_was_written():
    model = read_model(VERSION_2 / "from_a_file.json")
    assert model.file_columns == ("debt", "pay", "shop", "late")
    assert model.profile.columns["debt"].convention == ","
