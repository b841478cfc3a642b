"""Round trips through skops and MLflow, on local folders."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from exported import DERIVED, LABELS, PRICE, SHOP, assert_same_answers, sales

from stumpwise import AdaBoostClassifier, AdaBoostClassifierCV, AdaBoostRegressor
from stumpwise.errors import InputError
from stumpwise.formats.onnx_export import to_onnx

X, y = sales(300, seed=0)
labels = LABELS[(y > 2.5) * 1 + (y > 3.5)]


@pytest.mark.parametrize(
    "fit",
    [
        lambda: AdaBoostClassifier(max_depth=3).fit(X, y > 3).with_threshold(0.2, False),
        lambda: AdaBoostClassifier(class_weight={False: 3, True: 1}).fit(X, y > 3),
        lambda: AdaBoostRegressor(derived=DERIVED).fit(X, y),
        lambda: AdaBoostClassifierCV(effort="quick", cv=2, random_state=0).fit(X, labels),
    ],
    ids=["threshold", "class weights", "derived", "self-tuned"],
)
def test_a_logged_estimator_is_the_same(fit, mlflow, tmp_path):
    model = fit()
    expected = model.predict(X)  # which fills its caches
    trusted = skops.io.get_untrusted_types(data=skops.io.dumps(model))
    logged = mlflow.sklearn.log_model(model, name="model", skops_trusted_types=trusted)
    assert logged.flavors["sklearn"]["serialization_format"] == "skops"
    np.testing.assert_array_equal(mlflow.pyfunc.load_model(logged.model_uri).predict(X), expected)
    loaded = mlflow.sklearn.load_model(logged.model_uri)
    assert loaded.stop_reason_ == model.stop_reason_
    assert loaded.get_params() == model.get_params()
    model.save(tmp_path / "before.json")
    loaded.save(tmp_path / "after.json")
    assert (tmp_path / "after.json").read_bytes() == (tmp_path / "before.json").read_bytes()


@pytest.mark.parametrize("columns", [[PRICE, "b", SHOP, "size", "member"], ["b"], [SHOP]])
@pytest.mark.parametrize("classifying", [True, False])
def test_the_onnx_graph_is_served_a_data_frame(columns, classifying, mlflow):
    estimator = AdaBoostClassifier(max_depth=3) if classifying else AdaBoostRegressor(loss="huber")
    model = estimator.fit(X[columns], labels if classifying else y).model_
    rows = X.astype({SHOP: object, "size": float})[columns[::-1]]
    mlflow.onnx.save_model(to_onnx(model, frame=rows), "graph")
    found = mlflow.pyfunc.load_model("graph").predict(rows)
    assert list(found)[1:] == [f"probability_{label}" for label in sorted(LABELS)] * classifying
    assert_same_answers(model, rows, found["prediction"], found.iloc[:, 1:])


def test_a_frame_that_no_graph_can_take_is_refused():
    model = AdaBoostRegressor().fit(X[["b", "sold"]], y).model_
    with pytest.raises(InputError, match="seconds since 1970"):
        to_onnx(model, frame=X)
    with pytest.raises(InputError, match="have names"):
        to_onnx(model, frame=pd.DataFrame(np.zeros((1, 2))))
