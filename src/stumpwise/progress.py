"""Progress bars, on standard error."""

import sys
from typing import Any


def progress_bar(description: str, total: int | None, unit: str, shown: bool) -> Any:
    """A tqdm bar that works as a context manager, and does nothing unless `shown`."""
    from tqdm import tqdm

    return tqdm(desc=description, total=total, unit=unit, disable=not shown, file=sys.stderr)
