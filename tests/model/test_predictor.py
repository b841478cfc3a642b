import numpy as np
import pytest
import scipy.sparse as sp
from forests import naive_leaves, random_model, random_rows, tree_from_nodes

from stumpwise.kernels.predicting.predict import run_few_rows, run_trees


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


@pytest.mark.parametrize("depth", [0, 1, 2, 4, 7, 8, 13])
@pytest.mark.parametrize("n_codes", [(0, 0, 0), (0, 3, 0, 64, 200)])
def test_every_layout_reaches_the_naive_leaves(depth, n_codes):
    model = random_model(depth, depth=depth, n_codes=n_codes, n_trees=5, split_chance=0.85)
    X = random_rows(model, 600)
    expected = naive_leaves(model, X)
    for name, layout in LAYOUTS.items():
        for n_rows in (0, 1, 6, 7, 33, 100, 600):
            leaves = model.forest.leaves(layout(X[:n_rows]), model.schema.categorical)
            np.testing.assert_array_equal(leaves, expected[:n_rows], err_msg=name)
    assert len(run_trees.signatures) == len(run_few_rows.signatures) == 1


def test_a_matrix_of_another_width_never_reaches_the_kernel():
    model = random_model()
    with pytest.raises(ValueError, match="2 columns, not 5"):
        model.forest.leaves(np.zeros((3, 2)), model.schema.categorical)


@pytest.mark.parametrize("n_codes", [(0,), (0, 2, 62, 63, 64, 65)])
def test_trees_at_the_edge_of_a_byte_of_nodes_and_a_word_of_codes(n_codes):
    model = random_model(depth=7, n_codes=n_codes, split_chance=1, n_trees=3)
    stumps = random_model(depth=1, n_codes=n_codes, split_chance=1, n_trees=200)
    for each in (model, stumps):
        X = random_rows(each, 300)
        X[:128] = random_rows(each, 128, missing=0)  # one block without NaN, then two with
        leaves = naive_leaves(each, X)
        np.testing.assert_array_equal(each.forest.leaves(X, each.schema.categorical), leaves)
        expected = each.forest.value[leaves, 0] @ each.history.weights
        np.testing.assert_allclose(each.votes(X), expected, atol=1e-12)


@pytest.mark.parametrize("n_thresholds", [1, 15, 16, 24, 25, 32, 254, 255, 256, 510, 511, 700])
def test_any_number_of_thresholds_in_a_column(n_thresholds):
    model = random_model(depth=3, n_codes=(0,), split_chance=1, n_trees=100)
    rng, splits = np.random.default_rng(0), ~model.forest.is_leaf
    thresholds = np.append(np.inf, rng.normal(size=699))[:n_thresholds]
    model.forest.threshold[splits] = rng.permutation(np.resize(thresholds, 700))
    X = np.concatenate([thresholds, np.nextafter(thresholds, 9), [np.nan, -np.inf] * 4])[:, None]
    leaves = model.forest.leaves(X, model.schema.categorical)
    np.testing.assert_array_equal(leaves[::-7], naive_leaves(model, X[::-7]))


@pytest.mark.parametrize(
    ("voting", "n_classes"), [("plurality", 3), *[("sum", n) for n in (2, 3, 8, 9, 26)]]
)
@pytest.mark.parametrize("depth", [0, 1, 5, 9])
def test_votes_are_the_leaves_added_in_order_however_many_rows_come(voting, n_classes, depth):
    model = random_model(depth, voting, n_classes, n_trees=6, depth=depth, split_chance=0.9)
    X, forest = random_rows(model, 140), model.forest
    terms = model.output.dense_terms(forest.value, model.history.weights[forest.tree_of_node])
    expected = terms[naive_leaves(model, X)].cumsum(axis=1)
    for n_rows in (1, 5, 140):
        for layout in (np.asarray, sp.csr_array):
            stages = np.stack(list(model.votes_after([2, 2, 6], layout(X[:n_rows]))), axis=1)
            np.testing.assert_array_equal(np.atleast_3d(stages), expected[:n_rows, [1, 1, 5]])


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
