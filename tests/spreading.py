"""Data cut into partitions, and the comparison of models, for the tests on Dask."""

from itertools import pairwise

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

UNEVEN = (700, 0, 3, 1200, 97)


def coarse_rows(n_classes, n_rows=2000, seed=0):
    """Columns of few values, some missing, sorted by the target. 0 classes is regression."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-8, 25, (n_rows, 5)).astype(float)
    y = np.sin(X[:, 0] / 4) + X[:, 1] * X[:, 2] / 300 + rng.normal(0, 0.3, n_rows)
    X[rng.random(X.shape) < 0.05] = np.nan
    if n_classes:
        y = np.quantile(y, np.arange(1, n_classes) / n_classes).searchsorted(y)
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


def spread(array, chunks=UNEVEN):
    import dask.array as da

    return da.from_array(array, chunks=(chunks, *array.shape[1:]), asarray=False)


def pinned(client, array, chunks, n_workers=3):
    """Partition i is scattered to worker i, counting round."""
    import dask.array as da

    workers, bounds = sorted(client.nthreads()), np.cumsum([0, *chunks])
    blocks = [array[start:stop] for start, stop in pairwise(bounds)]
    futures = [
        client.scatter([block], workers=[workers[i % n_workers]], hash=False)[0]
        for i, block in enumerate(blocks)
    ]
    pairs = zip(futures, blocks, strict=True)
    return da.concatenate([da.from_delayed(f, b.shape, b.dtype) for f, b in pairs])


def assert_same_model(fitted, expected, tolerance=1e-9):
    ours, theirs = fitted.model_, expected.model_
    assert ours.schema.columns == theirs.schema.columns
    assert ours.history.stop_reason == theirs.history.stop_reason
    for name in ("starts", "feature", "threshold", "missing_left", "left", "left_categories"):
        assert_array_equal(getattr(ours.forest, name), getattr(theirs.forest, name), name)
    for part, name in (("forest", "value"), ("forest", "cover"), ("history", "weights")):
        pair = (getattr(getattr(model, part), name) for model in (ours, theirs))
        assert_allclose(*pair, rtol=tolerance, atol=tolerance, err_msg=name)
