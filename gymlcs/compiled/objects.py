"""Lets a kernel look into Python's objects: each operation in Python and as LLVM's instructions.

Inside a kernel an object is its address. It is only borrowed, which is safe because a kernel holds
the interpreter's lock, and nothing here changes an object or raises. No Python code runs, except
a key's own `__hash__` and `__eq__`.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import NativeValue, models, register_model, unbox

from gymlcs.compiled.bits import compiled_as

_WORD, _DOUBLE = ir.IntType(64), ir.DoubleType()
NUMBER_TYPES = tuple(np.dtype(code) for code in "dlfbB?ihHILqQ")
"""Those that `number_at` reads, the commonest first."""


class _ObjectType(types.Type):
    pass


class AnyObject:
    """As an example for `entry_point`: this argument may be anything, and is not converted."""

    _numba_type_ = _ObjectType("object")


@register_model(_ObjectType)
class _ObjectModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WORD)


@unbox(_ObjectType)
def _unbox(kind: Any, value: Any, c: Any) -> Any:
    return NativeValue(c.builder.ptrtoint(value, _WORD))


@compiled_as(lambda builder, address: address, AnyObject._numba_type_)
def address_of(thing: Any) -> int:
    return id(thing)


# Memory


def _load(builder: Any, address: Any, dtype: np.dtype[Any]) -> Any:
    """As a word or a double."""
    size, is_real = dtype.itemsize, dtype.kind == "f"
    kind = {4: ir.FloatType(), 8: _DOUBLE}[size] if is_real else ir.IntType(8 * size)
    value = builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)
    widen = builder.fpext if is_real else builder.sext if dtype.kind == "i" else builder.zext
    return widen(value, _DOUBLE if is_real else _WORD)


def _read(address: Any, dtype: Any) -> Any:
    return np.frombuffer(ctypes.string_at(int(address), np.dtype(dtype).itemsize), dtype).item()


@compiled_as(lambda builder, address: _load(builder, address, np.dtype(np.int64)))
def word_at(address: Any) -> int:
    return _read(address, np.int64)


@compiled_as(lambda builder, address: _load(builder, address, np.dtype(np.intc)))
def int_at(address: Any) -> int:
    return _read(address, np.intc)


@compiled_as(lambda builder, address: _load(builder, address, np.dtype(np.uint8)))
def byte_at(address: Any) -> int:
    return _read(address, np.uint8)


def _emit_number_at(builder: Any, address: Any, kind: Any) -> Any:
    number, end = cgutils.alloca_once(builder, _DOUBLE), builder.append_basic_block()
    cases = builder.switch(kind, end)
    for place, dtype in enumerate(NUMBER_TYPES):
        cases.add_case(_WORD(place), case := builder.append_basic_block())
        builder.position_at_end(case)
        value = _load(builder, address, dtype)
        if dtype.kind == "b":
            value = builder.icmp_unsigned("!=", value, _WORD(0))
        if dtype.kind != "f":
            value = (builder.sitofp if dtype.kind == "i" else builder.uitofp)(value, _DOUBLE)
        builder.store(value, number)
        builder.branch(end)
    builder.position_at_end(end)
    return builder.load(number)


@compiled_as(_emit_number_at, result=types.float64)
def number_at(address: Any, kind: Any) -> float:
    """`kind` is a place in `NUMBER_TYPES`."""
    return float(_read(address, NUMBER_TYPES[kind]))


# Python's C API, for functions whose arguments and result are all words


def _emit_call(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *words: Any) -> Any:
        kind = ir.FunctionType(_WORD, [_WORD] * len(words))
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), words)

    return emit


def _call(name: str, *words: Any) -> int:
    kind = ctypes.PYFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(words))
    return kind((name, ctypes.pythonapi))(*map(int, words))


@compiled_as(_emit_call("PyType_GetFlags"))
def type_flags(kind: Any) -> int:
    return _call("PyType_GetFlags", kind)


@compiled_as(_emit_call("PyDict_Size"))
def dict_length(mapping: Any) -> int:
    return _call("PyDict_Size", mapping)


@compiled_as(_emit_call("PyDict_GetItem"))
def dict_item(mapping: Any, key: Any) -> int:
    """0 if there is none."""
    return _call("PyDict_GetItem", mapping, key)


@compiled_as(_emit_call("PyList_GetItem"))
def list_item(sequence: Any, place: Any) -> int:
    return _call("PyList_GetItem", sequence, place)


@compiled_as(_emit_call("PyTuple_GetItem"))
def tuple_item(sequence: Any, place: Any) -> int:
    return _call("PyTuple_GetItem", sequence, place)


@compiled_as(_emit_call("PyLong_AsLongLongAndOverflow"))
def integer_value(integer: Any, overflow: Any) -> int:
    """If it does not fit a word, this leaves something other than 0 at the address `overflow`."""
    return _call("PyLong_AsLongLongAndOverflow", integer, overflow)


# Where things lie in an object. Every compiled extension relies on these places, so they stay.

CONTENT = object.__basicsize__
"""Past the header: the length of a list or a tuple, or the value of a float or a NumPy scalar."""
TYPE = CONTENT - 8
ARRAY_DATA, ARRAY_AXES, ARRAY_SHAPE, ARRAY_STRIDES, _, ARRAY_DTYPE = range(CONTENT, CONTENT + 48, 8)
DTYPE_TYPE, DTYPE_BYTE_ORDER = CONTENT, CONTENT + 10
IS_TUPLE = 1 << 26
"""`Py_TPFLAGS_TUPLE_SUBCLASS`, among `type_flags`."""
