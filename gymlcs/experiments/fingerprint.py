"""A digest of the user's code and data, as far as it can be reached from some objects.

It is taken from memory, so that a script and a notebook count like a module, and it is the same in
every process. Comments, docstrings and the place of a definition are no part of it.
"""

import dis
import hashlib
import importlib.util
import logging
import os
import random
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from importlib import import_module
from pkgutil import resolve_name
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np
from pydantic import BaseModel

from gymlcs.engine.agent import Agent
from gymlcs.experiments.files_used import file_digest, is_own

_STOCK = "gymlcs", "gymnasium", "minigrid"
"""A change in their environments comes with a new id, or is announced by a release."""
_SCALARS = frozenset({type(None), bool, int, float, complex})
_LONGEST_NAME = 1_000
_GLOBAL_GENERATORS = random.random.__self__, np.random.random.__self__  # type: ignore[attr-defined]
"""Each run seeds these itself."""


class Fingerprint:
    """Follows functions to the globals and closures that they use, classes to their members and
    bases, objects to their state, and ids to what they register. A library's code counts by name.
    """

    def __init__(self, *roots: Any) -> None:
        self.texts: set[str] = set()
        """Those that were met and could be the name of a file."""
        self.modules: dict[str, dict[str, Any]] = {}
        """The globals of each of the user's modules that was met, by its name."""
        self.variables: set[tuple[str, str]] = set()
        """The data among those that are used: the `module:` or `module:Class`, and the name."""
        self._hash = hashlib.sha256()
        self._met: dict[int, tuple[int, Any]] = {}
        self.add(*roots)

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()[:32]

    def add(self, *roots: Any) -> None:
        """What was met before is not looked at again."""
        waiting = list(roots)
        while waiting:
            it = waiting.pop()
            if type(it) in _SCALARS:
                self._note(repr(it))
            elif type(it) is bytes:
                self._note(hashlib.sha256(it).hexdigest())
            elif type(it) is str:
                self._note(repr(it))
                if len(it) < _LONGEST_NAME and it not in self.texts:
                    self.texts.add(it)
                    waiting += _registered(it)
            elif id(it) in self._met:
                self._note(f"again {self._met[id(it)][0]}")
            else:
                if type(it) not in (tuple, frozenset):  # whether equal ones are shared is chance
                    self._met[id(it)] = len(self._met), it
                parts = self._parts(it)
                self._note(f"{type(it).__name__} of {len(parts)}")
                waiting += parts

    def _note(self, word: str) -> None:
        self._hash.update(f"{word}\n".encode())

    def _parts(self, it: Any) -> list[Any]:
        if isinstance(it, ModuleType):
            if not self._meets_own(vars(it)):
                return [it.__name__]
            names = sorted(name for name in vars(it) if not name.startswith("__"))
            return self._members(f"{it.__name__}:", vars(it), names)
        if isinstance(it, type):
            return self._class_parts(it)
        if isinstance(it, FunctionType):
            return self._function_parts(it)
        if isinstance(it, CodeType):
            return _code_parts(it)
        try:
            return _state(it)
        except Exception:  # it cannot be pickled, as a lock or a connection cannot
            return [type(it), getattr(it, "__dict__", None)]

    def _class_parts(self, kind: type) -> list[Any]:
        if self._meets_own(home := _home(kind)) or own_methods(kind):
            names = sorted(name for name, it in vars(kind).items() if _is_written(name, it))
            members = self._members(f"{kind.__module__}:{kind.__qualname__}", vars(kind), names)
            if issubclass(kind, BaseModel):
                members += [
                    (k, (f.default, f.default_factory)) for k, f in kind.model_fields.items()
                ]
            return [kind.__name__, *kind.__bases__, *members]
        parts: list[Any] = [kind.__name__]
        if issubclass(kind, gym.Env | Agent) and not is_stock(kind):
            # Users install their own packages too, and often again under the same version.
            parts += [file_digest(home.get("__file__") or ""), *kind.__bases__]
        return parts

    def _function_parts(self, function: FunctionType) -> list[Any]:
        scope, enclosed = function.__globals__, []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                enclosed.append(cell.cell_contents)
        if not self._meets_own(scope):
            return [function.__name__, *enclosed]  # a decorator holds the user's function
        parts = [function.__code__, function.__defaults__, function.__kwdefaults__, *enclosed]
        parts += [item for item in vars(function).items() if item[0] != "__signature__"]
        steps = list(_steps(function.__code__))
        words = {step.argval for step in steps if isinstance(step.argval, str)}
        for index, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope:
                parts += self._members(f"{scope.get('__name__')}:", scope, [step.argval])
            elif step.opname == "IMPORT_NAME":
                level, members = (earlier.argval for earlier in steps[index - 2 : index])
                parts += _imported(step.argval, scope, members, level)
        if words & {"environ", "getenv"}:
            parts += [os.environ.get(word) for word in sorted(words) if word.isidentifier()]
        return parts

    def _members(self, holder: str, scope: Mapping[str, Any], names: list[str]) -> list[Any]:
        for name in names:
            is_code = callable(it := scope[name]) or hasattr(type(it), "__get__")
            if not (is_code or isinstance(it, ModuleType) or holder.startswith("__main__:")):
                self.variables.add((holder, name))
        return [(name, scope[name]) for name in names]

    def _meets_own(self, scope: dict[str, Any]) -> bool:
        """Whether these are the globals of the user's code, which is then noted."""
        name = str(scope.get("__name__"))
        if name not in self.modules and _is_own_module(scope):
            self.modules[name] = scope
        return name in self.modules


