"""Counts and lists, as messages and notes spell them."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(items: Sequence[object], limit: int = 8) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(repr(item)[:80] for item in items[:limit]) + more
