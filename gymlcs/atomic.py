"""Writes a file whole or not at all, so that a failure leaves the previous one as it was."""

import errno
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

# Windows cannot replace a file while another process has it open, as a virus scanner briefly does.
RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5)


def write(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace the file at `path`. Text is written as UTF-8, with its line ends as they are."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def backup_name(path: Path) -> Path:
    """The first that is free of NAME.bak, NAME.bak2 and so on."""
    names = (Path(f"{path}.bak{number if number > 1 else ''}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def back_up(path: Path) -> Path | None:
    """Copy a file that is about to be replaced to its `backup_name`.

    No earlier copy is ever replaced. Returns the copy, or None if there was nothing to keep.
    """
    if not (path.is_file() and (content := path.read_bytes())):
        return None
    copy = backup_name(path)
    write(copy, content)
    with suppress(OSError):  # some mounts keep no modes
        shutil.copystat(path, copy)
    return copy


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is whole and on disk."""
    target = Path(path).resolve()  # through a link, which stays
    partial = target.parent / f".gymlcs-{uuid.uuid4().hex[:12]}.partial"
    try:
        if target.exists() and not target.is_file():
            raise OSError(errno.EISDIR if target.is_dir() else errno.EINVAL, "Not a regular file")
        file = partial.open("xb")
        try:
            with file:
                with suppress(OSError):  # there is no previous file, or the mount has no modes
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            _move(partial, target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _move(source: Path, target: Path) -> None:
    for seconds in RETRY_SECONDS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(seconds)
    source.replace(target)
