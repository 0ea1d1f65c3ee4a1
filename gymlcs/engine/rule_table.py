"""Rows of rules for a terminal, a notebook and a spreadsheet. Users' names stay text in each."""

import csv
import html
import io
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from gymlcs.model.condition import Condition
from gymlcs.model.phrases import exact

Rows = Sequence[Mapping[str, Any]]
_WORDS = {"condition": "IF", "action": "THEN"}


def short(value: float) -> str:
    """A number to three digits, and with no exponent in the usual range."""
    if isinstance(value, int) or 999.5 <= abs(value) < 1e9:
        return f"{value:.0f}"
    return f"{round(value, 6) + 0.0:.3g}"


def told_apart(values: Sequence[float]) -> list[str]:
    """Each to three digits, or to as many as it takes for different ones to look different."""
    shown, different = list(map(short, values)), len(set(map(exact, values)))
    for digits in range(3, 18):
        if len(set(shown)) == different:
            break
        shown = [f"{value + 0.0:.{digits}g}" for value in values]
    return shown


def formula(intercept: float, slopes: Mapping[str, float]) -> str:
    """Such as `12 - 0.5 × speed`. It is not rounded, since large terms may nearly cancel."""
    terms = (f" {'-' if s < 0 else '+'} {exact(abs(s))} × {name}" for name, s in slopes.items())
    return exact(intercept) + "".join(terms) if slopes else short(intercept)


def printable(text: str) -> str:
    """Text on one line, with control characters spelled out so that no terminal obeys them."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe.

    So does such text that has one already, so that a reader may always take one off.
    """
    return re.sub(r"^(?='*(\s*[-=+@]|[\t\r]))", "'", text)


def numeric_columns(rows: Rows) -> list[str]:
    """The keys of the estimates, which are the same in every row."""
    first = rows[0] if rows else {}
    return [k for k, value in first.items() if k not in _WORDS and isinstance(value, int | float)]


def as_csv(rows: Rows) -> str:
    """Every key of every row, with exact numbers."""
    text = io.StringIO()
    # Quoted, a name stays in one cell even where a spreadsheet splits at semicolons.
    columns = dict.fromkeys(key for row in (_WORDS, *rows) for key in row)
    writer = csv.DictWriter(text, list(columns), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, Condition):
        return inert(value.in_exact_words())
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return inert(value) if isinstance(value, str) else value


def _for_the_eye(rows: Rows) -> tuple[list[str], list[str], list[list[str]]]:
    """A table's headings over words and over numbers, and its cells.

    A linear rule's `prediction` is only its intercept, so the whole payoff stands in its place.
    """
    linear = any(row.get("slopes") for row in rows)
    numeric = [key for key in numeric_columns(rows) if not (linear and key == "prediction")]
    lines = []
    for row in rows:
        words = [row[key] for key in _WORDS]
        if linear:
            words.append(formula(row["prediction"], row.get("slopes", {})))
        lines.append([*map(printable, words), *(short(row[key]) for key in numeric)])
    return [*_WORDS.values(), *["PAYOFF"] * linear], numeric, lines


def as_rich(rows: Rows, preamble: Sequence[str]) -> Any:
    """A table for a terminal, with a rule's words in one cell."""
    from rich import box
    from rich.console import Group
    from rich.table import Table
    from rich.text import Text

    keywords, numeric, lines = _for_the_eye(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("rule", overflow="fold")
    for heading in numeric:  # narrow, to leave the words room in 80 columns
        narrow = heading.replace("numerosity", "copies").replace("_", "\n")
        table.add_column(narrow, justify="right", no_wrap=True)
    for line in lines:
        clauses = zip(keywords, line, strict=False)
        words = (Text.assemble((keyword, "bold"), " ", text) for keyword, text in clauses)
        table.add_row(Text("\n").join(words), *line[len(keywords) :])
    return Group(*map(Text, preamble), table)


def as_html(rows: Rows, total: int, preamble: Sequence[str]) -> str:
    """A table for a notebook, of the first of `total` rules."""
    keywords, numeric, lines = _for_the_eye(rows)
    sides = ["left"] * len(keywords) + ["right"] * len(numeric)
    count = f"{total:,} rule{'s' * (total != 1)}"
    caption = count if total == len(rows) else f"The first {len(rows):,} of {count}"
    caption = "<br>".join([*map(html.escape, preamble), caption])
    head = _html_row("th", keywords + numeric, sides)
    body = "".join(_html_row("td", line, sides) for line in lines)
    return (
        f'<table class="tex2jax_ignore mathjax_ignore">\n<caption>{caption}</caption>\n'
        f"<thead>\n{head}</thead>\n<tbody>\n{body}</tbody>\n</table>\n"
    )


def _html_row(tag: str, cells: list[str], sides: list[str]) -> str:
    parts = (
        f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
        for side, cell in zip(sides, cells, strict=True)
    )
    return f"<tr>{''.join(parts)}</tr>\n"
