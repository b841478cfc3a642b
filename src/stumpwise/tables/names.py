"""Which column a name means, however it was typed."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from stumpwise.data.typed_labels import tidy
from stumpwise.errors import InputError
from stumpwise.tables.labels import name_key
from stumpwise.wording import listed


def numbered_name(number: int) -> str:
    """The name of a column that has none, counting from 1."""
    return f"column{number}"


def match_names(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """For each wanted name the same one among `names` or, failing that, the only one like it."""
    present = set(names)
    found = {name: tidy(name) for name in wanted if tidy(name) in present}
    if len(found) < len(wanted):
        alike: dict[str, list[str]] = {}
        for name in present - set(found.values()):
            alike.setdefault(name_key(name), []).append(name)
        for name in wanted:
            if name not in found and len(alike.get(name_key(name), ())) == 1:
                found[name] = alike.pop(name_key(name))[0]
    return found


def split_lists(typed: Iterable[str], names: Sequence[str]) -> Iterator[str]:
    """A name may be a list, as in age,plan, unless a column is called just that."""
    for name in typed:
        whole = "," not in name or match_names([name], names)
        yield from map(str.strip, [name] if whole else name.split(","))


def find_column(name: str, names: Sequence[str], option: str, title: str) -> str:
    """A column by its name or by its number, counting from 1."""
    if found := match_names([name], names):
        return found[name]
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return names[int(name) - 1]
    close = get_close_matches(name, names[:2000], n=1)
    raise InputError(
        f"{option} {name!r}: there is no such column in {title}. "
        + (f"Did you mean {close[0]!r}? " if close else "")
        + f"Choose from {listed(names, 30)}."
    )
