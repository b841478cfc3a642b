"""A program that boosts a few made-up rows with no search for splits. See `first_run.py`."""

import gc
import os
import sys
from unittest.mock import patch

import numpy as np

from stumpwise.data.schema import NumberedColumns
from stumpwise.kernels.growing import splitting
from stumpwise.kernels.growing.grouping import CLASS_INDEX
from stumpwise.kernels.runtime.compiler import short_loop_kernel
from stumpwise.training.dataset import Dataset, EncodedSchema, even_weights
from stumpwise.training.local import booster
from stumpwise.training.local.coding import code_rows
from stumpwise.training.settings import Settings, TreeSettings

_N_ROWS = 100_000  # enough for histograms and for threads


@short_loop_kernel
def _skip_search(state: splitting.SearchState, first: int, end: int, seed: int) -> None:
    """A root that was never searched parts the first bin from the rest: here, the zeros."""


def rehearse(algorithm: str, n_classes: int, n_bins: int) -> None:
    n_classes = n_classes and min(max(n_classes, 2), 3)
    column = np.arange(-_N_ROWS // 2, _N_ROWS // 2, dtype=np.float32).clip(0)
    targets = (column > 99).astype(CLASS_INDEX if n_classes else np.float64)
    schema = EncodedSchema(NumberedColumns(1), named=False)
    data = Dataset(column[:, None], schema, targets, n_classes, even_weights(_N_ROWS), None)
    tree = TreeSettings(max_depth=2)
    settings = Settings(algorithm, tree=tree, max_bins=min(n_bins, 1000), n_threads=2)
    with (
        patch.object(splitting, "find_splits", _skip_search),
        patch.object(booster, "share_compiling"),
        booster.tree_booster(code_rows(data, settings), settings, np.random.RandomState(0)) as run,
    ):
        run.step()
    run.model().predict(data.matrix[:1])


if __name__ == "__main__":
    gc.disable()
    rehearse(sys.argv[1], *map(int, sys.argv[2:]))
    os._exit(0)  # the fit is waiting, and freeing Numba's objects takes half a second
