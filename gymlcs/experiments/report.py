"""The report: one HTML file that needs nothing else to open."""

import base64
import warnings
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import jinja2
from matplotlib.figure import Figure

import gymlcs
from gymlcs.analysis.pictures import policy_map
from gymlcs.envs.maze import Maze
from gymlcs.experiments import curves, tables
from gymlcs.experiments.execution import also_column
from gymlcs.experiments.folder import Folder
from gymlcs.experiments.plan import Plan
from gymlcs.experiments.results import Series, TaskResult
from gymlcs.experiments.top_rules import top_rules
from gymlcs.training.factories import built

TOP_RULES = 5


@dataclass(frozen=True)
class _Portrait:
    """What one agent learned, shown by its median seed."""

    agent: str
    seed: int
    method: str | None
    settings: dict[str, Any]
    rules: list[str]
    policy_map: str | None


def write_report(plan: Plan, results: list[TaskResult], notes: list[str], folder: Folder) -> None:
    """Write `report.html`, and its curves on their own as `curves.png` and `trials.png`."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("gymlcs.experiments", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables still show the label
        folder.publish(
            "curves.png", curves.encoded(curves.learning_curves(results, plan.agents), "png")
        )
        if tried := [result for result in results if result.has("exploit_return")]:
            folder.publish(
                "trials.png", curves.encoded(curves.trial_curves(tried, plan.agents), "png")
            )
        sections = [_section(plan, result, folder) for result in results]
    page = templates.get_template("report.html.jinja").render(
        title=plan.title, sections=sections, notes=notes, versions=folder.versions
    )
    folder.publish("report.html", page)


def _section(plan: Plan, result: TaskResult, folder: Folder) -> dict[str, Any]:
    pictures = {"Learning curves": _embedded(curves.score_curve(result, plan.agents), "svg")}
    columns = {also_column(measure.name): measure.heading for measure in result.task.also}
    if not result.has("exploit_return"):
        columns = {"rules": "rules"} | columns
    for column, heading in columns.items():
        if result.has(column):
            figure = curves.column_curve(result, plan.agents, column, heading)
            title = "Population sizes" if column == "rules" else heading.capitalize()
            pictures[title] = _embedded(figure, "svg")
    trials = result.has("exploit_return") and curves.trial_curves([result], plan.agents)
    return {
        "label": result.task.label,
        "caption": tables.caption(result),
        "rows": tables.summary_rows(result),
        "pictures": pictures,
        "trials": trials and _embedded(trials, "svg"),
        "portraits": [_portrait(plan, series, folder) for series in result.series],
    }


def _portrait(plan: Plan, series: Series, folder: Folder) -> _Portrait:
    task, seed = series.task, series.typical_seed
    described = plan.identity["envs"][task.label]["agents"][series.agent]
    settings = described["settings"] if described else {}
    method = next(record.get("method") for record in series.finals if record["seed"] == seed)
    file = folder.agent_file((task.label, series.agent, seed))
    if not file.exists():
        return _Portrait(series.agent, seed, method, settings, [], None)
    agent = gymlcs.load(file)
    with closing(built(task.make_evaluation_env, seed)) as env:
        rules = top_rules(agent, env, TOP_RULES)
        # Behind a wrapper that changes them, the agent does not know the maze's own observations.
        drawable = isinstance(env.unwrapped, Maze) and (
            agent.observation_space == env.unwrapped.observation_space
            and agent.action_space == env.unwrapped.action_space
        )
        picture = _embedded(policy_map(agent, env), "png") if drawable else None
    return _Portrait(series.agent, seed, agent.method, agent.settings_in_use(), rules, picture)


def _embedded(figure: Figure, form: str) -> str:
    kind = {"svg": "svg+xml", "png": "png"}[form]
    return f"data:image/{kind};base64,{base64.b64encode(curves.encoded(figure, form)).decode()}"
