"""Output files that appear whole or not at all."""

import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from stumpwise.errors import InputError

_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only if the block ends normally.

    A symbolic link is followed, and a file that is replaced keeps its permissions. Pipes and
    devices cannot be replaced, so they are written directly.
    """
    name = os.fspath(path)
    if name in _STANDARD_STREAMS:  # opening it again would undo the shell's `>>`
        sys.stdout.flush()
        with open(_STANDARD_STREAMS[name], "wb", closefd=False) as stream:
            yield stream
        return
    with _explained(name):
        mode = os.stat(name).st_mode if os.path.exists(name) else None
    if name.endswith(os.sep) or (mode is not None and stat.S_ISDIR(mode)):
        raise InputError(f"Cannot write {name!r}: it is a folder. Name a file inside it.")
    if mode is not None and not os.access(name, os.W_OK):
        raise InputError(f"Cannot write {name!r}: it is read-only. Choose another name.")
    if mode is not None and not stat.S_ISREG(mode):
        with open(name, "wb") as stream:
            yield stream
        return

    target = Path(os.path.realpath(name))
    draft = target.parent / f".stumpwise-{secrets.token_hex(8)}.part"
    permissions = 0o666 if mode is None else stat.S_IMODE(mode)
    try:
        with _explained(name):
            file = open(draft, "xb", opener=lambda p, flags: os.open(p, flags, permissions))  # noqa: SIM115
        with file:
            if mode is not None:
                os.chmod(draft, permissions)  # the umask may have narrowed them
            yield file
        with _explained(name):
            with open(draft, "ab") as written:  # the block may have closed `file`
                os.fsync(written.fileno())
            os.replace(draft, target)
    finally:
        if os.path.lexists(draft):
            draft.unlink()


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"Cannot write {name!r}: its folder does not exist. Create it.") from None
    except OSError as error:
        raise InputError(
            f"Cannot write {name!r}: {error.strerror}. Choose another place."
        ) from None
