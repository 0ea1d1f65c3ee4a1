"""Standard output carries a command's result, in UTF-8, and nothing else.

While a command runs, `print` goes to standard error, and so does whatever an environment, its C
library or a worker process prints. A command gives its result to `show`.
"""

import ctypes
import io
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TextIO

from gymlcs import atomic

# Errors and warnings, each as one line on standard error.


def show_error(error: Exception) -> None:
    """Say what went wrong and, if it did so in the user's own code, where."""
    if hasattr(error, "format_message"):
        text = error.format_message()
    elif isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}{_place_in_own_code(error)}"
    else:
        text = (str(error) or type(error).__name__) + _place_in_own_code(error)
    _show("error", text)


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Stands in for `warnings.showwarning`, without Gymnasium's colours and source lines."""
    _show("warning", re.sub(r"\x1b\[\d+m(WARN: )?", "", str(message)))


def _show(kind: str, text: str) -> None:
    print(f"{kind}:", re.sub(r"\s*\n\s*", " ", text.strip()), file=sys.stderr)


def _place_in_own_code(error: BaseException) -> str:
    """The innermost line that belongs to neither Python nor an installed package."""
    if error.__cause__ and (place := _place_in_own_code(error.__cause__)):
        return place
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = Path(frame.f_code.co_filename)
        package = frame.f_globals.get("__name__", "gymlcs").partition(".")[0]
        installed = {"site-packages", "dist-packages"} & set(file.parts)
        if package not in {"gymlcs", *sys.stdlib_module_names} and file.is_file() and not installed:
            return f" ({type(error).__name__} in {file.name}, line {line})"
    return ""


_stream: ContextVar[TextIO] = ContextVar("stream")


def stream() -> TextIO:
    """The real standard output."""
    return _stream.get(sys.stdout)


def show(text: object = "", end: str = "\n") -> None:
    print(text, end=end, file=stream(), flush=True)


def deliver(text: str, out: Path | None) -> None:
    """Write a result to the file `out`, or else show it."""
    if out is None or out == Path("/dev/stdout"):
        show(text, end="")
    else:
        write(out, text.encode())


def write(file: Path, content: bytes) -> None:
    if file.is_fifo() or file.is_char_device():
        file.write_bytes(content)
    elif not (file.is_file() and file.read_bytes() == content):
        make_room(file)
        atomic.write(file, content)


def make_room(file: Path) -> None:
    """Make its folder. What is there may have been edited, or be long work, so it is kept."""
    file.parent.mkdir(parents=True, exist_ok=True)
    if copy := atomic.back_up(file):
        with suppress(BrokenPipeError):  # which must not cost the file
            show(f"# The previous {file} is kept as {copy}.")  # a printed list still reads back


@contextmanager
def reserved() -> Iterator[None]:
    """Keep standard output for `show`."""
    with ExitStack() as stack:
        own = stack.enter_context(_diverted()) if sys.stdout is sys.__stdout__ else sys.stdout
        if isinstance(own, io.TextIOWrapper):
            own.reconfigure(encoding="utf-8", newline="")  # CSV brings its own line ends
        stack.callback(_stream.reset, _stream.set(own))
        stack.enter_context(redirect_stdout(sys.stderr))
        yield


@contextmanager
def _diverted() -> Iterator[TextIO]:
    """Point the process's descriptor 1 at standard error, and yield where it pointed before."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as own:
        os.dup2(2, 1)
        try:
            yield own
        finally:
            sys.stdout.flush()
            if os.name == "posix":
                ctypes.CDLL(None).fflush(None)  # C keeps what it prints until the process ends
            os.dup2(own.fileno(), 1)
