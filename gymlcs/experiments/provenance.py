"""A folder's record of the code and the files behind its runs, to tell when they are outdated."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gymlcs.experiments.files_used import FilesUsed, file_digest
from gymlcs.experiments.fingerprint import Fingerprint

# What one agent's runs on one environment rest on, beyond settings: the user's code and files.


_FILE_NAME = re.compile(r"[^\0\n]*\w\.(?!py$)\w+")
_first_met: dict[str, tuple[Any, str | None]] = {}
"""For each module, the import that made it and the digest that its file then had."""


class Origin:
    """Made before anything is built, since building may count or cache in the user's globals."""

    def __init__(self, *given: Any) -> None:
        self._stages = [given]
        self.fingerprint = Fingerprint(*given)
        self.files = FilesUsed()

    def add(self, *built: Any) -> None:
        """Code that showed only in what a factory made."""
        self._stages.append(built)
        self.fingerprint.add(*built)

    def digest_now(self) -> str:
        """With whatever running has since left in the user's globals."""
        fingerprint = Fingerprint()
        for stage in self._stages:
            fingerprint.add(*stage)
        return fingerprint.digest

    def source_files(self) -> list[str]:
        files = (scope.get("__file__") for scope in self.fingerprint.modules.values())
        return [file for file in files if file and Path(file).is_file()]

    def named_files(self) -> dict[str, str | None]:
        """Those that the code names, which a library may read without Python's seeing it."""
        texts = self.fingerprint.texts
        folders = {"", *map(os.path.dirname, self.source_files()), *filter(os.path.isdir, texts)}
        named = FilesUsed()
        for name in filter(_FILE_NAME.fullmatch, texts):
            for folder in folders:
                with suppress(OSError):  # too long for a name
                    named.note_read(str(Path(folder, name)))
        return named.read

    def unloaded_edits(self) -> Iterator[Path]:
        """The files of modules that this process holds in an older form than workers would."""
        for name, scope in self.fingerprint.modules.items():
            if name != "__main__" and name in sys.modules and (file := scope.get("__file__")):
                spec, digest = scope.get("__spec__"), file_digest(file)
                if name not in _first_met or _first_met[name][0] is not spec:
                    _first_met[name] = spec, digest
                if _first_met[name][1] != digest:
                    yield Path(file)


MOST_STATES = 20


class Provenance:
    """Of one agent on one environment. `stored` is an earlier call's `as_json()`, if any.

    Running may itself change the user's globals, as a counter or a cache does. So `code` has the
    digests from before and after running, and any of them counts as unchanged.
    """

    def __init__(self, origin: Origin, stored: dict[str, Any] | None = None) -> None:
        self._origin = origin
        self._code: list[str] = stored["code"] if stored else [origin.fingerprint.digest]
        self._read: dict[str, str | None] = stored["read"] if stored else {}
        self._named: dict[str, str | None] = stored["named"] if stored else origin.named_files()
        self._written: set[Path] = set()
        self.note(origin.files)

    def change(self) -> str | None:
        """What has changed since the runs were done, in words."""
        if self._origin.fingerprint.digest not in self._code:
            return "your code, or a value that it uses, has changed"
        for path, digest in (self._named | self._read).items():
            if not self._is_output(path) and file_digest(path) != digest:
                return f"{path} has changed"
        return None

    def note(self, files: FilesUsed) -> None:
        """A file that is not here was temporary, or lies on another machine."""
        self._written |= files.written
        here = {path: it for path, it in files.read.items() if _exists(path)}
        self._read = here | self._read
        self._named = {k: it for k, it in self._named.items() if not self._is_output(k)}

    def settle(self, written: Iterable[Path]) -> None:
        """After a call: what its runs did themselves is no change."""
        self.note(FilesUsed(written=set(written)))
        self._read |= {path: file_digest(path) for path in self._read if self._is_output(path)}
        if (now := self._origin.digest_now()) not in self._code:
            self._code = [self._code[0], *self._code[1:][-MOST_STATES:], now]

    def as_json(self) -> dict[str, Any]:
        return {"code": self._code, "read": self._read, "named": self._named}

    def _is_output(self, path: str) -> bool:
        return Path(path).resolve() in self._written


def _exists(path: str) -> bool:
    return (file.parent if (file := Path(path)).stem == "*" else file).exists()
