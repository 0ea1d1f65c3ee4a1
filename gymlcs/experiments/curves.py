"""Learning curves: the interquartile mean over seeds, within its interval."""

import io
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gymlcs.analysis.pictures import COLOURS
from gymlcs.experiments.measures import OF_THE_FIELD
from gymlcs.experiments.results import TaskResult, interquartile_mean, interval

MARKERS = "osD^vP"
MOST_MARKERS = 20
PANEL = (4.8, 3.4)


def learning_curves(results: list[TaskResult], agents: list[str]) -> Figure:
    """A panel for each task."""
    columns = min(len(results), 2 if len(results) <= 4 else 4)
    rows = -(-len(results) // columns)
    figure = Figure(figsize=(PANEL[0] * columns, PANEL[1] * rows), layout="constrained")
    for place, result in enumerate(results, start=1):
        axes = figure.add_subplot(rows, columns, place)
        _draw_scores(axes, result, agents)
        axes.set_title(result.task.label, parse_math=False)
    return figure


def score_curve(result: TaskResult, agents: list[str]) -> Figure:
    """One task's scores over time."""
    figure = Figure(figsize=PANEL, layout="constrained")
    _draw_scores(figure.add_subplot(), result, agents)
    return figure


def column_curve(result: TaskResult, agents: list[str], column: str, heading: str) -> Figure:
    """One column of a task's records over time."""
    figure = Figure(figsize=PANEL, layout="constrained")
    _draw_column(figure.add_subplot(), result, agents, column, heading)
    return figure


def trial_curves(results: list[TaskResult], agents: list[str]) -> Figure:
    """The figure of the field's papers, with a row for each task, which must have exploit trials.

    Its panels are performance or steps, system error, population size and %[O], where recorded.
    """
    rows = [_trial_panels(result) for result in results]
    columns = max(map(len, rows))
    figure = Figure(figsize=(0.8 * PANEL[0] * columns, PANEL[1] * len(rows)), layout="constrained")
    for row, (result, panels) in enumerate(zip(results, rows, strict=True)):
        for place, (column, heading) in enumerate(panels.items(), start=row * columns + 1):
            axes = figure.add_subplot(len(rows), columns, place)
            _draw_column(axes, result, agents, column, heading)
            axes.set_title(result.task.label, parse_math=False)
            if column != "rules" and (legend := axes.get_legend()):
                legend.remove()
    return figure


def _trial_panels(result: TaskResult) -> dict[str, str]:
    in_steps = result.task.measure.name.endswith("steps")
    headings = {name: measure.heading for name, measure in OF_THE_FIELD.items()} | {
        "rules": "rules"
    }
    first = "exploit_steps" if in_steps else "exploit_return"
    columns = first, "system_error", "rules", "optimal_share"
    return {column: headings[column] for column in columns if result.has(column)}


def _draw_column(
    axes: Axes, result: TaskResult, agents: list[str], column: str, heading: str
) -> None:
    _draw(axes, result, agents, column)
    finals = [value for series in result.series for value in series.final(column)]
    if column == "exploit_steps" or (column == "rules" and max(finals) > 20 * min(finals) > 0):
        axes.set_yscale("log")
    elif axes.dataLim.ymin >= 0:
        axes.set_ylim(bottom=0)
    _label(axes, heading)


def encoded(figure: Figure, form: str) -> bytes:
    """The figure as a file in the format `form`."""
    file = io.BytesIO()
    figure.savefig(file, format=form, dpi=130)
    return file.getvalue()


def _draw_scores(axes: Axes, result: TaskResult, agents: list[str]) -> None:
    _draw(axes, result, agents, "score")
    references = ("optimum", result.task.optimum, "--"), ("random policy", result.random, ":")
    for label, value, style in references:
        if value is not None:
            axes.axhline(value, color="#555555", linestyle=style, linewidth=1, label=label)
    if result.task.measure.lower_is_better:
        # Path lengths start at many times the optimum and differ by a few per cent in the end.
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 3, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(ticker.NullFormatter())
    _label(axes, result.task.measure.heading)


def _draw(axes: Axes, result: TaskResult, agents: list[str], column: str) -> None:
    for series in result.series:
        if not series.final(column):
            continue
        steps = [record[result.task.unit] for record in series.runs[0]]
        values = np.array([[r.get(column) for r in run] for run in series.runs], dtype=float)
        known = np.isfinite(values).all(axis=0)
        if not known.any():
            continue
        x, values = np.array(steps)[known], values[:, known]
        index = agents.index(series.agent)
        colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
        middle = interquartile_mean(values)
        marks: dict[str, Any] = {
            "marker": marker,
            "markersize": 3.5,
            "markevery": -(-len(x) // MOST_MARKERS),
        }
        axes.plot(x, middle, color=colour, label=series.agent, **marks)
        if ends := interval(values):
            width = 0 if len(x) > 1 else 6  # a lone point's interval is a bar
            axes.fill_between(x, *ends, color=colour, alpha=0.2, linewidth=width)
    axes.set_xlim(0, result.task.budget * 1.03)
    axes.set_xlabel(f"training {result.task.unit}")


def _label(axes: Axes, heading: str) -> None:
    axes.set_ylabel(heading, parse_math=False)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    if lines := axes.get_lines():
        legend = axes.legend(lines, [str(line.get_label()) for line in lines], fontsize="small")
        for text in legend.get_texts():
            text.set_parse_math(False)
