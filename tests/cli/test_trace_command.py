from pathlib import Path

import pytest

from stumpwise import AdaBoostClassifier, read_table, trace

POINTS = "1 2.1 1\n2 1.1 1\n1.3 1 -1\n1 1 -1\n"


def test_li_hangs_example(run):
    labels = [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    Path("data.csv").write_text("id,y\n" + "".join(f"{x},{y}\n" for x, y in enumerate(labels)))
    rounds = run("trace", "data.csv", "--json").json["rounds"]
    book = [
        (2.5, 3 / 10, 0.4236489, (1 / 14, 1 / 14, 1 / 6)),
        (8.5, 3 / 14, 0.6496415, (1 / 22, 1 / 6, 7 / 66)),
        (5.5, 2 / 11, 0.7520387, (1 / 8, 11 / 108, 7 / 108)),
    ]
    for step, (threshold, error, alpha, (a, b, c)) in zip(rounds, book, strict=True):
        assert (step["feature"], step["threshold"]) == ("id", threshold)
        assert (step["error"], step["alpha"]) == pytest.approx((error, alpha))
        assert step["weights"] == pytest.approx([a] * 3 + [b] * 3 + [c] * 3 + [a])
    assert rounds[-1]["ensemble_error"] == 0
    printed = run("trace", "data.csv", "--rounds", 2).out
    assert "Round 2: if id <= 8.5 then 1 else -1\n  error 0.2142857   alpha 0.6496415" in printed
    assert "Round 3" not in printed


def test_a_printed_trace_is_the_commands_table(run):
    Path("data.csv").write_text("x,y\n0,a\n1,b\n2,b\n3,a\n4,a\n")
    textbook = AdaBoostClassifier(criterion="error", target_error=0)
    table = read_table("data.csv")
    record = trace(textbook, table.select(["x"]), table["y"])
    assert run("trace", "data.csv").out == f"{record}\n"


def test_regression_is_traced_on_request(run):
    Path("data.csv").write_text("x,y\n0,1\n1,2\n2,10\n3,14\n4,12\n")
    arguments = "trace", "data.csv", "--task", "regression", "--test", "data.csv", "--rounds", 1
    assert "Round 1: if x <= 1.5 then 1.5 else 12\n" in run(*arguments).out
    result = run(*arguments, "--json").json
    assert result["rounds"][0]["losses"] == pytest.approx([0.25, 0.25, 1, 1, 0])


def test_harringtons_five_points(run):
    Path("data").write_text(POINTS + "2 1 1\n")
    rounds = run("trace", "data", "--grid", 10, "--json").json["rounds"]
    assert [step["alpha"] for step in rounds] == pytest.approx([0.6931472, 0.9729551, 0.8958797])
    assert "Round 3: always 1" in run("trace", "data", "--grid", 10).out


def test_harringtons_perfect_stump_and_its_votes_on_new_rows(run):
    Path("data").write_text(POINTS + "1.5 1.6 1\n")
    Path("new").write_text("5 5\n0 0\n")
    result = run("trace", "data", "--grid", 10, "--test", "new", "--json").json
    assert [step["alpha"] for step in result["rounds"]] == pytest.approx([18.42068074])
    assert result["test"]["votes"] == pytest.approx([18.42068074, -18.42068074])
    assert result["test"]["predictions"] == [1, -1]
    assert "-18.4206807" in run("trace", "data", "--grid", 10, "--test", "new").out


def test_categories_dates_and_three_classes_are_shown_as_such(run):
    rows = ["red,2024-01-01,a"] * 4 + ["blue,2024-01-01,b"] * 3 + ["blue,2024-01-03,c"] * 2
    Path("data.csv").write_text("\n".join(["colour,day,y", *rows]))
    printed = run("trace", "data.csv").out
    for words in ("if colour is one of", "if day <= 2024-01-02", "vote for c"):
        assert words in printed


@pytest.mark.parametrize(
    ("more_rows", "stump"),
    [
        ("", "if x <= 2.5 then a else b"),
        ("?,a\n", "if x <= 2.5 or missing then a else b"),
        ("?,b\n", "if x <= 2.5 then a else b"),
    ],
)
def test_a_stump_says_where_missing_values_go(run, more_rows, stump):
    Path("data.csv").write_text("x,y\n0,a\n1,a\n2,a\n3,b\n" + more_rows)
    assert f"Round 1: {stump}\n" in run("trace", "data.csv").out


def test_a_large_threshold_keeps_its_digits(run):
    Path("data.csv").write_text("x,y\n1700000000000,a\n1700000000001,b\n")
    assert "if x <= 1700000000000.5 then a" in run("trace", "data.csv").out


def test_new_rows_are_checked_as_by_predict(run, refused):
    Path("data.csv").write_text("x,y\n1 kg,a\n2 kg,a\n3 kg,b\n4 kg,b\n")
    Path("new.csv").write_text("x\n3 kg\n")
    assert "blank" not in run("trace", "data.csv", "--test", "new.csv").err
    Path("new.csv").write_text("x\n3 lb\n")
    assert "numbers in 'lb'" in refused("trace", "data.csv", "--test", "new.csv")


def test_a_column_given_as_text_is_split_by_subset(run):
    Path("data.csv").write_text("x,y\n1,a\n2,b\n3,a\n")
    assert "if x is one of" in run("trace", "data.csv", "--text", "x").out
