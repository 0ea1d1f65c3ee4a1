"""A table's file as a data frame, and CSV from rows. No guess is made that changes a value."""

import csv
import difflib
import io
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from gymlcs.encoding import csv_reader
from gymlcs.encoding.csv_reader import IsWanted, Row, is_blank
from gymlcs.engine.rule_table import inert
from gymlcs.tables import cells
from gymlcs.tables.table import listed, repeated

LARGEST_FILE = 2**28

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_NUMBER_WITH = {
    point: re.compile(
        rf"(?=.*\d)[-+]?([1-9]\d{{0,2}}([{group} '’]\d{{3}})+|\d*)([{point}]\d+)?([eE][-+]?\d+)?"
    )
    for point, group in (".,", ",.")
}


@dataclass(frozen=True)
class Dialect:
    separator: str | None
    decimal: str | None
    encoding: str
    skip_rows: int


def read(file: Path, dialect: Dialect, wanted: Collection[str]) -> Any:
    """The rows under the header, which is the first row to name the most of the `wanted` columns.

    A cell is text, unless the file says that it is a number. A column that the file declares to
    have categories is named in the frame's `attrs["categorical"]`.
    """
    try:
        import pandas as pd
    except ModuleNotFoundError:
        raise ValueError("reading a table needs pandas: pip install 'gymlcs[sklearn]'") from None
    if file.is_file() and not file.stat().st_size:
        raise ValueError(f"{file} is empty")
    if file.stat().st_size > LARGEST_FILE:
        raise ValueError(f"{file} exceeds the limit of {LARGEST_FILE >> 20} MiB")
    nominal: list[str] = []
    if file.suffix.lower() == ".arff":
        rows, nominal = _arff_rows(file, dialect, wanted)
    elif file.suffix.lower() in (".xlsx", ".xlsm"):
        rows = _workbook_rows(file, dialect, wanted)
    else:
        rows = _csv_rows(file, dialect, wanted)
    (_, header), *body = rows
    if not body:
        raise ValueError(f"{file} has no rows under its header")
    padded = (row + [""] * (len(header) - len(row)) for _, row in body)
    columns = zip(header, *padded, strict=False)  # any further cells are empty
    written_in = [column for column in columns if not all(map(is_blank, column))]
    names = [cells.tidied(it[0]) or f"Unnamed: {at}" for at, it in enumerate(written_in)]
    if twice := repeated(names):
        raise ValueError(f"{file} has more than one column {twice[0]!r}")
    table = pd.DataFrame({n: it[1:] for n, it in zip(names, written_in, strict=True)}, dtype=object)
    table.attrs["categorical"] = nominal
    return table


def _naming(wanted: Collection[str]) -> IsWanted:
    names = set(wanted)
    return lambda cell: cells.tidied(cell) in names


def _text(file: Path, dialect: Dialect) -> str:
    try:
        return file.read_bytes().decode(dialect.encoding)
    except UnicodeError:
        raise ValueError(
            f"{file} is not text in {dialect.encoding.removesuffix('-sig')}: save it as .xlsx, or "
            "as CSV in UTF-8, or give --encoding, such as cp1252 or utf-16"
        ) from None
    except LookupError:
        raise ValueError(f"--encoding {dialect.encoding} is unknown: try cp1252") from None


def _csv_rows(file: Path, dialect: Dialect, wanted: Collection[str]) -> list[Row]:
    separator = "\t" if dialect.separator == r"\t" else dialect.separator
    if separator is not None and len(separator) != 1:
        raise ValueError(f"--separator must be one character, not {separator!r}")
    # A header of one column shows no separator, and the first is taken.
    signs = separator or (";\t|," if dialect.decimal == "," else csv_reader.SEPARATORS)
    text = _text(file, dialect)
    try:
        rows = csv_reader.read_csv(text, _naming(wanted), signs, dialect.skip_rows)
    except ValueError as error:
        raise ValueError(f"{file} is not a table ({error}): mend its quotes") from None
    if rows is None:
        readings = [csv_reader.top_rows(text, sign, dialect.skip_rows) for sign in signs]
        raise _no_header(file, readings, wanted, ": if that is several columns, give --separator")
    _check_widths(file, rows, is_ended=text.endswith(("\n", "\r")))
    return rows


