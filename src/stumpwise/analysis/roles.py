"""The roles that the user gives columns: the target, a weight, a group, the time, or none."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from stumpwise.errors import InputError
from stumpwise.tables import libsvm
from stumpwise.tables.conversion import Wanted
from stumpwise.tables.reader import TableFile
from stumpwise.wording import listed


class Roles(NamedTuple):
    """What the user said about the columns."""

    target: str | None = None
    task: str | None = None
    weight: str | None = None
    drop: Sequence[str] = ()
    use: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    at_random: bool = False
    for_quantity: bool = False  # some option is for regression only
    drop_identifiers: bool = True
    index_columns: Sequence[str] = ()  # as the file declares them

    @property
    def unneeded(self) -> set[str]:
        return set(self.drop) - {self.group, self.time}


def resolve_roles(file: TableFile, roles: Roles) -> tuple[str, Roles]:
    """The target, and the roles with each column named as the file names it."""
    if roles.at_random and (roles.group or roles.time):
        raise InputError("--split random cannot go with --group or --time. Give one or the other.")
    if file.is_sparse:
        named = roles.weight or roles.drop or roles.group or roles.time
        if named or roles.target not in (None, libsvm.LABEL, "1"):
            raise InputError(
                f"{file.title} is in LIBSVM format, where the target is each line's first field "
                "and columns have no names. Leave out --target, --drop, --weight, --group and "
                "--time."
            )
        return libsvm.LABEL, roles._replace(use=())

    def found(option: str) -> str | None:
        name = getattr(roles, option)
        return None if name is None else file.find(name, f"--{option}")

    target, weight, group, time = map(found, ("target", "weight", "group", "time"))
    weight, index = (
        weight or file.weight_column,
        sorted({*roles.index_columns, *file.index_columns}),
    )
    drop = sorted(set(file.find_all(roles.drop, "--drop")))
    use = sorted(set(file.find_all(roles.use, "--use")))
    roles = roles._replace(
        target=target,
        weight=weight,
        drop=drop,
        use=use,
        group=group,
        time=time,
        index_columns=index,
    )
    if target is None:
        taken = {*drop, *index, weight, group, time}
        others = [name for name in file.columns if name not in taken]
        if not others:
            raise InputError(nothing_left(file, {}))
        target = others[-1]
    # A column that splits the rows may also be dropped, or used.
    for given in ([target, weight, *drop, *use], [target, weight, group, time]):
        if twice := [name for name in given if name is not None and given.count(name) > 1]:
            raise InputError(
                f"Column {twice[0]!r} has two roles. Give it to only one of --target, --weight, "
                "--drop, --use, --group and --time; the target is the last column unless you "
                "name it."
            )
    return target, roles


def read_columns(file: TableFile, positions: dict[str, int], roles: Roles) -> pa.Table:
    """A dropped column may still give the groups or times, but is never a reason to refuse."""
    wanted = [Wanted(position, name) for name, position in positions.items()]
    if unneeded := roles.unneeded:
        with suppress(InputError):
            return file.read(wanted)
    return file.read([c._replace(verbatim=c.name in unneeded) for c in wanted])


def nothing_left(file: TableFile, dropped: dict[str, str]) -> str:
    if dropped:
        return (
            f"No column of {file.title} is left to learn from: {listed(list(dropped))} only name "
            "the rows or their groups, or are empty. --use COL keeps a column."
        )
    return (
        f"There is no column to learn from in {file.title} besides the target; it has "
        f"{listed(list(file.columns))}. If its separator was missed, pass --delimiter."
    )
