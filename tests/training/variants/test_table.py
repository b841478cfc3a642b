"""What a variant declares in the table is acted on."""

import pytest
from problems import booster, noisy_rows

from stumpwise.errors import InputError
from stumpwise.training.variants import VARIANTS


def test_a_variant_for_two_classes_refuses_more(monkeypatch):
    monkeypatch.setattr(VARIANTS["gentle"], "two_classes_only", True)
    estimator = booster("gentle", n_estimators=2)
    assert estimator.fit(*noisy_rows(60, 2)).model_.n_rounds == 2
    with pytest.raises(InputError, match='"gentle" is for two classes, but there are 3'):
        estimator.fit(*noisy_rows(60, 3))
