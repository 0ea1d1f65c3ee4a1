"""The records of an experiment, grouped by environment and agent and summarised over seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median, median_high
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from gymlcs.experiments.execution import Record, random_score
from gymlcs.experiments.plan import Key, Plan, PlannedTask

# Statistics over seeds, after Agarwal et al., "Deep Reinforcement Learning at the Edge of the
# Statistical Precipice" (2021).


MIN_SEEDS = 5
SIGNIFICANCE = 0.05
RESAMPLES = 2_000
MAX_EXACT_RUNS = 100
PERMUTATIONS = 9_999
TOO_FEW = "too few seeds to tell"


def interquartile_mean(scores: ArrayLike, axis: int = 0) -> np.ndarray:
    """The mean of what is left without the best and the worst quarter, rounded down."""
    return stats.trim_mean(scores, 0.25, axis=axis)


def interval(scores: ArrayLike) -> tuple[np.ndarray, np.ndarray] | None:
    """The 95% percentile bootstrap interval of the interquartile mean along the first axis.

    None under `MIN_SEEDS`, where such an interval is far too narrow.
    """
    sample = np.asarray(scores, dtype=float)
    if len(sample) < MIN_SEEDS:
        return None
    return stats.bootstrap(
        (sample,),
        interquartile_mean,
        n_resamples=RESAMPLES,
        batch=max(1, 1_000_000 // sample.size),
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval


def improvement(scores: Sequence[float], baseline: Sequence[float]) -> tuple[float, str]:
    """The probability that a run scores above a baseline run, ties counting half, and a verdict
    by the two-sided Mann-Whitney test."""
    # Rounded, so that equal policies tie whatever order their rewards were summed in.
    ours, theirs = ([float(f"{x:.12g}") for x in side] for side in (scores, baseline))
    probability = float(stats.mannwhitneyu(ours, theirs).statistic) / (len(ours) * len(theirs))
    if min(len(scores), len(baseline)) < MIN_SEEDS:
        return probability, TOO_FEW
    if p_value(ours, theirs) < SIGNIFICANCE:
        return probability, "better" if probability > 0.5 else "worse"
    return probability, "unclear"


def p_value(scores: Sequence[float], baseline: Sequence[float]) -> float:
    """Twice the chance that runs dealt at random to the two sides give so extreme a rank sum.

    SciPy's exact method ignores ties, and its approximation overstates the evidence where most
    scores tie, as successes and failures do. Past `MAX_EXACT_RUNS`, the deals are sampled.
    """
    ranks = (2 * stats.rankdata([*scores, *baseline])).astype(int)  # a tie's rank may end in a half
    size, total = len(scores), ranks[: len(scores)].sum()
    if len(ranks) <= MAX_EXACT_RUNS:
        ways = np.zeros((size + 1, ranks.sum() + 1))  # by the number of runs, and their rank sum
        ways[0, 0] = 1
        for rank in ranks:
            ways[1:, rank:] += ways[:-1, :-rank].copy()
        tail = min(ways[size, : total + 1].sum(), ways[size, total:].sum()) / ways[size].sum()
    else:
        rng = np.random.default_rng(0)
        sums = np.array(
            [total, *(rng.permutation(ranks)[:size].sum() for _ in range(PERMUTATIONS))]
        )
        tail = min(np.mean(sums <= total), np.mean(sums >= total))
    return min(1.0, 2 * float(tail))


@dataclass(frozen=True)
class Series:
    """One agent on one task: for each finished seed, its records in order."""

    task: PlannedTask
    agent: str
    runs: list[list[Record]]
    described: dict[str, Any]
    """As `describe_agent` has it, or empty."""

    @property
    def preset(self) -> str | None:
        """None for an agent that has no published form."""
        return self.described["settings"]["preset"] if self.described.get("default_adds") else None

    @property
    def name(self) -> str:
        """The user's label, with the preset unless it says that already."""
        word = {"auto": "default", "classic": "classic", None: ""}[self.preset]
        return self.agent if word in self.agent.lower() else f"{self.agent} ({word})"

    @property
    def is_mostly_the_limit(self) -> bool:
        """Whether episodes that were cut make up most of a score in steps."""
        cut = sum(self.final("at_step_limit")) * self.task.step_limit
        return self.task.measure.name == "steps" and 2 * cut > sum(self.final("score"))

    def curve(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """The points at which every seed has a value, and a row of those values for each seed."""
        runs = [{it[self.task.unit]: it.get(column) for it in run} for run in self.runs]
        values = np.array([[run.get(point) for point in runs[0]] for run in runs], dtype=float)
        known = np.isfinite(values).all(axis=0)
        return np.array(list(runs[0]))[known], values[:, known]

    @property
    def finals(self) -> list[Record]:
        """Each seed's last record."""
        return [records[-1] for records in self.runs]

    def final(self, column: str) -> list[float]:
        """The last values of a column, where there are any."""
        values = (record.get(column) for record in self.finals)
        return [value for value in values if value is not None and math.isfinite(value)]

    @property
    def typical_seed(self) -> int:
        """The seed with the median final score."""
        ranked = sorted(self.finals, key=lambda r: self.task.measure.sign * (r["score"] or 0))
        return ranked[(len(ranked) - 1) // 2]["seed"]

    def steps_to_target(self) -> int | None:
        """The median of the steps at which seeds first met the target, if over half did."""
        steps = median_high(
            next((r["steps"] for r in records if self.task.reached(r["score"])), math.inf)
            for records in self.runs
        )
        return None if steps == math.inf else int(steps)


@dataclass(frozen=True)
class TaskResult:
    """All agents on one task."""

    task: PlannedTask
    series: list[Series]
    baseline: str | None

    @property
    def rival(self) -> Series | None:
        """The baseline, if it ran here."""
        return next((series for series in self.series if series.agent == self.baseline), None)

    def has(self, column: str) -> bool:
        """Whether any run ended with a value in this column."""
        return any(series.final(column) for series in self.series)

    @cached_property
    def random(self) -> float | None:
        """A random policy's score."""
        try:
            return random_score(self.task)
        except Exception:
            # An environment that breaks under random play must not cost the agents' results.
            return None

    @cached_property
    def summary(self) -> list[dict[str, Any]]:
        """One row per agent."""
        return [self._row(series) for series in self.series]

    def _row(self, series: Series) -> dict[str, Any]:
        task, scores, rules = self.task, series.final("score"), series.final("rules")
        low, high = map(float, ends) if (ends := interval(scores)) else (None, None)
        rival = None if self.rival is series else self.rival
        probability, verdict = None, None
        if scores and rival and (rival_scores := rival.final("score")):
            sign = task.measure.sign
            probability, verdict = improvement(
                [sign * score for score in scores], [sign * score for score in rival_scores]
            )
        return {
            "env": task.label,
            "agent": series.agent,
            "preset": series.preset,
            "measure": task.measure.name,
            "seeds": len(series.runs),
            "score": float(interquartile_mean(scores)) if scores else None,
            "low": low,
            "high": high,
            "median": median(scores) if scores else None,
            "optimum": task.optimum,
            "random": self.random,
            "target": task.target,
            "reached": None if task.target is None else sum(map(task.reached, scores)),
            "steps_to_target": series.steps_to_target(),
            "probability_of_improvement": probability,
            "verdict": verdict,
            "rules": median(rules) if rules else None,
            "train_seconds": median(series.final("train_seconds")),
        }


def group(plan: Plan, finished: dict[Key, list[Record]]) -> list[TaskResult]:
    """Arrange finished runs in the plan's order, whatever order they finished in."""
    runs: dict[str, dict[str, list[list[Record]]]] = {}
    for run in plan.runs:
        if run.key in finished:
            runs.setdefault(run.task.label, {}).setdefault(run.agent, []).append(finished[run.key])

    def series_on(task: PlannedTask) -> list[Series]:
        described = plan.identity["envs"][task.label]["agents"]
        return [Series(task, *it, described[it[0]] or {}) for it in runs[task.label].items()]

    return [TaskResult(it, series_on(it), plan.baseline) for it in plan.tasks if it.label in runs]
