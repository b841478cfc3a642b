"""Shapley values and effects of models whose votes do not start at 0."""

from dataclasses import replace

import numpy as np
import pytest
from forests import random_model, random_rows
from numpy.testing import assert_allclose

from stumpwise.explain.effects import column_effect
from stumpwise.explain.shapley import explain
from stumpwise.model.model import Model
from stumpwise.model.outputs import LogSum, Sum


@pytest.mark.parametrize("output", [Sum(), LogSum()], ids=repr)
def test_a_regressors_intercept_goes_to_the_base_value_and_the_effect(output):
    plain = replace(random_model(), output=output, classes=None)
    model, X = replace(plain, intercept=np.array([1.5])), random_rows(plain, 30)
    explained = explain(model, X)
    assert_allclose(explained.values, explain(plain, X).values)
    assert_allclose(explained.values.sum(axis=1) + explained.base_values, plain.votes(X) + 1.5)
    effect = column_effect(model, X, 0, Model.predict)
    X[:, 0] = effect.probes[0]
    assert_allclose(effect.outputs[0], model.predict(X).mean())


@pytest.mark.parametrize("intercept", [[-0.7], [0.5, -1.0, 0.2]])
def test_a_classifiers_values_add_up_with_an_intercept(intercept):
    model = random_model(n_classes=max(len(intercept), 2))
    model, X = replace(model, intercept=np.array(intercept)), random_rows(model, 30)
    explained = explain(model, X)
    assert_allclose(
        explained.values.sum(axis=1) + explained.base_values, model.decision_function(X)
    )
