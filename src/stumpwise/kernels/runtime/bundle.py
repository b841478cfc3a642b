"""Named arrays and numbers that reach a kernel as one pointer.

Numba would take a named tuple apart at every call, from Python or from another kernel. With dozens
of arrays that costs more than a small node's work, and much of the time spent compiling.
"""

import dataclasses
import operator
import struct
import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any, Self, dataclass_transform

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
    unbox,
)
from numpy.typing import NDArray

from stumpwise.threads import cached_property

_WORD = ir.IntType(64)


@dataclass_transform(frozen_default=True, eq_default=False)
class Bundle:
    """A frozen dataclass of C-contiguous arrays, numbers and other bundles."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False)(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._members().values())  # without the addresses

    def replace(self, **changes: Any) -> Self:
        return type(self)(**self._members() | changes)

    @classmethod
    def side_by_side(cls, bundles: Sequence[Self]) -> Self:
        """The first of the bundles, in which a kernel finds the ith as `bundle[i]`."""
        first = bundles[0].replace()
        vars(first).update(_words=np.concatenate([each._words for each in bundles]), _all=bundles)
        return first

    def _members(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__match_args__}  # type: ignore[attr-defined]

    @cached_property
    def _numba_type_(self) -> "_BundleType":
        members = tuple((name, _type_of(member)) for name, member in self._members().items())
        return _bundle_type(type(self).__name__, members)

    @cached_property
    def _words(self) -> NDArray[np.int64]:
        words = [word for member in self._members().values() for word in _as_words(member)]
        return np.array(words, np.int64)

    @cached_property
    def _address(self) -> int:
        return self._words.ctypes.data


def _type_of(member: Any) -> Any:
    if isinstance(member, np.ndarray) and member.flags.c_contiguous:
        return _array_type(member.dtype, member.ndim)
    if isinstance(member, Bundle):
        return member._numba_type_
    return types.float64 if isinstance(member, float) else numba.typeof(operator.index(member))


@cache
def _bundle_type(name: str, members: tuple[tuple[str, Any], ...]) -> "_BundleType":
    return _BundleType(name, members)


@cache
def _array_type(dtype: np.dtype[Any], n_dimensions: int) -> Any:
    return types.Array(numba.from_dtype(dtype), n_dimensions, "C")


def _as_words(member: Any) -> tuple[int, ...]:
    if isinstance(member, np.ndarray):
        return member.ctypes.data, member.size, *member.shape, *member.strides
    if isinstance(member, float):
        return struct.unpack("q", struct.pack("d", member))
    return (member._address if isinstance(member, Bundle) else member,)


class _BundleType(types.Type):
    def __init__(self, name: str, members: tuple[tuple[str, Any], ...]) -> None:
        self.members = members
        # Compiled code is linked and cached by the names of types, so they must all differ.
        super().__init__(f"{name}{zlib.crc32(repr(members).encode()):08x}")

    def words_before(self, wanted: str | None) -> int:
        n_words = 0
        for name, member in self.members:
            if name == wanted:
                break
            n_words += 2 + 2 * member.ndim if isinstance(member, types.Array) else 1
        return n_words


@register_model(_BundleType)
class _BundleModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _WORD.as_pointer())


@unbox(_BundleType)
def _unbox(numba_type: Any, bundle: Any, call: Any) -> Any:
    address = call.pyapi.object_getattr_string(bundle, "_address")
    pointer = call.pyapi.long_as_voidptr(address)
    call.pyapi.decref(address)
    return NativeValue(call.builder.bitcast(pointer, _WORD.as_pointer()))


@infer_getattr
class _MemberTypes(AttributeTemplate):
    key = _BundleType

    def generic_resolve(self, bundle: _BundleType, name: str) -> Any:  # type: ignore[override]
        return dict(bundle.members).get(name)


@lower_getattr_generic(_BundleType)
def _load_member(context: Any, builder: Any, bundle: Any, words: Any, name: str) -> Any:
    member, first = dict(bundle.members)[name], bundle.words_before(name)

    def word(position: int, kind: Any = _WORD) -> Any:
        value = builder.load(builder.gep(words, [_WORD(first + position)]), typ=kind)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if not isinstance(member, types.Array):
        return word(0, context.get_value_type(member))
    model, n = context.data_model_manager[member], member.ndim
    place = model.get_field_position
    array = model.get_value_type()(None)
    array = builder.insert_value(array, word(0, array.type.elements[place("data")]), place("data"))
    array = builder.insert_value(array, word(1), place("nitems"))
    size = context.get_abi_sizeof(context.get_data_type(member.dtype))
    array = builder.insert_value(array, _WORD(size), place("itemsize"))
    for axis in range(n):
        array = builder.insert_value(array, word(2 + axis), [place("shape"), axis])
        stride = _WORD(size) if axis == n - 1 else word(2 + n + axis)
        array = builder.insert_value(array, stride, [place("strides"), axis])
    return array


@type_callable(operator.getitem)
def _type_neighbour(context: Any) -> Any:
    return lambda bundle, index: bundle if isinstance(bundle, _BundleType) else None


@lower_builtin(operator.getitem, _BundleType, types.int64)
def _find_neighbour(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    n_words = _WORD(signature.args[0].words_before(None))
    return builder.gep(values[0], [builder.mul(values[1], n_words)])
