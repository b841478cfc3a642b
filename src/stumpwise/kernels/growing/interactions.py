"""Which columns a node may split on, when only some may share a path from the root."""

from typing import Any

import numpy as np

from stumpwise.kernels.growing.arrays import Interactions, RowNumbers
from stumpwise.kernels.growing.nodes import Workspace
from stumpwise.kernels.runtime.compiler import subroutine


@subroutine
def note_path(limits: Interactions, nodes: Any, index: int, work: Workspace) -> int:
    """Note the given columns behind a node's ancestors. Give the path's room for more."""
    for column in range(len(limits.sets)):
        work.on_path[column] = False
    for word in range(limits.sets.shape[1]):
        work.path_sets[word] = -1
    n_columns = 0
    while index:
        index = nodes[index].parent
        for column in limits.sources[nodes[index].feature]:
            n_columns += not work.on_path[column]
            work.on_path[column] = True
            for word in range(limits.sets.shape[1]):
                work.path_sets[word] &= limits.sets[column, word]
    return limits.most_columns - n_columns


@subroutine
def list_allowed(limits: Interactions, room: int, features: RowNumbers, work: Workspace) -> int:
    """Put the features that may join the noted path into `work.allowed`, and count them."""
    n_allowed = 0
    for feature in features:
        first, second = limits.sources[feature, 0], limits.sources[feature, 1]
        n_new = int(not work.on_path[first]) + int(second != first and not work.on_path[second])
        shared = 0
        for word in range(limits.sets.shape[1]):
            shared |= work.path_sets[word] & limits.sets[first, word] & limits.sets[second, word]
        work.allowed[np.uint64(n_allowed)] = feature
        n_allowed += shared != 0 and n_new <= room
    return n_allowed
