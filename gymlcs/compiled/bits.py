"""Operations on the 64 bits of a signed word, each in Python and as LLVM's instructions.

Numba lets LLVM assume that signed arithmetic never overflows; these wrap around.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin

F = TypeVar("F", bound=Callable[..., Any])

_WORD = ir.IntType(64)
_SPLITMIX_ROUNDS = (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)


def signed(number: Any) -> int:
    """For Python: the word that holds a number's lowest 64 bits."""
    return (int(number) + 2**63) % 2**64 - 2**63


def _unsigned(word: Any) -> int:
    return int(word) % 2**64


def compiled_as(
    emit: Callable[..., Any], operand: Any = types.int64, result: Any = types.int64
) -> Callable[[F], F]:
    """In machine code, the function is what `emit(builder, *operands)` builds."""

    def register(function: F) -> F:
        operands = [operand] * function.__code__.co_argcount
        members = {"key": function, "cases": [result(*operands)]}
        template = type(function.__name__, (ConcreteTemplate,), members)
        infer_global(function, types.Function(template))
        lower_builtin(function, *operands)(lambda c, builder, s, values: emit(builder, *values))
        return function

    return register


@compiled_as(lambda builder, word: builder.ctpop(word))
def count_ones(word: Any) -> int:
    return _unsigned(word).bit_count()


@compiled_as(lambda builder, word: builder.cttz(word, ir.IntType(1)(0)))
def lowest_one(word: Any) -> int:
    """The place of the lowest bit that is set, or 64 if none is."""
    return count_ones(~int(word) & (int(word) - 1))


@compiled_as(lambda builder, word: builder.and_(word, builder.sub(word, _WORD(1))))
def without_lowest_one(word: Any) -> int:
    return signed(int(word) & (int(word) - 1))


@compiled_as(lambda builder, word, places: builder.lshr(word, places))
def shift_right(word: Any, places: Any) -> int:
    """Shifts zeros in, whatever the sign."""
    return signed(_unsigned(word) >> int(places))


@compiled_as(lambda builder, left, right: builder.add(left, right))
def wrapping_add(left: Any, right: Any) -> int:
    return signed(int(left) + int(right))


@compiled_as(lambda builder, value: builder.bitcast(value, _WORD), types.float64)
def float_bits(value: Any) -> int:
    return int(np.float64(value).view(np.int64))


def _emit_scramble(builder: Any, word: Any) -> Any:
    for shift, factor in _SPLITMIX_ROUNDS:
        word = builder.mul(builder.xor(word, builder.lshr(word, _WORD(shift))), _WORD(factor))
    return builder.xor(word, builder.lshr(word, _WORD(31)))


@compiled_as(_emit_scramble)
def scramble(word: Any) -> int:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    word = _unsigned(word)
    for shift, factor in _SPLITMIX_ROUNDS:
        word = _unsigned((word ^ word >> shift) * factor)
    return signed(word ^ word >> 31)
