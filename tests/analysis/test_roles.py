import numpy as np
import pandas as pd
import pytest

from stumpwise.analysis.leaks import find_leaks
from stumpwise.analysis.roles import Roles
from stumpwise.analysis.training_data import read_training_data
from stumpwise.errors import InputError
from stumpwise.tables import ReadOptions

N = 300
ROW = np.arange(N)
DAYS = pd.date_range("2023-01-01", periods=N)
SHUFFLED = np.random.default_rng(1).permutation(N)
Y = np.random.default_rng(2).choice(["no", "yes"], N, p=[0.7, 0.3])


@pytest.fixture
def read(tmp_path):
    def read_columns(columns, y=Y, **roles):
        noise = np.random.default_rng(0).random(N)
        pd.DataFrame({**columns, "x": noise, "y": y}).to_csv(tmp_path / "data.csv", index=False)
        return read_training_data(tmp_path / "data.csv", ReadOptions(), Roles(**roles))

    return read_columns


@pytest.mark.parametrize(
    ("columns", "group", "time", "dropped"),
    [
        ({"customer_id": SHUFFLED // 10}, "customer_id", None, ["customer_id"]),
        ({"patientid": [f"P{n // 3}" for n in ROW]}, "patientid", None, ["patientid"]),
        ({"customer_id": SHUFFLED % 14}, None, None, []),
        ({"customer_id": np.where(ROW < 40, 0, SHUFFLED // 5)}, None, None, []),
        ({"store_id": ROW % 20, "user_id": SHUFFLED // 5}, "user_id", None, ["user_id"]),
        ({"order_id": ROW.clip(15), "user_id": ROW % 30}, "user_id", None, ["order_id", "user_id"]),
        ({"product_type_id": SHUFFLED // 10}, None, None, []),
        ({"when": DAYS}, None, "when", []),
        ({"when": DAYS[::-1]}, None, "when", []),
        ({"when": DAYS[np.where(ROW % 100 == 50, ROW - 9, ROW)]}, None, "when", []),
        ({"when": DAYS[SHUFFLED]}, None, None, []),
        ({"year": 2020 + ROW // 100, "when": DAYS}, None, "when", []),
        ({"week_no": ROW}, None, "week_no", []),
        ({"season": 1701 + ROW}, None, "season", []),
        ({"year": np.where(ROW < 295, 2023, 2024)}, None, None, []),
        ({"date_of_birth": DAYS, "hours_per_week": ROW // 9, "lead_time": ROW / 7}, None, None, []),
        ({"user_id": ROW // 15, "day": DAYS[ROW % 15]}, "user_id", None, ["user_id"]),
        ({"user_id": ROW % 20, "day": DAYS[ROW // 20]}, "user_id", "day", []),
        ({"KUNDE": 1001 + ROW + ROW // 20}, None, None, ["KUNDE"]),
        ({"index": ROW % 100}, None, None, ["index"]),
        ({"visit_no": ROW % 24, "size": np.sort(SHUFFLED * 7 % 1000)}, None, None, []),
    ],
)
def test_groups_times_and_counters_are_found(read, columns, group, time, dropped):
    data = read(columns)
    assert (data.split, list(data.dropped)) == ((group, time), dropped)
    assert data.X.column_names == [name for name in [*columns, "x"] if name not in dropped]


@pytest.mark.parametrize(
    ("roles", "split", "learned"),
    [
        ({"at_random": True}, (None, None), ["user_id", "day", "town"]),
        ({"group": "town"}, ("town", None), ["user_id", "day"]),
        ({"group": "town", "use": ["town"]}, ("town", None), ["user_id", "day", "town"]),
        ({"group": "town", "time": "x"}, ("town", "x"), ["user_id", "day", "town"]),
        ({"drop": ["user_id", "day"]}, ("user_id", "day"), ["town"]),
        ({"use": ["user_id"]}, (None, "day"), ["user_id", "day", "town"]),
    ],
)
def test_options_overrule_them(read, roles, split, learned):
    data = read({"user_id": ROW % 20, "day": DAYS, "town": [f"T{n % 4}" for n in ROW]}, **roles)
    assert (data.split, data.X.column_names) == (split, [*learned, "x"])


def test_a_dropped_column_is_never_a_reason_to_refuse(read):
    ambiguous = {"day": [f"0{1 + n % 9}/0{1 + n % 7}/2024" for n in ROW]}
    with pytest.raises(InputError):
        read(ambiguous)
    assert read(ambiguous, drop=["day"]).X.column_names == ["x"]


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        ({"group": "side"}, "has 2 values"),
        ({"time": "side"}, "must hold dates or numbers"),
        ({"group": "y", "target": "y"}, "two roles"),
        ({"group": "x", "at_random": True}, "--split random cannot go with"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(read, roles, cause):
    with pytest.raises(InputError, match=cause):
        read({"side": np.where(ROW % 2, "left", "right")}, **roles)


def test_a_counter_is_kept_on_request_or_where_it_is_all_there_is(read):
    assert read({"n": ROW}, use=["n"]).X.column_names == ["n", "x"]
    assert read({"n": ROW}, drop=["x"]).X.column_names == ["n"]
    assert read({"user_id": ROW % 20}, drop=["x"]).X.column_names == ["user_id"]


@pytest.mark.parametrize(("name", "values"), [("row", SHUFFLED * 1.5), ("visitor", ROW // 10)])
def test_a_parquet_index_is_neither_the_target_nor_learned_from(tmp_path, name, values):
    frame = pd.DataFrame({"x": SHUFFLED / 7, "y": Y}, index=pd.Index(values, name=name))
    frame.to_parquet(tmp_path / "data.parquet")
    data = read_training_data(tmp_path / "data.parquet", ReadOptions(), Roles())
    assert (data.target, data.X.column_names) == ("y", ["x"])
    assert data.split.group == (name if name == "visitor" else None)


@pytest.mark.parametrize(
    ("column", "y", "leaks"),
    [
        (np.where((Y == "yes") & (ROW % 25 > 0), [f"r{n % 5}" for n in ROW], None), Y, True),
        (np.where(Y == "yes", SHUFFLED + 1.5, 0), Y, True),
        (np.where(Y == "yes", "closed", "open"), Y, True),
        (SHUFFLED * 1.2, SHUFFLED**2.0, True),
        (np.where((Y == "yes") ^ (ROW % 12 == 0), "closed", "open"), Y, False),
        (SHUFFLED * 1.2, SHUFFLED + 30 * np.sin(ROW), False),
    ],
)
def test_a_column_that_alone_gives_the_answer_away(read, column, y, leaks):
    assert find_leaks(read({"tell": column}, y)) == ["tell"] * leaks


def test_a_customers_own_income_and_the_date_of_a_trend_are_no_leaks(read):
    assert not find_leaks(read({"user_id": ROW // 5, "pay": SHUFFLED[ROW // 5]}, Y[ROW // 5]))
    assert not find_leaks(read({"day": DAYS}, ROW * 1.5))
