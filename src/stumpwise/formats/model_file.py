"""Read and write the model file: its envelope, checksum and limits. See docs/model-file.md."""

import codecs
import hashlib
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from stumpwise.errors import InputError
from stumpwise.formats import version_1
from stumpwise.formats.atomic import atomic_write
from stumpwise.formats.model_record import MAX_NESTING, ModelRecord
from stumpwise.formats.recording import to_record
from stumpwise.formats.restoring import from_record
from stumpwise.model.model import Model

FORMAT = "stumpwise-model"
VERSION = 2
MAX_BYTES = 2 * 2**30

# For each version, the record that its files hold and the way from that to today's.
_READERS: dict[int, tuple[type[msgspec.Struct], Callable[[Any], ModelRecord]]] = {
    1: (version_1.SavedModel, version_1.migrate),
    VERSION: (ModelRecord, lambda record: record),
}


class _Envelope(msgspec.Struct):
    """What every version has, so that a newer file can be told from a damaged one."""

    format: Any = None
    version: Any = None
    checksum: Any = None
    model: msgspec.Raw = msgspec.Raw(b"null")


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write `model`. On any failure, a file that was at `path` is left as it was."""
    record = to_record(model)
    try:
        body = msgspec.Raw(msgspec.json.encode(record))
        text = msgspec.json.encode(_Envelope(FORMAT, VERSION, _checksum(record), body)) + b"\n"
    except (OverflowError, UnicodeError) as error:
        raise InputError(
            f"A label, name or parameter cannot go in a model file ({error}). "
            "Make it plain text or a 64-bit number, or pickle the estimator."
        ) from None
    if len(text) > MAX_BYTES:
        raise InputError(
            f"The model file would be larger than the limit of {MAX_BYTES:,} bytes. "
            "Truncate the model, or pickle the estimator."
        )
    with atomic_write(path) as file:
        file.write(text)


def read_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file, and check everything that the compiled code will rely on."""
    name = repr(os.fspath(path))
    try:
        envelope = _open_envelope(_read_bytes(path, name), name)
        saved_type, migrate = _READERS[envelope.version]
        saved = msgspec.json.decode(envelope.model, type=saved_type)
        model = from_record(migrate(saved))
        if _checksum(saved) != envelope.checksum:
            raise ValueError("its checksum does not match")
    except RecursionError:
        raise InputError(
            f"{name} is nested more deeply than a model file's limit of {MAX_NESTING} levels. "
            "Give a file that `save` or `stumpwise fit` wrote."
        ) from None
    except InputError:
        raise
    except (ValueError, OverflowError, msgspec.DecodeError) as error:
        raise InputError(
            f"The model file {name} was edited or is damaged: {error}. "
            "Restore the original, or fit and save the model again."
        ) from None
    return model


def _read_bytes(path: str | os.PathLike[str], name: str) -> bytearray:
    text = bytearray()
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            for piece in iter(partial(file.read, 2**20), b""):
                text += piece
                if max(size, len(text)) > MAX_BYTES:
                    raise InputError(
                        f"{name} is larger than a model file's limit of {MAX_BYTES:,} bytes. "
                        "Give a file that `save` or `stumpwise fit` wrote."
                    )
    except FileNotFoundError:
        raise InputError(f"The model file {name} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"Cannot read the model file {name}: {error.strerror}.") from None
    return text.removeprefix(codecs.BOM_UTF8)


def _open_envelope(text: bytearray, name: str) -> _Envelope:
    if not text or text.isspace():
        raise InputError(f"The model file {name} is empty. Fit and save the model again.")
    envelope = _Envelope()
    try:
        envelope = msgspec.json.decode(text, type=_Envelope)
    except msgspec.DecodeError as error:
        opening = bytes(text[:100]).lstrip()
        if opening.startswith(b"{") and _is_cut(error, text):
            raise InputError(
                f"The model file {name} is cut off: it ends too soon. Copy or save it again."
            ) from None
        if FORMAT.encode() in opening:
            raise
    if envelope.format != FORMAT:
        raise InputError(
            f"{name} is not a stumpwise model file. "
            "Give the JSON file that `save` or `stumpwise fit` wrote."
        )
    if type(envelope.version) is not int or envelope.version < 1:
        raise ValueError("it has no valid format version")
    if envelope.version > VERSION:
        raise InputError(
            f"The model file {name} has format version {envelope.version}, which is newer than "
            f"this stumpwise reads (up to {VERSION}). Upgrade stumpwise."
        )
    return envelope


def _is_cut(error: msgspec.DecodeError, text: bytearray) -> bool:
    """A file that ends inside a number is reported as a bad number, at its last byte."""
    return "truncated" in str(error) or f"(byte {len(text)})" in str(error)


def _checksum(record: msgspec.Struct) -> str:
    """Taken of the values and not of their spelling, so that the file may be reformatted."""
    return "sha256:" + hashlib.sha256(msgspec.msgpack.encode(record, order="sorted")).hexdigest()
