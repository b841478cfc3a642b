"""Finding a node's segments, and sharing out those of many nodes as tasks.

While the nodes are few, a task is one block of them all, so that a thread keeps to the same rows
from step to step. With more, most nodes lack most blocks, and a task is a run of whole nodes.
"""

from stumpwise.kernels.growing.arrays import Placement
from stumpwise.kernels.runtime.compiler import inlined, subroutine

FEW_NODES = 64
NODES_PER_TASK = 16


@inlined
def extent(place: Placement, segment: int) -> slice:
    """Where a segment lies in `place.rows`."""
    return slice(place.segments[segment].start, place.segments[segment].stop)


@subroutine
def segments_in(place: Placement, node: int, first_block: int, end_block: int) -> tuple[int, int]:
    """The range of the node's segments that lie in these blocks."""
    first, end = place.spans[node, 0], place.spans[node, 1]
    if end - first == len(place.blocks):
        return first + first_block, first + end_block
    segments, size = place.segments, end - first
    while size:
        half = size >> 1
        before = segments[first + half].block < first_block
        first, size = first + before * (size - half), half
    last = first
    while last < end and segments[last].block < end_block:
        last += 1
    return first, last


@inlined
def group_segments(
    place: Placement, node: int, first_group: int, end_group: int
) -> tuple[int, int]:
    return segments_in(place, node, place.group_blocks[first_group], place.group_blocks[end_group])


@inlined
def count_tasks(place: Placement, n_nodes: int) -> int:
    return len(place.blocks) if n_nodes <= FEW_NODES else (n_nodes - 1) // NODES_PER_TASK + 1


@inlined
def task_nodes(task: int, n_nodes: int) -> tuple[int, int]:
    """A range of positions among the nodes."""
    if n_nodes <= FEW_NODES:
        return 0, n_nodes
    return task * NODES_PER_TASK, min((task + 1) * NODES_PER_TASK, n_nodes)


@inlined
def task_segments(place: Placement, task: int, n_nodes: int, node: int) -> tuple[int, int]:
    if n_nodes <= FEW_NODES:
        return segments_in(place, node, task, task + 1)
    return place.spans[node, 0], place.spans[node, 1]
