"""scikit-learn's own AdaBoost tests, read from the installed package, with the import changed."""

from importlib import import_module

import pytest
from sklearn import ensemble

import stumpwise

DELIBERATE_DIFFERENCES = {
    "test_sample_weights_infinite": (
        "Our weights stay finite at any learning rate, so there is no overflow to warn of."
    ),
    "test_adaboostclassifier_without_sample_weight": (
        "A learner that takes no sample_weight is given a weighted resample, and not refused."
    ),
    "test_deprecated_algorithm": "Older releases deprecate `algorithm`, which is a choice here.",
}


@pytest.fixture(params=[42])
def global_random_seed(request):
    return request.param


def their_tests():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("AdaBoostClassifier", "AdaBoostRegressor"):
            patch.setattr(ensemble, name, getattr(stumpwise, name))
        found = vars(import_module("sklearn.ensemble.tests.test_weight_boosting"))
    assert found["AdaBoostClassifier"] is stumpwise.AdaBoostClassifier
    tests = {name: test for name, test in found.items() if name.startswith("test_")}
    for name in DELIBERATE_DIFFERENCES.keys() & tests.keys():
        reason = DELIBERATE_DIFFERENCES[name]
        differs = pytest.mark.xfail(
            reason=reason, raises=(AssertionError, pytest.fail.Exception), strict=True
        )
        tests[name] = differs(tests[name])
    return tests


globals().update(their_tests())
