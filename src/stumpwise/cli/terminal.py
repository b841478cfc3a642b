"""Results on standard output and notes on standard error, with users' text kept as text."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from stumpwise.wording import aligned, visible


def say(text: str = "") -> None:
    print(visible(text))


def note(*lines: str) -> None:
    for line in lines:
        print(visible(line), file=sys.stderr, flush=True)


def start_compiling() -> bool:
    """Say whether this is the first fit on the machine and, if so, set a second core to work."""
    from stumpwise.training.local.first_run import is_first_run, start_precompiling

    if not is_first_run():
        return False
    start_precompiling("logit", "real", "least_squares", "samme")
    return True


def note_compiling() -> None:
    if start_compiling():
        note("Compiling for this machine, which takes a while. Later runs start at once.")


def say_table(rows: Iterable[Sequence[object]], n_left: int = 1) -> None:
    print(*aligned(rows, n_left), sep="\n")


def say_json(record: dict[str, Any]) -> None:
    print(json.dumps(_plain(record), default=str))


def _plain(value: Any) -> Any:
    """JSON has no arrays of NumPy's, no NaN and no infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
