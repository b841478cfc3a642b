import numpy as np
from numpy.testing import assert_allclose
from spreading import coarse_rows, spread

import stumpwise
from stumpwise.dask import AdaBoostClassifier


def test_groups_stay_whole_across_partitions(client):
    rng = np.random.default_rng(0)
    patients = rng.permutation(np.repeat(np.arange(300), 8))
    X, y = (rows[patients] for rows in coarse_rows(2, n_rows=300))
    X[:, 0] += rng.integers(2, size=len(y))  # so that they are not copies
    names = np.char.add("patient ", patients.astype(str))
    settings = {"n_estimators": 5, "max_bins": 255, "max_depth": 5}
    local = stumpwise.AdaBoostClassifier(**settings).fit(X, y, groups=names)
    fitted = AdaBoostClassifier(**settings).fit(spread(X, 900), y, groups=spread(names, 700))
    assert_allclose(fitted.predict_proba(X), local.predict_proba(X), atol=0.01)

    fitted.set_params(early_stopping=True, probability="sklearn", max_depth=1)
    fitted.fit(spread(patients[:, None] * 1.0, 900), patients % 7 > 3, groups=names)
    forest = fitted.model_.forest
    assert forest.cover[0] == 270 * 8
    assert not (forest.cover % 8).any()
