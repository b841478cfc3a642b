"""Progress bars, on standard error."""

import sys
from contextlib import nullcontext
from typing import Any


class _NoBar:
    def update(self, n: int = 1) -> None:
        pass


def progress_bar(description: str, total: int | None, unit: str, shown: bool) -> Any:
    """A context that gives a tqdm bar or, unless `shown`, something to `update` in its place."""
    if not shown:  # even a disabled bar takes a lock, which a forked child may find held for ever
        return nullcontext(_NoBar())
    from tqdm import tqdm

    return tqdm(desc=description, total=total, unit=unit, file=sys.stderr)