def _is_own_module(scope: Mapping[str, Any]) -> bool:
    name = _package(scope.get("__name__"))
    package = getattr(sys.modules.get(name), "__dict__", {})
    if name == "__main__":  # a notebook's may name a file of its kernel
        return True
    for it in scope, package:  # some modules of a library have no file
        if files := [it["__file__"]] if it.get("__file__") else list(it.get("__path__", ())):
            return all(map(is_own, files))
    return name not in sys.stdlib_module_names


def _home(kind: type) -> dict[str, Any]:
    return getattr(sys.modules.get(kind.__module__), "__dict__", {"__name__": kind.__module__})


def own_methods(kind: type) -> list[FunctionType]:
    """The user's, even where the class is a library's and has been patched."""
    functions = (it for it in vars(kind).values() if isinstance(it, FunctionType))
    return [it for it in functions if _is_own_module(it.__globals__)]


def is_stock(kind: type) -> bool:
    return _package(kind.__module__) in _STOCK


def _package(module: Any) -> str:
    return re.split("[.:]", str(module))[0]


def _is_written(name: str, member: Any) -> bool:
    """Python and libraries keep their own books in a class, with addresses and line numbers."""
    if name.startswith(("__", "_abc_", "_numba_")):
        return isinstance(member, FunctionType | staticmethod | classmethod)
    return True


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    """With those of the functions that it defines."""
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)


def _code_parts(code: CodeType) -> list[Any]:
    """Constants count by their values, since a docstring moves their places."""
    parts: list[Any] = [code.co_argcount, code.co_varnames, code.co_exceptiontable]
    for step in dis.get_instructions(code):
        is_constant = step.opcode in dis.hasconst
        value = code.co_consts[step.arg or 0] if is_constant else repr((step.argval, step.argrepr))
        parts += [step.opcode, value]
    return parts


