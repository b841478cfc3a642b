"""Boosting the built-in trees on rows in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from stumpwise.kernels.runtime.team import helpers, idle_board
from stumpwise.model.model import Model
from stumpwise.training.boosting import Booster
from stumpwise.training.dataset import is_even
from stumpwise.training.grower import Grower
from stumpwise.training.local.coding import CodedRows, useful_threads
from stumpwise.training.local.first_run import is_first_run, start_precompiling
from stumpwise.training.local.shard import Shard
from stumpwise.training.settings import Settings
from stumpwise.training.variants import choose_variant

_MOST_LEVELS = 6  # that count towards the threads: a small table's trees seldom fill more


@contextmanager
def tree_booster(
    coded: CodedRows,
    settings: Settings,
    generator: np.random.RandomState,
    earlier: Model | None = None,
) -> Iterator[Booster]:
    """A booster of built-in trees on local rows, with its threads, for the length of the block."""
    settings = replace(settings, even_weights=is_even(coded.data.weights))
    board, variant = idle_board(), choose_variant(settings, coded.data.n_classes)
    n_levels = min(settings.tree.most_leaves.bit_length() - 1, _MOST_LEVELS)
    passes = n_levels * max(variant.statistics.n_outputs, 1)
    n_threads = useful_threads(coded.data.matrix, settings.n_threads, passes)
    shard = Shard(coded, variant, settings.tree, board, n_threads)
    grower = Grower(shard, variant.statistics, settings.tree, board, n_threads)
    if is_first_run():
        start_precompiling(settings.variant, two_byte_codes=coded.codes.by_row.itemsize == 2)
        grower.compile("search")
    with helpers(board, n_threads):
        yield Booster(coded.data, shard, variant, grower, generator, earlier)
