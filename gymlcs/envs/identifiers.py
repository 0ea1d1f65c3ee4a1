"""Finds the columns that cannot be measurements, and only tell rows apart: ids and dates.

A rule on one is right about the rows that it has seen, and says nothing of any other.
"""

import math
import re
from typing import Any

import numpy as np

from gymlcs.envs.cells import COMMA_NUMBER, number

MANY = 20
"""Fewer different values can be learned from, whatever they are."""
AMOUNT = re.compile(r"[-+−–(<>≤≥~$€£¥ ]*\d[\d.,'’ ]*([-)%$€£¥]| [^\W\d_]{1,4})?")
"""A number as people write it, with its unit or its currency."""
_MOSTLY = 0.9

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = rf"""\d{{4}}[-/.]\ ?\d\d?[-/.]\ ?\d\d? | \d\d?[-/.]\ ?\d\d?[-/.]\ ?\d{{4}}
    | \d\d?/\d\d?/\d\d | \d\d[-.]\d\d[-.]\d\d
    | \d\d?(st|nd|rd|th|\.)?[-/\ ]?{_MONTH}[-/,\ ]*\d{{2,4}}
    | {_MONTH}\ \d\d?(st|nd|rd|th)?,?\ \d{{4}}"""
_DATE = re.compile(rf"([a-z]+,?\ )?({_DAY})([T,\ ]+\d\d?:\d\d.*)?", re.IGNORECASE | re.VERBOSE)
_DATE_AS_A_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_NAME_OF_AN_ID = re.compile(r"(?i:(^|[\W_])id$)|[a-z]I[dD]$")
_NAME_OF_A_ROW_NUMBER = re.compile(r"index|row|unnamed: \d+", re.IGNORECASE)


def reason_to_leave_out(name: str | None, values: list[Any], cells: int) -> str | None:
    """For a column that is not all numbers, with these distinct `values` in so many `cells`.

    A model keeps the reason, which therefore quotes no cell.
    """
    words = [value for value in values if isinstance(value, str) and math.isinf(number(value))]
    if _most(_DATE, words) and 2 * len(words) > len(values):
        return "looks like a date"
    amounts = _most(AMOUNT, words)
    if any(map(COMMA_NUMBER.fullmatch, words)) or (amounts and len(words) < len(values)):
        return None  # they are meant as numbers, and are refused as such
    if len(words) >= MANY and 2 * len(values) > cells:
        return "has numbers written as text" if amounts else "looks like an id or free text"
    return "looks like an id" if _is_named_id(name, len(values), cells) else None


def reason_to_leave_out_numbers(name: str | None, values: np.ndarray, cells: int) -> str | None:
    """Likewise for whole numbers. Years and ranks never repeat either, so only a name tells."""
    if name is None or len(values) <= 2:
        return None
    if all(_DATE_AS_A_NUMBER.fullmatch(f"{value:.0f}") for value in values):
        return "looks like a date"
    numbers_rows = _NAME_OF_A_ROW_NUMBER.fullmatch(name) and len(values) == cells
    return "looks like an id" if numbers_rows or _is_named_id(name, len(values), cells) else None


def _is_named_id(name: str | None, values: int, cells: int) -> bool:
    """One customer may have several rows, but a `shop_id` of a few values is a category."""
    return bool(name and _NAME_OF_AN_ID.search(name)) and values > max(2, min(cells / 2, 5 * MANY))


def _most(pattern: re.Pattern[str], words: list[str]) -> bool:
    sample = words[:: len(words) // 200 + 1]
    return sum(bool(pattern.fullmatch(word)) for word in sample) >= _MOSTLY * len(sample) > 0
