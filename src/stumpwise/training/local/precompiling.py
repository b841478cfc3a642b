"""The program that `first_run.py` starts: `precompiling MAX_BINS VARIANT...`.

It compiles what a fit and its predictions need, and leaves the search for splits until the fit's
own process has compiled it. A kernel is compiled by whichever of the two comes to it first.
"""

import gc
import os
import sys
from collections.abc import Sequence

import numpy as np

from stumpwise.data.schema import NumberedColumns
from stumpwise.data.task import Task
from stumpwise.kernels.growing.grouping import CLASS_INDEX
from stumpwise.kernels.runtime.team import idle_board
from stumpwise.model.forest import LEAF, Forest
from stumpwise.training.dataset import Dataset, EncodedSchema, even_weights
from stumpwise.training.grower import Grower
from stumpwise.training.local.booster import tree_booster
from stumpwise.training.local.coding import CodedRows, code_rows
from stumpwise.training.local.shard import Shard
from stumpwise.training.settings import Settings, TreeSettings
from stumpwise.training.variants import VARIANTS, choose_variant

_N_ROWS = 2000


def precompile(max_bins: int, variants: Sequence[str]) -> None:
    settings = Settings(max_bins=max_bins, tree=TreeSettings(max_depth=2))
    coded, samme = _made_up_rows(2, settings), choose_variant(settings, 2)
    shard = Shard(coded, samme, settings.tree, idle_board(), 1)
    Grower(shard, samme.statistics, settings.tree, idle_board(), 1).compile("split", "plant")
    _compile_prediction()
    for name in variants:
        settings = Settings(name, max_bins=max_bins, tree=settings.tree)
        n_classes = 2 if VARIANTS[name].task is Task.CLASSIFICATION else 0
        coded = _made_up_rows(n_classes, settings)
        with tree_booster(coded, settings, np.random.RandomState(0)) as booster:
            booster.run(2)


def _made_up_rows(n_classes: int, settings: Settings) -> CodedRows:
    matrix = np.linspace(-1, 1, _N_ROWS)[:, None]
    wave = np.sin(6 * matrix[:, 0])
    targets = (wave > 0).astype(CLASS_INDEX) if n_classes else wave + 1
    schema = EncodedSchema(NumberedColumns(1), named=False)
    data = Dataset(matrix, schema, targets, n_classes, even_weights(_N_ROWS), None)
    return code_rows(data, settings)


def _compile_prediction() -> None:
    """Predicting with a tree of one leaf is enough to compile the kernels."""
    leaf = Forest(
        starts=np.arange(2, dtype=np.int64),
        feature=np.full(1, LEAF, np.int32),
        threshold=np.zeros(1),
        missing_left=np.zeros(1, np.bool_),
        left=np.zeros(1, np.int32),
        category_starts=np.zeros(2, np.int64),
        left_categories=np.zeros(0, np.int32),
        cover=np.ones(1),
        gain=np.zeros(1),
        value=np.zeros((1, 1)),
    )
    leaf.leaves(np.zeros((_N_ROWS, 1)), categorical=np.zeros(1, np.bool_))


if __name__ == "__main__":
    gc.disable()
    precompile(int(sys.argv[1]), sys.argv[2:])
    os._exit(0)  # freeing Numba's objects would take half a second
