import numpy as np
import pytest
import scipy.sparse as sp
from forests import naive_leaves, random_model, random_rows, tree_from_nodes

from stumpwise.kernels.predicting.predict import run_trees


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
        for n_rows in (0, 1, 7, 8, 33, 100, 600):
            leaves = model.forest.leaves(layout(X[:n_rows]), model.schema.categorical)
            np.testing.assert_array_equal(leaves, expected[:n_rows], err_msg=name)
    assert len(run_trees.signatures) == 1


def test_a_matrix_of_another_width_never_reaches_the_kernel():
    model = random_model()
    with pytest.raises(ValueError, match="2 columns, not 5"):
        model.forest.leaves(np.zeros((3, 2)), model.schema.categorical)


@pytest.mark.parametrize("n_codes", [(0,), (0, 2, 62, 63, 64, 65)])
def test_trees_at_the_edge_of_one_word_of_bits(n_codes):
    model = random_model(depth=6, n_codes=n_codes, split_chance=1, n_trees=3)
    stumps = random_model(depth=1, n_codes=n_codes, split_chance=1, n_trees=200)
    for each in (model, stumps):
        X = random_rows(each, 300)
        X[:128] = random_rows(each, 128, missing=0)  # one block without NaN, then two with
        leaves = naive_leaves(each, X)
        np.testing.assert_array_equal(each.forest.leaves(X, each.schema.categorical), leaves)
        expected = each.forest.value[leaves, 0] @ each.history.weights
        np.testing.assert_allclose(each.votes(X), expected, atol=1e-12)


def test_float32_rows_are_compared_as_float64():
    just_below = np.nextafter(float(np.float32(0.1)), 0)
    nodes = [{"feature": 0, "threshold": just_below, "left": 1}, {"value": [0]}, {"value": [1]}]
    X = np.full((20, 1), 0.1, dtype=np.float32)
    assert (tree_from_nodes(nodes).leaves(X, np.array([False])) == 2).all()


def test_a_wide_sparse_matrix_with_thousands_of_used_columns():
    model = random_model(depth=7, n_codes=(0,) * 20_000, split_chance=1, n_trees=100)
    X = sp.random_array((200, 20_000), density=0.05, random_state=0, format="csr")
    votes = model.votes(X)
    np.testing.assert_array_equal(votes, model.votes(X.toarray()))
    leaves = naive_leaves(model, X[-5:].toarray())
    np.testing.assert_allclose(votes[-5:], model.forest.value[leaves, 0] @ model.history.weights)
