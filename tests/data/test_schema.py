from collections import Counter
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from stumpwise.data.cells import read_cells
from stumpwise.data.schema import Column, learn_schema
from stumpwise.errors import InputError, UnknownLabelsWarning

NAN = np.nan
DATA = {
    "size": [1.5, None, -np.inf],
    "count": [None, 2**40 + 1, 3],
    "town": ["York", None, "Bath"],
    "flag": [True, False, None],
    "when": [datetime(1970, 1, 2, 0, 0, 0, 100_000), None, datetime(1969, 12, 31)],
    "day": [date(1970, 1, 3), date(1970, 1, 1), None],
    "wait": [timedelta(minutes=1), None, timedelta(milliseconds=-500)],
    "price": [Decimal("20.70"), Decimal("0.10"), None],
    "clock": [time(1, 0, 1), None, time(0)],
}
KINDS = ["number", "number", "category", "category", "date", "date", "number", "number", "number"]
ENCODED = [
    [1.5, NAN, 1, 1, 86400.1, 172800, 60, 20.7, 3601],
    [NAN, 2**40 + 1, NAN, 0, NAN, 0, NAN, 0.1, NAN],
    [-np.inf, 3, 0, NAN, -86400, NAN, -0.5, NAN, 0],
]


def rows_of(data):
    return [list(row) for row in zip(*data.values(), strict=True)]


def sliced_chunks(data):
    table = pa.table({name: values * 5 for name, values in data.items()})
    return pa.concat_tables([table.slice(9, 1), table.slice(0, 0), table.slice(10, 2)])


LIBRARIES = {
    "pandas": pd.DataFrame,
    "pandas nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "pandas objects": lambda data: pd.DataFrame(data, dtype=object),
    "pandas on Arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "Arrow": pa.table,
    "Arrow batch": pa.record_batch,
    "Arrow chunks": sliced_chunks,
    "lists": rows_of,
    "objects": lambda data: np.array(rows_of(data), dtype=object),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_the_same_schema_and_matrix(library):
    schema = learn_schema(LIBRARIES[library](DATA))
    assert [column.kind for column in schema.columns] == KINDS
    assert schema.columns[2].categories == ("Bath", "York")
    assert schema.named == (library not in ("lists", "objects"))
    for name, other in LIBRARIES.items():
        assert_array_equal(schema.encode(other(DATA)), ENCODED, err_msg=name)
        assert_array_equal(schema.encode(other(DATA), used=range(9)), ENCODED, err_msg=name)
        assert schema.encode(other(DATA)[:0] if name != "lists" else np.empty((0, 9))).size == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_float_arrays_are_not_copied(dtype, order):
    X = np.ones((4, 3), dtype=dtype, order=order)
    assert learn_schema(X).encode(X) is X


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_precision_is_the_least_that_loses_nothing(frame):
    single = {"a": np.float32([0.1, 2]), "b": np.int16([1, 2])}
    for data, dtype in [
        (single, np.float32),
        ({**single, "c": ["x", "y"]}, np.float32),
        ({**single, "c": np.int32([2**24 + 1, 0])}, np.float64),
    ]:
        matrix = learn_schema(frame(data)).encode(frame(data))
        assert matrix.dtype == dtype
    assert matrix[0].tolist() == [float(np.float32(0.1)), 1, 2**24 + 1]


def test_an_instant_is_one_number_in_every_unit_and_zone():
    instant = datetime(2024, 3, 1, 12, 0, 0, 123_000, tzinfo=UTC)
    naive = np.datetime64(instant.replace(tzinfo=None))
    east = instant.astimezone(timezone(timedelta(hours=9)))
    forms = [np.array([[naive]], dtype=f"M8[{unit}]") for unit in ("ms", "us", "ns")]
    forms += [[[east]], pd.DataFrame({"t": [east]}), pa.table({"t": [east]})]
    assert {learn_schema(X).encode(X)[0, 0] for X in forms} == {instant.timestamp()}


def test_categories_are_matched_by_label_not_by_code():
    schema = learn_schema(pd.DataFrame({"c": pd.Categorical(["b", "a"], ["z", "b", "a"])}))
    assert schema.columns[0].categories == ("a", "b")
    chunks = [pa.array(part).dictionary_encode() for part in (["b", "new"], ["a", None])]
    for X in [
        pl.DataFrame({"c": pl.Series(["b", "new", "a", None], dtype=pl.Categorical)}),
        pl.DataFrame({"c": pl.Series(["b", "new", "a", None], dtype=pl.Enum(["new", "b", "a"]))}),
        pa.table({"c": pa.chunked_array(chunks)}),
    ]:
        assert_array_equal(schema.encode(X)[:, 0], [1, NAN, 0, NAN])


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        ([1, 2], [1.0, 2.0]),
        ([1, 2], ["1", "2"]),
        (["1", "2"], [1.0, 2.0]),
        ([1, 2], ["1.0", "2.0"]),
        (["1", "2"], ["1.0", "2.0"]),
        (["False", "True"], ["false", "TRUE"]),
        (["-1", "1.5"], [-1, 1.5]),
        (["False", "True"], [False, True]),
        (["FALSE", "TRUE"], [False, True]),
        ([False, True], ["false", "true"]),
        ([2**60, 2**60 + 1], [str(2**60), str(2**60 + 1)]),
        (["2020-01-01", "2021-01-01"], np.array(["2020", "2021"], "M8[s]")),
        (["2020-01-01", "2021-01-01"], [date(2020, 1, 1), date(2021, 1, 1)]),
        (pd.Categorical([date(2020, 1, 1), date(2021, 1, 1)]), ["2020-01-01", "2021-01-01"]),
        ([False, True], [0, 1]),
        ([0.1, 0.2], np.float32([0.1, 0.2])),
        (np.float32([0.1, 0.2]), [0.1, 0.2]),
        ([2**60, 2**60 + 1], [2**60, 2**60 + 1]),
        (pd.Categorical([date(2020, 1, 1), date(2021, 1, 1)]), np.array(["2020", "2021"], "M8[s]")),
        (pd.cut([1, 9], [0, 5, 10]), pd.cut([2, 8], [0, 5, 10])),
    ],
)
def test_a_label_is_recognised_in_another_type(fitted, given):
    schema = learn_schema(pd.DataFrame({"c": fitted}), ["c"])
    for used in (None, {0}):
        assert_array_equal(schema.encode(pd.DataFrame({"c": given}), used=used)[:, 0], [0, 1])


