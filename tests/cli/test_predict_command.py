import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from file_forms import FORMS, as_text
from sklearn.datasets import load_svmlight_file

import stumpwise


def save(name, *table, **options):
    Path(name).write_text(as_text(*table, **options), encoding="utf-8")
    return name


def test_it_gives_what_the_loaded_estimator_gives(run, shop):
    rows = run("predict", "model.json", "shop.csv", "--proba", "--keep", "town").rows
    table, model = stumpwise.read_table("shop.csv"), stumpwise.load("model.json")
    assert list(rows[0]) == ["town", "prediction", "probability_no", "probability_yes"]
    assert [row["town"] or None for row in rows] == table["town"].to_pylist()
    assert [row["prediction"] for row in rows] == model.predict(table).tolist()
    chances = [float(row["probability_yes"]) for row in rows]
    assert chances == model.predict_proba(table)[:, 1].tolist()


@pytest.mark.parametrize("positive", [0, 1])
def test_a_threshold_is_about_the_models_positive_class(run, shop, positive):
    model = stumpwise.load("model.json")
    label = str(model.classes_[positive])
    model.with_threshold(0.9, label).save("ruled.json")
    for threshold, given in ((0.9, ()), (0.1, ("--threshold", "0.1"))):
        rows = run("predict", "ruled.json", "shop.csv", "--proba", *given).rows
        flagged = [row["prediction"] == label for row in rows]
        assert flagged == [float(row[f"probability_{label}"]) >= threshold for row in rows]


def test_a_threshold_needs_two_classes(refused):
    stumpwise.AdaBoostRegressor().fit([[1], [2]], [1.0, 2.0]).save("number.json")
    data = save("data.csv", ["x0"], [[1]])
    assert "predicts a number" in refused("predict", "number.json", data, "--threshold", "0.2")


def test_columns_are_matched_by_name_in_any_form(run, shop):
    names, rows = shop
    expected = run("predict", "model.json", "shop.csv", "--proba").out
    names = ["remark", *(name.upper() for name in names[-2::-1])]
    rows = [["ok", *row[-2::-1]] for row in rows]
    for form in ("decimal commas", "mid-sheet", "parquet", "utf-16"):
        Path("new").write_bytes(FORMS[form](names, rows))
        assert run("predict", "model.json", "new", "--proba").out == expected


def test_without_a_header_columns_are_matched_by_position(run, fit, refused):
    rows = [[f"row {n}", "ab"[n > 20], n / 2, n % 3] for n in range(40)]
    fit(save("data.csv", ["id", "y", "u", "v"], rows), "--target", "y")
    expected = ["prediction", *(row[1] for row in rows)]
    for kept in ([0, 1, 2, 3], [0, 2, 3], [2, 3]):
        save("new.csv", None, [[row[j] for j in kept] for row in rows])
        assert run("predict", "model.json", "new.csv").out.split() == expected
    save("new.csv", None, [[*row, 7] for row in rows])
    assert "has 5 columns" in refused("predict", "model.json", "new.csv")


def test_kinds_come_from_the_model(run, fit):
    rows = [[code, "ab"[code == "007"]] for code in ["007", "7", "x", "y"] * 10]
    fit(save("data.csv", ["code", "y"], rows))
    save("new.csv", ["code"], [["007"], ["7"], ["8"]])
    outcome = run("predict", "model.json", "new.csv", "--keep", "code")
    assert outcome.out.split()[1:3] == ["007,b", "7,a"]
    assert "never saw, such as '8'" in outcome.err


def test_a_lone_column_keeps_its_decimal_commas(run, fit):
    fit(save("data.csv", ["x", "y"], [[1 + n / 40, "ab"[n > 20]] for n in range(40)]))
    Path("new.csv").write_text("x\n1,1\n1,9\n")
    assert run("predict", "model.json", "new.csv").out.split() == ["prediction", "a", "b"]


def test_no_row_is_written_before_the_last_is_understood(run, fit, refused, monkeypatch):
    monkeypatch.setattr("stumpwise.tables.delimited._BLOCK_BYTES", 1)
    fit(save("data.csv", ["x", "y"], [[n * 50, "ab"[n > 10]] for n in range(40)]))
    rows = "x;z\n" + "1.234;0\n" * 3000
    for last, label in (("0,5;0", "b"), ("0.5;0", "a")):
        Path("new.csv").write_text(rows + last)
        assert run("predict", "model.json", "new.csv").rows[0] == {"prediction": label}
    Path("new.csv").write_text(rows + "oops;0")
    assert "'oops' at line 3002" in refused("predict", "model.json", "new.csv")


def test_a_model_from_python_takes_plain_and_sparse_files(run):
    Path("data").write_text("".join(f"{n % 2} {1 + n % 2}:1 3:{n % 5}\n" for n in range(30)))
    X, y = load_svmlight_file("data")
    stumpwise.AdaBoostClassifier().fit(X, y.astype(int)).save("model.json")
    np.savetxt("plain", np.column_stack([X.toarray(), y]))
    for name in ("data", "plain"):
        assert run("predict", "model.json", name).out.split()[1:] == ["0", "1"] * 15
        assert run("evaluate", "model.json", name, "--json").json["error"] == 0


def test_users_text_stays_text(run, fit):
    labels = ["=1+1", "\x1b[2Jb"]
    outcomes = [fit(save("data.csv", ["\x1b]0;x", "y"], [[n, labels[n > 20]] for n in range(40)]))]
    outcomes += [run(command, "model.json", "data.csv") for command in ("evaluate", "predict")]
    assert outcomes[-1].rows[0] == {"prediction": "'=1+1"}
    outcomes += [run("trace", "data.csv"), run("fit", "data.csv", "--target", "z", status=2)]
    assert not any("\x1b" in outcome.out + outcome.err for outcome in outcomes)


def test_a_missing_column_is_named(refused, shop):
    save("new.csv", ["size", "price", "town", "day"], [[1, 2, "Rome", "2024-01-01"]])
    assert "lacks the column 'count'" in refused("predict", "model.json", "new.csv")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: text.replace(b'"yes"', b'"yep"'), "edited"),
        (lambda text: text.replace(b'"version":2', b'"version":99'), "newer"),
        (lambda text: pickle.dumps(text[-9:]), "not a stumpwise model"),
    ],
)
def test_a_spoilt_model_is_one_message_and_the_output_is_kept(refused, shop, spoil, cause):
    Path("model.json").write_bytes(spoil(Path("model.json").read_bytes()))
    Path("out.csv").write_text("earlier")
    assert cause in refused("predict", "model.json", "shop.csv", "-o", "out.csv")
    assert Path("out.csv").read_text() == "earlier"


def test_it_works_in_a_pipe_without_the_slow_libraries(run, shop, start):
    report = "print(*{'sklearn', 'pandas', 'matplotlib'} & set(sys.modules), file=sys.stderr)"
    before = f"import atexit, sys; atexit.register(lambda: {report})"
    extras = ("--reasons", 2, "--keep-all")
    process = start("predict", "model.json", "-", *extras, before=before, stdin=subprocess.PIPE)
    out, err = process.communicate(Path("shop.csv").read_bytes())
    assert out.decode() == run("predict", "model.json", "shop.csv", *extras).out
    assert err.splitlines()[-1] == b""
