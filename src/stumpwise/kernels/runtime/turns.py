"""Fits on several threads taking turns at the interpreter, without going to sleep.

A thread that finds the GIL taken sleeps, and waking it takes longer than the other fit's Python
between two trees. So a fit that has grown its tree waits here, awake, until the other has gone on
to its next. The turn guards nothing: a thread that tires of waiting queues for the GIL as usual.
"""

import numpy as np

from stumpwise.array_types import Integers
from stumpwise.kernels.runtime.compiler import inlined
from stumpwise.kernels.runtime.intrinsics import atomic_load, atomic_replace

TURN = np.zeros(1, np.int64)  # 1 while some fit is between two trees
_MOST_LOOKS = 2**18


@inlined
def pass_turn(turn: Integers) -> None:
    atomic_replace(turn, 0, 1, 0)


@inlined
def await_turn(turn: Integers) -> None:
    for _ in range(_MOST_LOOKS):
        if atomic_load(turn, 0) == 0 and atomic_replace(turn, 0, 0, 1):
            return