@pytest.mark.parametrize(("n_rare", "n_codes"), [(10, 50), (11, 40)])
def test_labels_of_under_three_rows_are_unknown_in_a_column_of_over_fifty(n_rare, n_codes):
    labels = [f"c{i}" for i in range(40)] * 3 + [f"r{i}" for i in range(n_rare)] * 2
    schema = learn_schema(np.array(labels)[:, None])
    assert schema.columns[0].n_codes == n_codes
    expected = [0, 40 if n_codes == 50 else NAN, NAN, NAN]
    assert_array_equal(schema.encode([["c0"], ["r0"], ["new"], [None]])[:, 0], expected)


def test_rows_without_weight_bring_no_categories():
    schema = learn_schema([["a"], ["b"], ["c"]], rows=np.array([True, False, True]))
    assert schema.columns[0].categories == ("a", "c")


def test_counts_of_partitions_add_up_to_the_whole():
    labels = "c" + pd.Series(np.random.default_rng(0).integers(80, size=400).astype(str))
    counts = sum((read_cells(labels[i::3]).label_counts() for i in range(3)), Counter())
    assert Column.from_counts("c", counts) == learn_schema(labels.to_frame("c")).columns[0]


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ("from_dtype", [False, True, True]),
        (None, [False, False, True]),
        ([], [False, False, True]),
        (["n"], [True, False, True]),
        ([0, 1], [True, True, True]),
        ([True, False, False], [True, False, True]),
    ],
)
def test_categorical_features(chosen, expected):
    X = pd.DataFrame({"n": [5, 7], "c": pd.Categorical([30, 10]), "t": ["a", "b"]})
    schema = learn_schema(X, chosen)
    assert schema.categorical.tolist() == expected
    assert schema.encode(X)[:, 1].tolist() == ([1, 0] if expected[1] else [30, 10])


