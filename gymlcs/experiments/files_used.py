"""The user's own files, and which of them an agent or an environment reads."""

import hashlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from gymlcs.compiled.cache import _folder as kernel_cache

# These read source code, to import it or to quote it. Code is compared as it stands in memory.
_SOURCE_READERS = "importlib", "_frozen_importlib", "zipimport", "tokenize", "linecache"


@dataclass(eq=False)
class FilesUsed:
    """What was read keeps its path as given, so a relative one follows the working directory."""

    read: dict[str, str | None] = field(default_factory=dict)
    """The digest of each when it was first opened."""
    written: set[Path] = field(default_factory=set)
    listed: set[Path] = field(default_factory=set)

    def include(self, other: "FilesUsed") -> None:
        self.read, self.written = other.read | self.read, other.written | self.written

    def note_read(self, path: str) -> None:
        file = Path(path)
        if path not in self.read and file.is_file() and is_own(path):
            self.read[path] = None  # taking the digest opens it too
            self.read[path] = file_digest(path)
            if file.parent.resolve() in self.listed:
                self.read.setdefault(alike := str(file.with_stem("*")), file_digest(alike))


def file_digest(path: str) -> str | None:
    """Of a file's content, or for `folder/*.suffix` of the names that fit. None if it is gone."""
    file = Path(path)
    try:
        if file.stem == "*":
            names = sorted(it.name for it in file.parent.glob(file.name))
            return hashlib.sha256(repr(names).encode()).hexdigest()
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError:
        return None


def is_own(path: str) -> bool:
    """Whether a file belongs to the user, and not to Python, a library or the system."""
    return not os.path.realpath(path).startswith(_foreign_folders()) and "__pycache__" not in path


@cache
def _foreign_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [it for it in (*site.getsitepackages(), *sys.path) if it.endswith("-packages")]
    folders += [str(Path(__file__).parents[1]), str(kernel_cache()), "/proc", "/sys"]
    return tuple(os.path.realpath(folder) + os.sep for folder in folders)


_watching: list[FilesUsed] = []


@contextmanager
def watching(used: FilesUsed) -> Iterator[None]:
    """Note in `used` each file that Python opens meanwhile, but within another such block."""
    _listen()
    _watching.append(used)
    try:
        yield
    finally:
        _watching.remove(used)


@cache
def _listen() -> None:
    """Once, since an audit hook cannot be taken off again."""
    _foreign_folders()
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watching or event not in ("open", "os.listdir", "os.scandir"):
        return
    caller = sys._getframe().f_back
    name = str(caller and caller.f_globals.get("__name__"))
    if isinstance(arguments[0], int) or name.startswith(_SOURCE_READERS):
        return
    used, path = _watching[-1], os.fsdecode(arguments[0] or os.curdir)
    with suppress(OSError, ValueError):  # the call itself will say what is wrong with its path
        if event != "open":
            used.listed.add(Path(path).resolve())
        elif arguments[2] & (os.O_WRONLY | os.O_CREAT):
            used.written.add(Path(path).resolve())
        else:
            used.note_read(path)