def _state(it: Any) -> list[Any]:
    """What a pickle would hold, but for what differs by chance from one process to the next."""
    kind = type(it)
    if kind in (list, tuple):
        if all(type(item) in _SCALARS for item in it):
            return [repr(it).encode()]
        return list(it)
    if kind is dict or (isinstance(it, Mapping) and not hasattr(it, "__dict__")):
        return [getattr(it, "default_factory", None), *it.keys(), *it.values()]
    if isinstance(it, set | frozenset):
        return sorted(it, key=lambda item: re.sub(r"0x\w+", "", repr(item)))
    if isinstance(it, np.ndarray | np.generic) and not isinstance(it, np.ma.MaskedArray):
        is_packed = not (it.dtype.hasobject or it.dtype.names)  # a record may have padding
        return [str(it.dtype), it.shape, it.tobytes() if is_packed else it.tolist()]
    if isinstance(it, os.PathLike):
        return [os.fspath(it)]
    if isinstance(it, Enum):
        return [kind, it.name, it.value]
    if isinstance(it, MethodType):
        return [it.__func__, it.__self__]
    if isinstance(it, BuiltinMethodType):
        return [it.__name__, it.__self__]
    if isinstance(it, property):
        return [it.fget, it.fset]
    if isinstance(it, logging.Logger) or it is os.environ or id(it) in map(id, _GLOBAL_GENERATORS):
        return []
    if isinstance(it, np.random.Generator):
        seed = getattr(it.bit_generator.seed_seq, "entropy", None)
        if isinstance(seed, int) and seed >= 2**64:  # nobody gave it one
            return []
    if hasattr(kind, "detach") and hasattr(kind, "cpu"):  # PyTorch's pickles hold addresses
        return [it.detach().cpu().numpy()]
    if hasattr(kind, "to_numpy"):
        labels = [np.asarray(getattr(it, axis, ())) for axis in ("columns", "index")]
        return [*labels, it.to_numpy()]
    if hasattr(kind, "_excluded_save_params"):  # a Stable-Baselines3 model also holds the time
        return [kind, it.policy, getattr(it.get_vec_normalize_env(), "obs_rms", None)]
    inner = getattr(it, "__dict__", {}).get("__wrapped__")
    if inner is not None and not _is_own_module(_home(kind)):
        return [kind, inner]  # a library's decorator, such as `cache` or `njit`
    if isinstance(it, staticmethod | classmethod):
        return [it.__func__]
    reduced = it.__reduce_ex__(4)
    if isinstance(reduced, str):
        return [reduced]
    return [kind, *(list(part) if isinstance(part, Iterator) else part for part in reduced)]


def _registered(text: str) -> list[Any]:
    """What Gymnasium would make of a text, if that is an id and the user has a hand in it."""
    module, _, name = text.rpartition(":")
    with suppress(Exception):  # its runs will say what is wrong with it
        if module and re.fullmatch(r"[\w.]+:[\w/.-]+-v\d+", text):
            import_module(module)
        if name in gym.registry:
            return creators(gym.registry[name])
    return []


def creators(spec: gym.envs.registration.EnvSpec) -> list[Any]:
    """The code that a spec names, with its arguments, unless all of it is stock."""
    parts = []
    layers: list[Any] = [spec, *spec.additional_wrappers]
    for it in layers:
        creator, arguments = it.entry_point, it.kwargs or {}
        if isinstance(creator, str) and _package(creator) in _STOCK:
            parts += [value for value in arguments.values() if callable(value)]
        else:
            parts += [resolve_name(creator) if isinstance(creator, str) else creator, arguments]
    return parts


def _is_own_package(name: str) -> bool:
    """Without importing it."""
    if name in sys.modules:
        return _is_own_module(vars(sys.modules[name]))
    spec: Any = importlib.util.find_spec(name)
    file, folders = spec.has_location and spec.origin, spec.submodule_search_locations or ()
    return _is_own_module({"__name__": name, "__file__": file, "__path__": folders})


def _imported(name: str, scope: dict[str, Any], members: Any, level: int) -> list[Any]:
    """What a function imports for itself, if that is the user's."""
    with suppress(Exception):
        if level or _is_own_package(_package(name)):
            module = __import__(name, scope, None, members, level)
            return [getattr(module, it) for it in members] if members else [module]
    return []
