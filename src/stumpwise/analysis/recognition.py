"""Whether some rows are the ones that a model was trained on. A model keeps no rows."""

import numpy as np

from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.model.model import Model

_TREES_COMPARED = 10


def are_training_rows(model: Model, rows: LabelledRows, n_threads: int) -> bool:
    """In any order. Without a digest of them, it goes by how many reached each leaf."""
    if model.training_digest is not None:
        return rows.digest(model) == model.training_digest
    trees = model.trees("Recognising rows")[:_TREES_COMPARED]
    if not np.isclose(trees.cover[0], len(rows)):
        return False
    weights = None if rows.weights is None else rows.weights / rows.weights.mean()
    leaves = trees.leaves(model.schema.encode(rows.X), model.schema.categorical, n_threads)
    covers = sum(np.bincount(reached, weights, len(trees.cover)) for reached in leaves.T)
    return bool(np.allclose(covers, trees.cover * trees.is_leaf, atol=1e-6))
