"""What one cell of a table means.

An exported model holds a copy of this file, so that it reads cells as `predict` does. That copy has
no imports, and so only annotations may use one.
"""

from collections.abc import Collection, Mapping
from typing import Any

GAPS = ("", "nan", "<NA>", "NaT")  # as NumPy and pandas write their missing values
NO_VALUE = "(no value)"  # the second category of a column that is either ticked or empty


def tidy_name(name: Any) -> str:
    """Without stray white space, or the byte-order mark that begins a file."""
    return " ".join(str(name).lstrip("\ufeff").split())


def cell_value(cell: Any) -> Any:
    """In one spelling (2 for 2.0, text without stray white space), or None if it is missing."""
    if hasattr(cell, "dtype") and hasattr(cell, "tolist"):
        if getattr(cell.dtype, "kind", "") in ("m", "M"):  # nanoseconds would become an integer
            cell = cell.astype(cell.dtype.char + "8[us]")
        cell = cell.tolist()
    if hasattr(cell, "total_seconds"):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return None if cell != cell else int(cell) if cell.is_integer() else cell
    if cell is None or isinstance(cell, int):
        return cell
    text = " ".join((cell.decode() if isinstance(cell, bytes) else str(cell)).split())
    return None if text in GAPS else text


def cell_number(cell: Any) -> float:
    """NaN if it is missing, and infinite if it is no number. Python alone reads 18_24 as one."""
    value = cell if isinstance(cell, float) else cell_value(cell)
    if isinstance(value, str):
        value = (
            "inf" if "_" in value else value.replace("−", "-").replace("－", "-").replace("．", ".")
        )
    try:
        return float("nan" if value is None else value)
    except (ValueError, OverflowError):
        return float("inf")


def without_zeros(text: str) -> str:
    """2 for 2.0."""
    whole, _, zeros = text.partition(".")
    return whole if whole.removeprefix("-").isdecimal() and set(zeros) == {"0"} else text


def respelled(word: str) -> str:
    """Programs write one value as True, TRUE or 1, and another as 2 or 2.0."""
    return {"true": "1", "false": "0"}.get(word.lower(), without_zeros(word))


def is_marker(cell: Any, markers: Collection[str | float]) -> bool:
    """Whether it stands for a gap, as ? or -999 may. `markers` has numbers as floats too."""
    text = str(cell_value(cell))
    as_typed = str(cell)  # the value of a float32 has further digits
    return text in markers or as_typed in markers or cell_number(text) in markers


def cell_code(cell: Any, codes: Mapping[str, int], tick: float | None) -> int | None:
    """Its place among a column's categories. `tick` is the number of a column that has only one."""
    value = cell_value(cell)
    if tick is not None and cell_number(value) == tick:
        return 0
    word = NO_VALUE if value is None else str(value)
    return codes.get(word, codes.get(respelled(word)))
