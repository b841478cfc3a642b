import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from stumpwise import AdaBoostRegressor
from stumpwise.analysis.influence import influences
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.data.task import Task


@pytest.mark.parametrize("is_sparse", [False, True])
def test_noise_gets_no_credit_for_the_column_that_it_is_derived_with(is_sparse):
    cells = np.random.default_rng(0).normal(size=(3, 2000))
    X = sparse.csr_array(cells.T) if is_sparse else pa.table(list(cells), ["x0", "x1", "x2"])
    y = 3 * cells[0] + cells[1]
    derived = [[kind, 0, 2, {"factor": 0.1}] for kind in ("sum", "difference")]
    fitted = AdaBoostRegressor(
        loss="least_squares", learning_rate=0.3, max_features=2, derived=derived, random_state=0
    ).fit(X, y)
    assert fitted.feature_importances_[2] > fitted.feature_importances_[1]
    rows = LabelledRows(X, y, None, np.arange(2000), "y", Task.REGRESSION)
    shares = influences(rows, fitted.model_, 1)
    assert list(shares) == ["x0", "x1", "x2"]
    assert list(shares.values()) == pytest.approx([0.75, 0.25, 0], abs=0.04)