def test_numbers_that_numpy_turned_into_text_are_numbers_again():
    X = np.array([[1.5, "a", "007"], [2, "b", "12"]])
    assert_array_equal(learn_schema(X).encode(X), [[1.5, 0, 0], [2, 1, 1]])


def test_masked_cells_and_sparse_pandas_columns():
    masked = np.ma.array([[1, 2]], mask=[[True, False]])
    assert_array_equal(learn_schema(masked).encode(masked), [[NAN, 2]])
    X = pd.DataFrame(
        {"a": pd.arrays.SparseArray([0, 3]), "b": pd.arrays.SparseArray([True, False])}
    )
    assert_array_equal(learn_schema(X).encode(X), [[0, 1], [3, 0]])


def test_columns_are_matched_by_name_and_others_ignored():
    schema = learn_schema(pd.DataFrame({"a": [1], "b": [2]}))
    assert_array_equal(schema.encode(pl.DataFrame({"y": ["?"], "b": [2], "a": [1]})), [[1, 2]])
    with pytest.raises(InputError, match="lacks the column 'b'"):
        schema.encode(pd.DataFrame({"a": [1], "B": [2]}))


def test_threads_give_the_same_matrix():
    rng = np.random.default_rng(0)
    X = pa.table({f"c{j}": rng.integers(9, size=130_000) for j in range(4)})
    schema = learn_schema(X, [1])
    assert_array_equal(schema.encode(X, 3), schema.encode(X))


def test_sparse_input_becomes_canonical_and_is_left_alone():
    X = sp.csr_array(([1.0, 2, 3], [99_999, 4, 99_999], [0, 3]), shape=(1, 100_000))
    schema = learn_schema(X)
    for form in (X, X.tocoo(), X.tocsc()):
        matrix = schema.encode(form)
        assert (matrix.indices.tolist(), matrix.data.tolist()) == ([4, 99_999], [2, 4])
    assert X.nnz == 3
    assert schema.columns[-1] == Column("x99999")


@pytest.mark.parametrize(
    ("X", "chosen", "message"),
    [
        ([1, 2], None, "Reshape your data"),
        (pd.Series([1, 2]), None, "Reshape your data"),
        (np.ones((2, 2, 2)), None, "dim 3"),
        ([[1, 2], [3]], None, "differ in length"),
        (np.ones((0, 2)), None, r"0 sample\(s\)"),
        (np.ones((2, 0)), None, r"0 feature\(s\)"),
        (np.ones((2, 2), complex), None, "Complex data"),
        (pd.DataFrame({"a": [[1], [2]]}), None, "Column 'a': each cell"),
        (pa.table({"a": [[1], [2]]}), None, "Column 'a': each cell"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), None, "more than one column named 'a'"),
        (pl.LazyFrame({"a": [1]}), None, "Collect it"),
        ([[1]], "auto", "must be"),
        ([[1]], [1], "outside 0 to 0"),
        ([[1]], [True, False], "mask of 2"),
        ([[1]], ["a"], "no column names"),
        (sp.eye(2), [0], "sparse"),
    ],
)
def test_refusals_in_fit(X, chosen, message):
    with pytest.raises(InputError, match=message):
        learn_schema(X, chosen)


@pytest.mark.parametrize(
    ("fitted", "given", "message"),
    [
        ([[1.0]], [[1, 2]], "X has 2 features, but stumpwise is expecting 1"),
        ([[1.0]], [["tall"]], "'x0': it held numbers.*'tall'"),
        ([[1.0]], [[date(2020, 1, 1)]], "holds dates now"),
        ([[date(2020, 1, 1)]], [[1.6e12]], "held dates"),
        ([[date(2020, 1, 1)]], [["01/02/2020"]], "held dates.*'01/02/2020'"),
        ([[datetime(2020, 1, 1, tzinfo=UTC)]], [[datetime(2020, 1, 1)]], "had a time zone"),
        ([[datetime(2020, 1, 1, tzinfo=UTC)]], [["2020-01-01 10:00"]], "had a time zone"),
        ([[datetime(2020, 1, 1)]], [[datetime(2020, 1, 1, tzinfo=UTC)]], "had no time zone"),
        ([["a"], ["b"]], [[0], [1]], "'x0': it held text such as 'a'.*codes"),
        ([["no"], ["yes"]], [[True]], "held text"),
        ([["01/02/2020"]], [[date(2020, 2, 1)]], "held text"),
    ],
)
@pytest.mark.parametrize(
    "library", [list, pd.DataFrame, lambda rows: pl.DataFrame(rows, orient="row")]
)
@pytest.mark.parametrize("n_copies", [1, 20])
def test_refusals_in_predict(fitted, given, message, library, n_copies):
    with pytest.raises(InputError, match=message):
        learn_schema(fitted).encode(library(given * n_copies), used={0})


