"""The one reader of CSV, for tables of data and of rules alike.

Whoever reads a table knows the name of some column in it. So the separator is not guessed: it is
the one under which a row has that name as a cell, and that row is the header.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

SEPARATORS = ",;\t|"
_TOP = 100
"""The rows among which a header is looked for."""
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")

Row = tuple[int, list[Any]]
"""The number of the line on which a row ends, and its cells."""
IsWanted = Callable[[str], bool]


def read_csv(
    text: str, is_wanted: IsWanted, separators: str = SEPARATORS, skip: int = 0
) -> list[Row] | None:
    """The header, and then the rows that are not empty. None if no row names a wanted column."""
    found = find_header([top_rows(text, sign, skip) for sign in separators], is_wanted)
    if found is None:
        return None
    separator, above = separators[found[0]], found[1]
    reader = csv.reader(
        _lines(text, above), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        return filled((above + reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise ValueError(f"line {above + reader.line_num}: {error}") from None


def top_rows(text: str, separator: str, skip: int = 0) -> Iterator[Row]:
    """Under a separator that may be the wrong one, so no fault is raised."""
    reader = csv.reader(_lines(text, skip), delimiter=separator, skipinitialspace=True)
    yield skip, []
    with suppress(csv.Error):
        yield from ((skip + reader.line_num, cells) for cells in islice(reader, _TOP))


def _lines(text: str, skip: int) -> Iterator[str]:
    return islice((line[0] for line in _LINE.finditer(text.removeprefix("\ufeff"))), skip, None)


def find_header(readings: Iterable[Iterable[Row]], is_wanted: IsWanted) -> tuple[int, int] | None:
    """Which reading has the header, and how many lines stand above it.

    It is the first row to name the most wanted columns. A title may be such a name too, so a row of
    several cells goes before a row of one.
    """
    ranked = []
    for number, rows in enumerate(readings):
        above = 0
        for line, cells in islice(rows, _TOP + 1):
            names = [str(cell) for cell in cells if not is_blank(cell)]
            if wanted := sum(map(is_wanted, set(names))):
                ranked.append((-wanted, len(names) == 1, above, -len(names), number))
            above = line
    return (min(ranked)[4], min(ranked)[2]) if ranked else None


def filled(rows: Iterable[Row]) -> list[Row]:
    return [(line, cells) for line, cells in rows if not all(map(is_blank, cells))]


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()
