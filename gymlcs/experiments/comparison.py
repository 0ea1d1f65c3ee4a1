"""Runs an experiment: agents × environments × seeds."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console, RenderableType
from rich.text import Text

from gymlcs.experiments import latex, tables
from gymlcs.experiments.cluster import run_on_cluster
from gymlcs.experiments.execution import Record, RunOutput
from gymlcs.experiments.folder import DRAWINGS, Folder
from gymlcs.experiments.plan import Key, Plan, Run, make_plan
from gymlcs.experiments.recipe import RecipeError, parse_recipe
from gymlcs.experiments.results import TaskResult, group
from gymlcs.experiments.workers import run_locally
from gymlcs.training.processes import Crew
from gymlcs.training.progress import progress_bar

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison:
    """The results of an experiment. It prints as tables, and a notebook also shows its curves.

    Each attribute is a list of dicts, which `pandas.DataFrame` takes. All have the labels `env` and
    `agent`. Where they have a `preset`, it is None for an agent without a published form.

    Attributes:
        records: One for each evaluation, with its `preset`, `seed`, `steps`, `episodes`, `measure`,
            `score`, `mean_return`, `mean_length`, `capped`, `also_MEASURE`, the share of episodes
            `at_step_limit`, the population's figures, the `method`, `train_seconds` and
            `evaluation_seconds`.
        summary: One for each environment and agent, with its `preset`, `measure`, `seeds`, the
            interquartile mean as `score`, its interval from `low` to `high`, `median`, `optimum`,
            `random`, `target`, `reached`, `steps_to_target`, `probability_of_improvement`,
            `verdict`, `rules` and `train_seconds`.
        failures: One for each run that failed, with its `seed` and `error`.
    """

    def __init__(
        self, plan: Plan, finished: dict[Key, list[Record]], failed: list[RunOutput]
    ) -> None:
        self._results, self._agents = group(plan, finished), plan.agents
        records = [
            {"env": result.task.label, "agent": series.agent, "preset": series.preset} | record
            for result in self._results
            for series in result.series
            for run in series.runs
            for record in run
        ]
        columns = dict.fromkeys(name for record in records for name in record)
        order = sorted(columns, key=lambda name: name.endswith("_seconds"))
        self.records: list[Record] = [
            {name: record.get(name) for name in order} for record in records
        ]
        self.summary = [row for result in self._results for row in result.summary]
        self.failures = [
            dict(zip(("env", "agent", "seed"), it.key, strict=True), error=it.error)
            for it in sorted(failed, key=lambda outcome: outcome.key)
        ]
        self._notes = tables.notes(self._results)
        if missing := len(plan.runs) - len(finished) - len(failed):
            self._notes.append(f"{missing:,} of the {len(plan.runs):,} runs are still to do.")
        self._notes += [
            "Failed: {agent} on {env}, seed {seed}: {error}".format(**failure)
            for failure in self.failures
        ]

    def plot(self) -> "Figure":
        """The learning curves, as a Matplotlib figure with a panel for each environment.

        A line is the interquartile mean over the seeds, and a band its 95% interval. Keep the
        figure with `savefig`, or first change it through its `axes` and `legends`.
        """
        from gymlcs.experiments.curves import learning_curves

        return learning_curves(self._finished(), self._agents)

    def to_latex(self) -> str:
        """The final scores on all environments, with their intervals, as one LaTeX table.

        Its caption gives the method, and says which preset ran. It needs the package booktabs.
        """
        return latex.table(self._finished())

    def _finished(self) -> list[TaskResult]:
        if not self._results:
            raise ValueError("no run has finished, so there is nothing to show: see `failures`")
        return self._results

    def _repr_html_(self) -> str:
        from gymlcs.experiments.report import for_a_notebook

        return for_a_notebook(self._results, self._agents, self._notes)

    def __rich_console__(self, console: Console, options: object) -> Iterator[RenderableType]:
        for result in self._results:
            yield Text(result.task.label, style="bold")
            yield Text(tables.caption(result))
            yield tables.terminal_table(tables.summary_rows(result))
            yield Text()
        yield from map(Text, self._notes)

    def __repr__(self) -> str:
        console = Console(width=200, color_system=None, force_jupyter=False)
        with console.capture() as captured:
            console.print(self)
        return "\n".join(line.rstrip() for line in captured.get().splitlines())

    def _write(self, plan: Plan, folder: Folder, report: bool) -> None:
        folder.publish("results.csv", tables.csv_text(self.records))
        folder.publish("results.md", tables.markdown(self._results))
        if report:
            from gymlcs.experiments.report import write_report  # Matplotlib is slow to load

            write_report(plan, self._results, self._notes, folder)
        else:
            for stale in DRAWINGS:
                folder.withdraw(stale)


def compare(
    agents: Iterable[Any] | Mapping[str, Any],
    envs: Iterable[Any] | Mapping[str, Any],
    *,
    steps: int | None = None,
    seeds: int | Iterable[int] = 5,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Comparison:
    """Train every agent on every environment with every seed, and compare them.

    On each environment all agents get the same budget, seeds and evaluation episodes. A run's seed
    also seeds `random` and `np.random`.

    Args:
        agents: Names such as "xcs" or, for the published system, "classic-xcs"; classes; or
            factories called as `factory(observation_space, action_space, seed=seed)`. A
            Stable-Baselines3 algorithm's class trains on the same budget, and a trained model or a
            function of the observation plays without learning. Give a mapping to choose the
            labels. Its values may also be dicts in the form of a recipe's tables.
        envs: Gymnasium ids, or factories that make a new environment in each call; or a mapping.
        steps: The training budget of each run.
        seeds: A list, or n for 0 to n - 1. Intervals and verdicts need five.
        out: A folder for the runs, the figures and the report. A repeated call does only what is
            missing there.
        jobs: The number of processes, by default one for each core.
        scheduler: The address of a Dask scheduler to use instead.
        progress: Whether to draw a bar, by default only on a terminal.
        options: A recipe's other top-level keys, such as `baseline` or `evaluations`.

    Returns:
        A `Comparison`, which prints as tables and has `plot()` and `to_latex()`.
    """
    recipe = parse_recipe(
        {
            "agents": _entries(agents, "agent"),
            "envs": _entries(envs, "id"),
            "steps": steps,
            "seeds": list(seeds) if isinstance(seeds, Iterator) else seeds,
            **options,
        }
    )
    plan = make_plan(recipe)
    return carry_out(plan, plan.runs, out=out, jobs=jobs, scheduler=scheduler, progress=progress)


def carry_out(
    plan: Plan,
    runs: list[Run],
    *,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
    report: bool = True,
    crew: Crew | None = None,
) -> Comparison:
    """Do those of `runs` that `out` lacks, and report on all of the plan that is finished.

    Calls with one `crew` share their worker processes.
    """
    if jobs == 0:
        raise ValueError("jobs must not be 0: give the number of processes")
    if out is None:
        return _carried_out(plan, runs, None, jobs, scheduler, progress, report, crew)
    with closing(Folder(Path(out), plan)) as folder:
        return _carried_out(plan, runs, folder, jobs, scheduler, progress, report, crew)


def _carried_out(
    plan: Plan,
    runs: list[Run],
    folder: Folder | None,
    jobs: int | None,
    scheduler: str | None,
    progress: bool | None,
    report: bool,
    crew: Crew | None,
) -> Comparison:
    stored = {run.key: folder.records(run.key) for run in plan.runs} if folder else {}
    finished = {key: records for key, records in stored.items() if records}
    missing = [run for run in runs if run.key not in finished]
    failed: list[RunOutput] = []

    if scheduler and missing:
        outcomes = run_on_cluster(missing, folder is not None, scheduler)
    else:
        outcomes = run_locally(missing, folder is not None, jobs, crew or Crew(), _variables(plan))
    with progress_bar("runs", len(runs), progress) as show, closing(outcomes):
        show(len(runs) - len(missing))
        for done, outcome in enumerate(outcomes, start=len(runs) - len(missing) + 1):
            if folder:
                folder.store(outcome)
            if outcome.error:
                failed.append(outcome)
            else:
                finished[outcome.key] = outcome.records
            show(done)

    comparison = Comparison(plan, finished, failed)
    if folder and finished:
        comparison._write(plan, folder, report)
    return comparison


def _variables(plan: Plan) -> set[tuple[str, str]]:
    """Those of a module whose file has since been edited are left to the workers' own import."""
    current = (origin for origin in plan.origins.values() if not any(origin.unloaded_edits()))
    return {place for origin in current for place in origin.fingerprint.variables}


def _entries(given: Any, key: str) -> dict[str, Any]:
    """Agents or environments, in any of the accepted forms, as a recipe's tables."""
    if not isinstance(given, Mapping):
        sources = (
            list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        )
        given = {}
        for source in sources:
            label = _label(source)
            if label in given:
                raise RecipeError(f"{label} is given twice: label each, as in {{'label': ...}}")
            given[label] = source
    return {
        label: source if isinstance(source, Mapping) else {key: source}
        for label, source in given.items()
    }


def _label(source: Any) -> str:
    if isinstance(source, str):
        return source
    return getattr(getattr(source, "func", source), "__name__", type(source).__name__)
