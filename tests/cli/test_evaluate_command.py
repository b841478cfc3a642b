from pathlib import Path

import pytest
from file_forms import as_text
from sklearn import metrics

import stumpwise


def test_class_scores_are_scikit_learns(run, shop):
    names, rows = shop
    rows = [[*row[:-1], "YES" if n % 4 == 0 else row[-1]] for n, row in enumerate(rows)]
    Path("new.csv").write_text(as_text(names, rows), encoding="utf-8")
    model, table = stumpwise.load("model.json"), stumpwise.read_table("new.csv")
    truth, predicted = [row[-1].lower() for row in rows], model.predict(table)
    scores = run("evaluate", "model.json", "new.csv", "--json").json
    assert scores["confusion"] == metrics.confusion_matrix(truth, predicted).tolist()
    expected = {
        "rows": len(rows),
        "error": metrics.zero_one_loss(truth, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "log_loss": metrics.log_loss(truth, model.predict_proba(table)),
        "auc": metrics.roc_auc_score(truth, model.predict_proba(table)[:, 1]),
    }
    assert {key: scores[key] for key in expected} == pytest.approx(expected)
    assert scores["baseline"]["error"] == pytest.approx(truth.count("no") / len(truth))
    assert f"{expected['error']:.2%}" in run("evaluate", "model.json", "new.csv").out


def test_regression_has_r2_and_no_probabilities(run, fit, refused, shop):
    fit("shop.csv", "--target", "size", regression=True)
    table = stumpwise.read_table("shop.csv")
    table = table.filter(table["size"].is_valid())
    scores = run("evaluate", "model.json", "shop.csv", "--json").json
    assert scores["rows"] == len(table) < 120
    assert scores["r2"] == pytest.approx(stumpwise.load("model.json").score(table, table["size"]))
    assert "no probabilities" in refused("predict", "model.json", "shop.csv", "--proba")


def test_new_labels_are_never_scored_in_silence(run, refused, shop):
    names, rows = shop
    dotted = [[*row[:-1], row[-1] + "."] for row in rows]
    Path("new.csv").write_text(as_text(names, dotted), encoding="utf-8")
    message = refused("evaluate", "model.json", "new.csv")
    assert "'no.', 'yes.'; the model's are 'no', 'yes'" in message
    assert refused("fit", "shop.csv", "--test", "new.csv") == message
    allowed = run("evaluate", "model.json", "new.csv", "--allow-new-labels", "--json")
    assert allowed.json["error"] == 1


def test_a_file_without_the_target_is_refused(refused, shop):
    names, rows = shop
    Path("new.csv").write_text(as_text(names[:-1], [row[:-1] for row in rows]), encoding="utf-8")
    assert "lacks the target 'bought'" in refused("evaluate", "model.json", "new.csv")
