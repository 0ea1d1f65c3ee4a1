"""What one agent's runs on one environment rest on, beyond settings: the user's code and files."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gymlcs.experiments.files_used import FilesUsed, file_digest
from gymlcs.experiments.fingerprint import Fingerprint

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
