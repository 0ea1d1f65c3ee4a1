"""Reading a maze from text, as people type and save it."""

import os
import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

from gymlcs.envs.base import refusal

SYMBOLS = ".OFQG"  # a cell's kind is its symbol's place here
FREE, ROCK, FOOD, ROCK_Q, FOOD_G = range(5)
MAX_CELLS = 100_000
MAX_CHARACTERS = 20 * MAX_CELLS  # leaves room for indentation

# xcsf writes a free cell as *; xcslib and xcspp write a rock as T; pyalcs has numbers.
_OTHER_LETTERS = str.maketrans("*Tt", ".OO")
_NUMBERS = {"0": ".", "1": "O", "9": "F"}
_PYTHON_ROW = re.compile(r"""\[([-\d\s,.]+)\]|list\(['"](.+?)['"]\)""")
_ROW = str | list | tuple | np.ndarray
_SPACED_OUT = re.compile(r"\S([ \t]\S)+")


def read_layout(layout: Any) -> np.ndarray:
    """Return the kind of each cell of a maze given as text, an array or a file."""
    text = layout_text(layout)
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"the layout is too long: a maze has at most {MAX_CELLS:,} cells")
    # NFKC undoes an editor's "…" for three free cells.
    text = unicodedata.normalize("NFKC", text).removeprefix("\ufeff")
    rows = _rows_of(text)
    if not any(rows):
        raise ValueError("the layout is empty")
    cells = sum(map(len, rows))
    if cells > MAX_CELLS:
        raise ValueError(f"the layout has {cells:,} cells: a maze has at most {MAX_CELLS:,}")
    _check_rows(rows)
    return np.array([[SYMBOLS.index(symbol) for symbol in row.upper()] for row in rows])


def _rows_of(text: str) -> list[str]:
    """A letter for each cell. Of Python source, only the lists are read, and nothing is run."""
    listed = _PYTHON_ROW.findall(re.sub("#.*", "", text))
    lines = ["".join(groups) for groups in listed] or text.strip().splitlines()
    rows = [line.strip() for line in lines]
    if all(re.fullmatch(r"\d[\d\s,;.]*", row) for row in rows):
        cells = [re.findall(r"[\d.]+", row) if re.search(r"[\s,;]", row) else row for row in rows]
        return ["".join(_NUMBERS.get(re.sub(r"\.0*$", "", n), "?") for n in row) for row in cells]
    if all(_SPACED_OUT.fullmatch(row) for row in rows):
        rows = [row[::2] for row in rows]
    return [row.translate(_OTHER_LETTERS) for row in rows]


def place(row: int, column: int) -> str:
    """A cell's position in words, for messages."""
    return f"row {row}, column {column} (counted from 0)"


def layout_text(layout: Any, folder: Path = Path()) -> str:
    """The text of a maze given as text, as rows, or as a file relative to `folder`."""
    if isinstance(layout, np.ndarray) and layout.size <= MAX_CELLS:
        layout = layout.tolist()
    if isinstance(layout, list | tuple) and all(isinstance(row, _ROW) for row in layout):
        return "\n".join(row if isinstance(row, str) else " ".join(map(str, row)) for row in layout)
    if not isinstance(layout, str | os.PathLike):
        wanted = f"the text, the file or the array of a maze of at most {MAX_CELLS:,} cells"
        raise refusal("layout", wanted, layout)
    # The command line and recipes can give a file's name only as a string.
    if isinstance(layout, str) and not _is_file_name(layout, folder):
        return layout
    path = folder / layout
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise ValueError(f"the layout file {path} is not UTF-8 text: save it so") from None
    except OSError as error:
        raise ValueError(f"cannot read the layout file {path}: {error.strerror}") from None


def _is_file_name(text: str, folder: Path) -> bool:
    """Whether the text is one line that is no row of cells, and is or looks like a file's name."""
    if len(text.splitlines()) != 1 or set(text.strip().upper()) <= set(SYMBOLS):
        return False
    looks_so = re.search(r"[/\\]|\w\.[a-z]{2,4}$", text) is not None
    return looks_so or os.path.isfile(folder / text)  # noqa: PTH113 (is_file fails on a long row)


def _check_rows(rows: list[str]) -> None:
    for number, row in enumerate(rows):
        if unknown := re.search(f"[^{SYMBOLS}{SYMBOLS.lower()}]", row):
            raise ValueError(
                f"unknown symbol {unknown[0]!r} at {place(number, unknown.start())} of the layout: "
                "use . for a free cell, the letter O or Q for rock, and F or G for food; "
                "or else 0, 1 and 9 throughout"
            )
    widths = [len(row) for row in rows]
    usual = int(np.bincount(widths)[1:].argmax()) + 1
    for number, width in enumerate(widths):
        if width != usual:
            raise ValueError(
                f"the layout is ragged at {place(number, min(width, usual))}: "
                f"this row has {width} cells and row {widths.index(usual)} has {usual}"
            )
