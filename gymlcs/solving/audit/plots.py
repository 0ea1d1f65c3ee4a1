"""An episode as a picture: the values that a list read, its actions and the deciding rule."""

import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gymlcs.analysis.pictures import COLOURS, Picture
from gymlcs.engine.rule_table import printable
from gymlcs.model.language import Language
from gymlcs.solving.audit.conduct import Timeline

MOST_VALUES, MOST_OUTPUTS, MOST_UNITS = 7, 4, len(COLOURS)
_MOST_TICKS, _MOST_DOTS, _LONGEST_NAME = 8, 60, 60
_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def plotted(trace: Timeline, names: Sequence[str], language: Language) -> bytes:
    """A PNG, with a line for each unit."""
    inputs, actions, deciding = (array[:MOST_UNITS] for array in trace)
    panels = [
        (name, inputs[..., language.positions[name]], language[name].low, language[name].words)
        for name in names[:MOST_VALUES]
    ]
    parts = list(language.actions.parts.values())[:MOST_OUTPUTS]
    panels += [
        (f"output: {it.name}", actions[..., at], it.low, it.words) for at, it in enumerate(parts)
    ]
    panels += [("action", actions[..., 0], 0, tuple(language.actions.names))] * (not parts)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables still show the name
        heights = [*[1.0] * len(panels), min(0.6 + 0.12 * deciding.shape[2], 2.4)]
        picture = Picture(figsize=(9, 0.4 + 1.05 * sum(heights)), layout="constrained")
        *upper, last = picture.subplots(len(heights), sharex=True, height_ratios=heights)
        for axes, panel in zip(upper, panels, strict=True):
            _draw(axes, *panel)
        _draw_rules(last, deciding)
        if len(inputs) > 1:
            labels = [f"unit {number}" for number in range(len(inputs))]
            picture.legend(
                upper[0].lines, labels, loc="outside upper right", ncols=len(labels), frameon=False
            )
        return picture.encoded("png")


def _short(name: str, most: int = _LONGEST_NAME) -> str:
    return printable(name if len(name) <= most else f"{name[: most - 1]}…")


def _draw(axes: Axes, name: str, lines: np.ndarray, low: float, words: Sequence[str]) -> None:
    marker = "." if lines.shape[1] <= _MOST_DOTS else ""
    for line, colour in zip(lines, COLOURS, strict=False):
        axes.plot(
            line,
            color=colour,
            linewidth=1,
            marker=marker,
            drawstyle="steps-mid" if words else "default",
        )
    axes.set_title(_short(name), loc="left", fontsize=9)
    met = np.unique(lines[~np.isnan(lines)])
    if words and len(met) <= _MOST_TICKS:
        axes.set_yticks(met, [_short(words[int(it - low)], _LONGEST_NAME // 3) for it in met])


def _draw_rules(axes: Axes, deciding: np.ndarray) -> None:
    """Several lists decide at once, so there is a mark for each rule that does."""
    for unit, (flags, colour) in enumerate(zip(deciding, COLOURS, strict=False)):
        steps, rules = np.nonzero(flags)
        offset = 0.5 * ((unit + 0.5) / len(deciding) - 0.5)
        axes.plot(steps, rules + 1 + offset, "s", color=colour, markersize=2)
    axes.set_title("deciding rule", loc="left", fontsize=9)
    axes.set(xlabel="step", ylim=(deciding.shape[2] + 0.5, 0.5))
    axes.grid(axis="y", color="#e3e7eb")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(15, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
