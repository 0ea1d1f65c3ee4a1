"""Runs kernels as Python, for debuggers and coverage, when `NUMBA_DISABLE_JIT` is set.

A kernel's source means something else to Python: integers never wrap, dividing by zero raises, and
a record's fields are not attributes. So its operators, attributes and calls are sent through the
functions below. Its file, lines and variables stay as they were written.
"""

import ast
import copy
import functools
import linecache
import operator
import weakref
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from gymlcs.compiled.bits import signed

structs: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
"""By address."""


def program(function: FunctionType, examples: tuple[Any, ...]) -> Callable[..., Any]:
    """Converts arguments to the types of the examples, as an entry to machine code does."""
    run, conversions = _translated(function), [_conversion(example) for example in examples]

    def entry(*arguments: Any) -> Any:
        values = [convert(value) for convert, value in zip(conversions, arguments, strict=True)]
        with np.errstate(all="ignore"):
            return _plain(run(*values))

    return entry


def _conversion(example: Any) -> Callable[[Any], Any]:
    if type(example) in (bool, int, float):
        return type(example)
    return lambda value: structs[value] if type(value) is int else value


def _plain(result: Any) -> Any:
    if type(result) is tuple:
        return tuple(map(_plain, result))
    return result.item() if isinstance(result, np.number | np.bool_) else result


# What a kernel's operators, attributes and calls mean

_BITWISE = {"BitAnd": operator.and_, "BitOr": operator.or_, "BitXor": operator.xor}
_SHIFTS = {"LShift": operator.lshift, "RShift": operator.rshift}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": lambda base, exponent: _power(base, exponent),
    "USub": operator.neg,
    "UAdd": operator.pos,
    "Invert": operator.invert,
    **_BITWISE,
    **_SHIFTS,
}


def _operand(symbol: str, value: Any) -> Any:
    """NumPy's 64-bit scalars wrap around and divide by zero as machine code does."""
    if isinstance(value, bool | np.bool_):
        return np.bool_(value) if symbol in _BITWISE or symbol == "Invert" else np.int64(value)
    if isinstance(value, int | np.integer):
        return np.int64(signed(value))
    return np.float64(value) if isinstance(value, float) else value


def _operate(symbol: str, *operands: Any) -> Any:
    deciding = operands[:1] if symbol in _SHIFTS else operands
    if all(isinstance(operand, np.unsignedinteger) for operand in deciding):
        return _OPERATORS[symbol](*map(np.uint64, operands))
    return _OPERATORS[symbol](*(_operand(symbol, operand) for operand in operands))


def _update(symbol: str, variable: Any, value: Any) -> Any:
    """`variable += value`, and the like."""
    result = _operate(symbol, variable, value)
    if isinstance(variable, np.ndarray):
        variable[...] = result
        return variable
    return result


def _power(base: Any, exponent: Any) -> Any:
    """Numba takes whole powers by squaring, which rounds otherwise than `pow`."""
    if not (isinstance(base, np.floating) and isinstance(exponent, np.integer)):
        return base**exponent
    result = np.float64(1.0)
    for bit in reversed(f"{abs(exponent):b}"):
        result, base = result * base if bit == "1" else result, base * base
    return 1.0 / result if exponent < 0 else result


class _Fields:
    """A record's fields as attributes."""

    def __init__(self, record: Any) -> None:
        object.__setattr__(self, "record", record)

    def __getattribute__(self, name: str) -> Any:
        return object.__getattribute__(self, "record")[name]

    def __setattr__(self, name: str, value: Any) -> None:
        object.__getattribute__(self, "record")[name] = value


def _owner(value: Any, name: str) -> Any:
    is_field = isinstance(value, np.void | np.ndarray) and name in (value.dtype.names or ())
    return _Fields(value) if is_field else value


def _callee(called: Any) -> Any:
    if isinstance(called, MethodType):
        return MethodType(_callee(called.__func__), called.__self__)
    if isinstance(getattr(called, "function", None), FunctionType):  # a kernel
        return _translated(called.function)
    if getattr(called, "__module__", None) == "math":
        return functools.partial(_without_raising, called)
    return called


def _without_raising(function: Any, *arguments: Any) -> Any:
    """Where `math` raises, machine code gives infinity or NaN."""
    try:
        return function(*arguments)
    except (ValueError, OverflowError):
        return getattr(np, function.__name__)(*map(float, arguments))


# Rewriting a kernel to use them

_HELPERS = {f"{h.__name__}_": CellType(h) for h in (_operand, _operate, _update, _owner, _callee)}


def _through(helper: Any, *arguments: ast.expr | str) -> ast.Call:
    nodes = [ast.Constant(a) if isinstance(a, str) else a for a in arguments]
    return ast.Call(ast.Name(f"{helper.__name__}_", ast.Load()), nodes, [])


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: Any) -> Any:
        self.generic_visit(node)
        match node:
            case ast.BinOp(left, op, right):
                return ast.copy_location(_through(_operate, type(op).__name__, left, right), node)
            case ast.UnaryOp(op, operand) if not isinstance(op, ast.Not):
                return ast.copy_location(_through(_operate, type(op).__name__, operand), node)
            case ast.AugAssign(ast.Name(name) as target, op, value):
                new = _through(_update, type(op).__name__, ast.Name(name, ast.Load()), value)
                return ast.copy_location(ast.Assign([target], new), node)
            case ast.AugAssign(_, op, value):
                node.value = _through(_operand, type(op).__name__, value)
            case ast.Attribute(value, name):
                node.value = _through(_owner, value, name)
            case ast.Call(called):
                node.func = _through(_callee, called)
        return node


@functools.cache
def _translated(function: FunctionType) -> FunctionType:
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    definition = _definitions(source).get((code.co_name, code.co_firstlineno))
    if definition is None:
        return function  # a lambda, or typed at a prompt: there is no source to rewrite
    cells = _HELPERS | dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    module: Any = ast.parse(f"def enclosing({', '.join(cells)}): pass")
    rewritten = _Rewriter().visit(copy.deepcopy(definition))
    rewritten.name = "<kernel>"  # its own name would hide a global that a method may call
    module.body[0].body = [rewritten]
    compiled = compile(ast.fix_missing_locations(module), code.co_filename, "exec")
    new = _inner(_inner(compiled, "enclosing"), rewritten.name)
    new = new.replace(co_name=code.co_name, co_qualname=code.co_qualname)
    closure = tuple(cells[name] for name in new.co_freevars)
    return FunctionType(new, function.__globals__, function.__name__, None, closure)


@functools.cache
def _definitions(source: str) -> dict[tuple[str, int], ast.FunctionDef]:
    """By name and first line, which is that of the first decorator."""
    found = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef))
    return {(f.name, min([f.lineno, *(d.lineno for d in f.decorator_list)])): f for f in found}


def _inner(code: CodeType, name: str) -> CodeType:
    return next(c for c in code.co_consts if isinstance(c, CodeType) and c.co_name == name)
