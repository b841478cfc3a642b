import numpy as np
import pytest
import scipy.sparse as sp
from forests import naive_leaves, random_model, random_rows

from stumpwise.kernels.predict import run_trees


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "float32 F": lambda X: X.astype(np.float32, order="F"),
    "read-only": read_only,
    "strided": lambda X: np.repeat(X, 2, axis=0)[::2],
    "CSR": sp.csr_array,
    "float32 CSR": lambda X: sp.csr_matrix(X.astype(np.float32)),
}


@pytest.mark.parametrize("depth", [0, 1, 2, 4, 7, 13])
@pytest.mark.parametrize("n_codes", [(0, 0, 0), (0, 3, 0, 64, 200)])
def test_every_layout_reaches_the_naive_leaves(depth, n_codes):
    model = random_model(depth, depth=depth, n_codes=n_codes, n_trees=5, split_chance=0.85)
    X = random_rows(model, 600)
    expected = naive_leaves(model, X)
    for name, layout in LAYOUTS.items():
        for n_rows in (0, 1, 7, 600):
            leaves = model.forest.leaves(layout(X[:n_rows]), model.schema.categorical)
            np.testing.assert_array_equal(leaves, expected[:n_rows], err_msg=name)
    assert len(getattr(run_trees, "signatures", [None])) == 1


def test_a_matrix_of_another_width_never_reaches_the_kernel():
    model = random_model()
    with pytest.raises(ValueError, match="2 columns, not 5"):
        model.forest.leaves(np.zeros((3, 2)), model.schema.categorical)
