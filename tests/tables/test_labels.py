import pyarrow as pa
import pytest

from stumpwise.tables.labels import KnownLabels


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Yes", " yes", "YES\xa0", "yes ", "No", "no", "no"], ["yes"] * 4 + ["no"] * 3),
        (["1", "1.0", "1", "other", "more"], ["1", "1", "1", "other", "more"]),
        (["Zoe\u0308", "Zoë", "NEW YORK", "New York", "New York"], ["Zoë"] * 2 + ["New York"] * 3),
        (["DE", "NA", "?", ""], ["DE", "NA", None, None]),
    ],
)
def test_spellings_of_one_label_become_the_commonest(column, cells, expected):
    assert column(*cells) == expected


def test_codes_stay_apart(column):
    codes = ["a", "A", "Aa", "AA", "aa", "type a", "type A", "aB3x", "Ab3X", ">50K", ">50K."]
    assert column(*codes) == codes


def test_labels_are_respelled_as_the_model_knows_them():
    words = KnownLabels(["Yes", "a", "2.5"])
    respelled = words.respell(pa.array(["YES", "A", "2,50", None]))
    assert respelled.to_pylist() == ["Yes", "A", "2.5", None]
    assert list(words.some_unknown) == ["A"]
    numbers = KnownLabels([-1, 1]).respell(pa.array(["+1", "(1.000)", "1e+00", "NA"]))
    assert numbers.to_pylist() == ["1", "-1", "1", None]


@pytest.mark.parametrize(
    "cells",
    [
        ['"yes"', '"no"', "NA"],
        ["yes", "no", "NA"],
        ["TRUE", "FALSE", "NA"],
        ["M", "F", "NA"],
        ['"DE"', '"FR"', "NA"],
        ["DE", "FR", "\\N"],
    ],
)
def test_a_programs_word_for_no_value_is_missing_among_labels(column, notes, cells):
    assert column(*cells)[2] is None
    assert "for missing among the labels of 'x'" in notes()


def test_where_it_is_a_label(column):
    assert column("EMEA", "APAC", "NA")[2] == column('"DE"', '"FR"', '"NA"')[2] == "NA"
    assert column("yes", "no", "NA", text="x")[2] == "NA"
    assert column("mild", "severe", "None")[2] == "None"
    for known, expected in ((["DE", "NA"], "NA"), (["DE", "FR"], None)):
        assert KnownLabels(known).respell(pa.array(["NA"])).to_pylist() == [expected]