def _check_widths(file: Path, rows: list[Row], is_ended: bool) -> None:
    """Some programs write no empty cells at the end of a row, but they do end the last line."""
    header = rows[0][1]
    for line, row in rows:
        if not all(map(is_blank, row[len(header) :])):
            raise ValueError(
                f"{file} has {len(row)} cells in line {line:,}, and {len(header)} in its header: "
                "quote a cell that holds the separator"
            )
    named = max(at for at, name in enumerate(header, 1) if not is_blank(name))
    short = [line for line, row in rows if len(row) < named]
    if short == [rows[-1][0]] and not is_ended:
        raise ValueError(
            f"{file} ends in the middle of line {short[0]:,}, which has {len(rows[-1][1])} of "
            f"{named} cells: complete that line, or delete it"
        )
    if short:
        more = f" and {len(short) - 1:,} more" * (len(short) > 1)
        problem = f"too few cells in line {short[0]:,}{more}"
        warnings.warn(f"{problem}: the last ones count as missing", stacklevel=1)


def _workbook_rows(file: Path, dialect: Dialect, wanted: Collection[str]) -> list[Row]:
    """Of the first sheet that has the header."""
    import pandas as pd

    with _library("openpyxl", file, "a workbook"):
        book = pd.read_excel(
            file, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    skip, is_wanted = dialect.skip_rows, _naming(wanted)
    sheets: dict[str, list[Row]] = {
        name: [(0, []), *enumerate(sheet.map(_typed).to_numpy(object).tolist()[skip:], 1)]
        for name, sheet in book.items()
    }
    names = [name for name, rows in sheets.items() if csv_reader.find_header([rows], is_wanted)]
    if not (found := csv_reader.find_header([sheets[name] for name in names], is_wanted)):
        raise _no_header(file, sheets.values(), wanted)
    if len(names) > 1:
        warnings.warn(f"read only the sheet {names[found[0]]!r}, of {listed(names)}", stacklevel=1)
    return csv_reader.filled(sheets[names[found[0]]][found[1] + 1 :])


def _arff_rows(
    file: Path, dialect: Dialect, wanted: Collection[str]
) -> tuple[list[Row], list[str]]:
    """With the names of the nominal attributes. SciPy's reader fails on ordinary quoted values."""
    text = _text(file, dialect)
    with _library("liac-arff", file, "ARFF"):
        import arff

        found = arff.loads(text)
    kinds = {cells.tidied(name): kind for name, kind in found["attributes"]}
    rows = [
        [name for name, _ in found["attributes"]],
        *([*map(_typed, row)] for row in found["data"]),
    ]
    if not kinds.keys() & {*wanted}:
        raise _no_header(file, [[(0, rows[0])]], wanted)
    return [*enumerate(rows)], [name for name, kind in kinds.items() if isinstance(kind, list)]


@contextmanager
def _library(name: str, file: Path, form: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise ValueError(f"reading {form} needs {name}: pip install 'gymlcs[sklearn]'") from None
    except Exception as error:  # whatever else a file provokes, the cause is the file
        cause = str(error).rstrip(".")
        raise ValueError(f"{file} cannot be read as {form} ({cause}): save it as CSV") from None


def _typed(cell: Any) -> Any:
    """A number stays one, since no decimal sign applies to it. All else is text, as in CSV."""
    if isinstance(cell, str):
        return cell
    value = cells.category(cell)
    return "" if value is None else str(value) if isinstance(value, bool) else value


def _no_header(
    file: Path, readings: Iterable[Iterable[Row]], wanted: Collection[str], advice: str = ""
) -> ValueError:
    """The widest of the first rows is likely the header."""
    rows = [row for reading in readings for _, row in islice(reading, 10)]
    named = ([cells.tidied(cell) for cell in row if not is_blank(cell)] for row in rows)
    if not (names := max(named, key=len, default=[])):
        return ValueError(f"{file} has no rows")
    fault = f"{file} has no column {listed([*wanted], 3)}"
    if len(names) == 1:
        return ValueError(f"{fault}. Its header seems to be {names[0]!r}{advice}")
    by_folding = {name.casefold(): name for name in names}
    for name in wanted:
        if near := difflib.get_close_matches(name.casefold(), by_folding, 1, 0.8):
            return ValueError(f"{fault}; the nearest is {by_folding[near[0]]!r}")
    return ValueError(f"{fault}. Its header seems to be {listed(names)}")


def among(rows: Any, names: list[str] | None) -> list[str]:
    """The columns that an option names."""
    names = [*map(cells.tidied, names or [])]
    if unknown := [name for name in names if name not in rows]:
        raise ValueError(f"there is no column {unknown[0]!r} among {listed(list(rows), 30)}")
    return names


def with_plain_numbers(rows: Any, point: str | None, names: Iterable[str], gaps: list[str]) -> Any:
    """In these columns, numbers lose their thousands' separators and get a decimal point."""
    if point is None:
        _refuse_doubtful_points(rows, names)
        return rows

    def plain(cell: Any, row: int, name: str) -> Any:
        if not isinstance(cell, str) or (text := cells.tidied(cell)) in gaps:
            return cell
        if _NUMBER_WITH[point].fullmatch(text):
            return re.sub(rf"[^-+\deE{point}]", "", text).replace(point, ".")
        if _PLAIN_NUMBER.fullmatch(text):
            raise ValueError(f"{_place(cell, row, name)}, which goes against --decimal {point}")
        return cell

    rows = rows.copy()
    for name in names:
        rows[name] = np.array([plain(it, row, name) for row, it in enumerate(rows[name])], object)
    return rows


def _refuse_doubtful_points(rows: Any, names: Iterable[str]) -> None:
    """1.250 may be over a thousand, unless some other number, such as 0.5, shows that it is not."""
    doubtful = None
    for name in names:
        for row, cell in enumerate(rows[name]):
            if isinstance(cell, str) and "." in cell and _PLAIN_NUMBER.fullmatch(cell.strip()):
                if not _THOUSANDS.fullmatch(cell.strip()):
                    return
                doubtful = doubtful or _place(cell, row, name)
    if doubtful:
        raise ValueError(
            f"{doubtful}: give --decimal . if that has three decimals, or --decimal , if its point "
            "marks thousands"
        )


@contextmanager
def in_terms_of_files(fitting: bool) -> Iterator[None]:
    """Reword the refusal of a cell, with the options that would mend it."""
    try:
        yield
    except cells.NotANumber as error:
        cause = f"{_place(error.value, error.row, error.column)}, which is not a plain number"
        if any(number.fullmatch(cells.tidied(error.value)) for number in _NUMBER_WITH.values()):
            advice = "give --decimal , if 1,5 is one and a half, or --decimal . if 1,500 is 1500"
        elif fitting:
            advice = "mend it, give it to --missing, or its column to --categorical or --ignore"
        else:
            advice = "mend it, or empty it"
        raise ValueError(f"{cause}: {advice}") from None


def _place(cell: str, row: int, name: str) -> str:
    return f"the column {name!r} has {cell!r} in row {row + 1:,} under the header"


def written(rows: Iterable[Iterable[Any]], dialect: Dialect) -> str:
    """No cell is one that a spreadsheet would run. A decimal comma brings semicolons."""
    text, commas = io.StringIO(), dialect.decimal == ","

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return str(value).replace(".", ",") if commas else value
        return value if _PLAIN_NUMBER.fullmatch(value.strip()) else inert(value)

    # Quoted, a text stays in one cell whichever separator a spreadsheet expects.
    writer = csv.writer(text, delimiter=";" if commas else ",", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(cell, row) for row in rows)
    return text.getvalue()