def test_dates_as_iso_text_are_dates():
    moments = pd.Series(pd.to_datetime(["2020-03-01 10:30", None, "1960-01-01 00:00"]))
    for dates in (moments, moments.dt.tz_localize("Asia/Tokyo")):
        schema, text = learn_schema(dates.to_frame()), [[str(moment)] for moment in dates]
        assert_array_equal(schema.encode(text), schema.encode(dates.to_frame()))


@pytest.mark.filterwarnings("error")
def test_mostly_unknown_labels_warn_where_they_matter_and_are_news():
    mail = ["info@shop"] * 20 + [f"{n}@shop" for n in range(80)]
    X = pd.DataFrame({"town": ["York", "Bath"] * 50, "mail": mail})
    schema, shouted = learn_schema(X), X.assign(town=X.town.str.upper())
    for rows in (shouted, shouted[:1]):
        with pytest.warns(UnknownLabelsWarning, match="'town'.*'Bath'"):
            assert np.isnan(schema.encode(rows, used={0, 1})[:, 0]).all()
    with pytest.warns(UnknownLabelsWarning, match="'mail'"):
        schema.encode(X.assign(mail=X.mail.str.upper()), used={0, 1})
    schema.encode(shouted, used={1})
    for rows in (X, X[-1:], X.assign(town=None), pd.concat([X, shouted[:60]])):
        schema.encode(rows, used={0, 1})


def test_codes_that_pass_for_labels_give_a_warning():
    X = pd.DataFrame({"grade": pd.Categorical(["1", "2", "3", "4"])})
    with pytest.warns(UnknownLabelsWarning, match=r"'grade'.*codes"):
        learn_schema(X).encode(X.assign(grade=X.grade.cat.codes), used={0})


TEXT_FORMS = {
    "pandas": lambda cells: pd.DataFrame({"x0": cells}),
    "polars": lambda cells: pl.DataFrame({"x0": cells}),
    "lists": lambda cells: [[cell] for cell in cells],
    "NumPy": lambda cells: np.array(cells)[:, None],
}


@pytest.mark.parametrize("form", TEXT_FORMS.values(), ids=TEXT_FORMS)
@pytest.mark.parametrize("seed", range(3))
def test_numbers_held_as_text(form, seed):
    rng = np.random.default_rng(seed)
    for numbers in (
        rng.normal(size=99) * 1e-4,
        rng.integers(-5, 900, 99),
        rng.integers(3, size=99),
    ):
        text = list(map(str, numbers))
        X = form([*text, "nan", " ", "None"])
        assert_array_equal(learn_schema(X).encode(X)[:, 0], [*numbers, NAN, NAN, NAN])
        with pytest.raises(InputError, match=r"'x0': it holds numbers, but also '\?'"):
            learn_schema(form([*text, "?"]))
        assert learn_schema(form([*text, "?"]), [0]).categorical[0]
        for others in (["007"], ["V57", "V58", "E909", "V45"]):
            assert learn_schema(form(text + others)).categorical[0]


