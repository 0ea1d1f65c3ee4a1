"""Errors and warnings, each as one line on standard error."""

import re
import sys
import traceback
from pathlib import Path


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
