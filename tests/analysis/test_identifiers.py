import pyarrow as pa
import pytest

from stumpwise.analysis.identifiers import reason_to_drop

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
