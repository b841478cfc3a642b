import numpy as np
import pyarrow as pa
import pytest

from stumpwise.analysis.identifiers import Recurrence, label_keys, names_identifier, reason_to_drop

RUNNING = list(range(1, 101))
SCATTERED = [n * 7919 % 10007 for n in RUNNING]


@pytest.mark.parametrize(
    ("heading", "values", "dropped"),
    [
        *((name, RUNNING, True) for name in ("PassengerId", "ID", "", "Unnamed: 0", "No.", "编号")),
        *((name, RUNNING, False) for name in ("x", "day", "paid", "humid", "casino", None)),
        ("customer_id", SCATTERED, True),
        ("price index", SCATTERED, False),
        ("store_id", [n % 5 for n in RUNNING], False),
        ("id", [n + 0.5 for n in RUNNING], False),
        ("code", [f"A{n}" for n in RUNNING], True),
        ("remark", [f"it was fine on day {n % 60}" for n in RUNNING], True),
        ("answer", [f"I agree with point {n % 5}" for n in RUNNING], False),
    ],
)
def test_what_names_rows_is_dropped(heading, values, dropped):
    assert bool(reason_to_drop(heading, pa.chunked_array([values]))) == dropped


@pytest.mark.parametrize(
    "heading",
    [
        "customer_id",
        "subject#",
        "patientid",
        "PatientID",
        "USUBJID",
        "id_client",
        "Account No.",
        "patient_nbr",
    ],
)
def test_names_of_identifiers(heading):
    assert names_identifier(heading)


@pytest.mark.parametrize(
    "heading", ["admission_type_id", "categoryId", "valid", "citric_acid", "visit_number", "store"]
)
def test_names_of_codes_and_measurements(heading):
    assert not names_identifier(heading)


def test_a_label_has_one_key_whatever_its_type():
    keys = [label_keys(pa.chunked_array([[7 * one, None]])).tolist() for one in (1, 1.0)]
    assert keys[0] == keys[1] == label_keys(pa.chunked_array([["7", None]])).tolist()


def test_values_that_recur_only_across_files_are_seen_to_recur():
    files = [pa.chunked_array([np.arange(start, start + 20_000)]) for start in (0, 10_000)]
    joined = Recurrence.joined(list(map(Recurrence.of, files)))
    assert joined.distinct_share == pytest.approx(0.75, abs=0.02)