@pytest.mark.parametrize(
    "cells",
    [
        pd.Categorical(["1", "2"]),
        pd.Series(["1", "2"], dtype=pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
        ["0", "1", "2", "3+"],
        ["18_25", "26_40"],
        ["None", ""],
        [str(-(2**60)), str(-(2**60) - 1)],
    ],
)
def test_text_that_only_looks_like_numbers_is_categories(cells):
    assert learn_schema(pd.DataFrame({"c": cells})).columns[0].n_codes == len(cells)


@pytest.mark.parametrize("library", [*LIBRARIES.values(), None, sp.csr_array])
def test_whole_numbers_that_a_float_would_merge_are_refused(library):
    def table(step):
        data = {"size": [0.5, 1.5], "serial": [2**60, 2**60 + step]}
        if library in (None, sp.csr_array):
            return (library or np.array)(np.array([[1, 2**60], [2, 2**60 + step]]))
        return pa.table(data) if library is sliced_chunks else library(data)

    with pytest.raises(InputError, match=r"'(serial|x1)': it holds whole numbers beyond 2\*\*53"):
        learn_schema(table(1))
    assert learn_schema(table(1024)).all_numbers


@pytest.mark.parametrize("zone", ["", "T09:30:00+01:00"])
def test_text_that_is_all_iso_dates_is_dates(zone):
    text = pd.DataFrame({"day": [f"2024-01-{day:02}{zone}" for day in range(1, 30)] + [None, ""]})
    schema, dates = learn_schema(text), text.assign(day=pd.to_datetime(text.day))
    assert schema == learn_schema(dates)
    np.testing.assert_array_equal(schema.encode(text), schema.encode(dates))
    assert learn_schema(text, ["day"]).columns[0].kind == "category"


@pytest.mark.parametrize("zone", ["", "T09:30Z"])
@pytest.mark.parametrize("blank", ["", " ", "NaT"])
def test_a_lone_blank_date_is_missing(zone, blank):
    schema = learn_schema([[f"2024-01-31{zone}"]])
    assert np.isnan(schema.encode([[blank]])).all()


@pytest.mark.parametrize("word", ["?", "0000-00-00", "2024-02-30"])
def test_a_stray_word_among_many_dates_is_refused(word):
    X = pd.DataFrame({"day": [f"2024-01-{day:02}" for day in range(1, 30)] + [word]})
    with pytest.raises(InputError, match=r"'day': it holds dates, but also .*categorical_features"):
        learn_schema(X)
    assert learn_schema(X, ["day"]).categorical[0]
    assert learn_schema(X[-5:]).categorical[0]


def test_dates_of_which_only_some_have_a_zone_are_read_in_any_batch():
    rows = [["1970-01-02"], ["1970-01-01T02:00+01:00"]]
    assert [learn_schema(rows).encode([row])[0, 0] for row in rows] == [86_400, 3600]


def test_dates_of_which_some_are_text_are_dates():
    days = pd.date_range("2024-01-01", periods=20)
    mixed = [[str(day.date()), day.date(), day, pd.NaT][i % 4] for i, day in enumerate(days)]
    X, clean = pd.DataFrame({"x": mixed}), pd.DataFrame({"x": days.where(np.arange(20) % 4 < 3)})
    assert learn_schema(X).columns[0].kind == "date"
    np.testing.assert_array_equal(learn_schema(X).encode(X), learn_schema(clean).encode(clean))


def test_the_last_date_may_lie_west_of_greenwich():
    rows = [["9999-12-31T23:00Z"], ["9999-12-31T23:00-05:00"]]
    assert np.ptp(learn_schema(rows).encode(rows)) == 5 * 3600


@pytest.mark.parametrize(
    "form", ["${},200.50", "{}%", "{},5", "{},50 €", "{}.200,50", "{}/02/2024"]
)
def test_amounts_and_dates_that_stay_text_are_pointed_out(form):
    X = pd.DataFrame({"x": [form.format(n) for n in range(1, 20)] + [None]})
    with pytest.warns(UserWarning, match="read as categories, in no order"):
        assert learn_schema(X).columns[0].kind == "category"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "form", ["0{}", "A{}", "10.0.0.{}", "192.168.100.{}", "{}-19", "555 01{}", "2024-01-31-{:02}"]
)
def test_codes_are_not_pointed_out(form):
    X = pd.DataFrame({"x": [form.format(n) for n in range(1, 20)]})
    assert learn_schema(X).columns[0].kind == "category"
