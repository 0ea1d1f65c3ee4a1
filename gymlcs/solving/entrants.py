"""Which learners suit a task's spaces, and what each has shown so far."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gymnasium import spaces

from gymlcs.agents import AGENTS, agent_class
from gymlcs.agents.policy_gradient.settings import SHORT_TRACE
from gymlcs.model.estimate import Estimate
from gymlcs.solving.languages import Languages
from gymlcs.solving.offers.offer import offer_for
from gymlcs.training.judge import Judge
from gymlcs.training.rollout import Outcome
from gymlcs.training.simulator import Simulator
from gymlcs.training.stopping import described

_BINS = {1: 5, 2: 3}
"""By the number of real actions, the levels of each that a learner of discrete ones gets."""
_MOST_JOINT_ACTIONS = 256
"""More are not enumerated where a list for each unit can be had."""
_PATIENT_EPISODES, _MOST_PATIENCE = 5_000, 1_000_000
"""A learner of one number from each episode needs about so many to try a few fresh starts."""
_WHILE_UNSOLVED = 8
"""Patience is so much longer until the target is met or, if there is none, chance is beaten."""
_FEWEST_EPISODES = 8
_SCHEDULE_SHARE = 0.65
"""Of the budget: the training of a learner that an offer favours. It cools towards the end."""
_AFRESH = 5
"""A schedule that is so many times the earlier one is better begun anew, with less haste."""
_SHORT, _HORIZONS = 300, 3
"""Under a shorter time limit, a learner of objects looks ahead by a third of it."""

Score = list[Outcome]
"""Of the race's episodes, which are the same for all."""


@dataclass(eq=False)
class Entrant:
    """A learner in the race. `best` is a copy of it from before any clear decline."""

    agent: Any
    schedule: int | None = None
    """The steps that it is to train, where returns are too noisy to show when it has settled."""
    steps: int = 0
    episodes: int = 0
    best: Any = None
    draws: bool = False
    """Whether `best` plays better by drawing its actions than by taking the likeliest."""
    score: Score = field(default_factory=list)
    sample: list[tuple[Any, Any, bool]] = field(default_factory=list)
    """Some observations that `best` met, each with its info and whether it began an episode."""
    record: Score = field(default_factory=list)
    """The last score that clearly beat those before it."""
    record_steps: int = 0
    finished: bool = False
    """Whether the environment has no more to ask of it."""

    @property
    def name(self) -> str:
        return type(self.agent).__name__ + " for each unit" * bool(self.agent.language.units)

    def goes_on_with(self, earlier: Any, is_timed: bool) -> bool:
        """Takes up the agent of an earlier call, unless that had far less to work with. Seconds
        come on top of those of that call, where steps include them.
        """
        if self.agent.language.settings.keys() - earlier.language.settings.keys():
            return False
        if self.schedule:
            planned = earlier.config.schedule_steps or 0
            if self.schedule > _AFRESH * planned:
                return False
            self.schedule = max(self.schedule + is_timed * earlier.steps_observed, planned)
            earlier.reschedule(self.schedule)
        self.agent = earlier
        return True

    def take_score(self, score: Score, judge: Judge, target: float | None) -> bool:
        """Returns whether the agent is now its best. Of two that cannot be told apart, the later
        has had more experience.
        """
        if not self.record or beats(score, self.record, judge):
            self.record, self.record_steps = score, self.steps
        if beats(self.record, score, judge) and not self.schedule:
            return False
        self.finished = all(
            _leaves_nothing_to_gain(it, judge, target) for it in (self.score, score)
        )
        self.best, self.score = copy.deepcopy(self.agent), score
        return True

    def has_settled(self, solved: bool) -> bool:
        if self.schedule:
            return self.finished or self.steps >= self.schedule
        patience = self.agent.race_patience
        if self.agent.episodic:
            length = self.steps / max(self.episodes, 1)
            patience = min(max(patience, _PATIENT_EPISODES * length), _MOST_PATIENCE)
        patience *= 1 if solved else _WHILE_UNSOLVED
        idle = self.steps - self.record_steps
        return self.finished or idle >= max(patience, self.record_steps / 4)


def beats(score: Score, other: Score, judge: Judge) -> bool:
    """Surely, and by enough to matter."""
    lead = judge.compare(other, score).lead
    return lead.low > 0 and lead.mean > 1


def _leaves_nothing_to_gain(score: Score, judge: Judge, target: float | None) -> bool:
    """It meets the target; or it always lasts, for one same return, where chance never does."""
    if len(score) < _FEWEST_EPISODES:
        return False
    earned, chance = estimate(score), judge.random.outcomes
    if target is not None:
        return earned.low >= target
    lasts = {it.length for it in score} == {score[0].length}
    outlasts = all(it.length < score[0].length for it in chance)
    best_by_chance = max((it.earned for it in chance), default=0)
    return lasts and outlasts and earned.doubt == 0 and earned.mean > best_by_chance > 0


def estimate(score: Score) -> Estimate:
    return Estimate.of([outcome.earned for outcome in score])


def entrants(languages: Languages, judge: Judge, dropped: dict[str, str]) -> list[Entrant]:
    """Every learner that declares a patience and suits the spaces. One that is past its limits is
    noted in `dropped`.

    The favourite comes first: a learner of linear rules where the actions or all observations are
    real, and else one that does not rest on seeing a situation again. Where there are objects,
    only a learner that sifts attributes enters.
    """
    language, found = languages.whole, []
    all_real = languages.has_quantities and bool(language.actions.outputs)
    all_real = all_real or not any(attribute.integer for attribute in language.perceived)
    kinds: list[Any] = [it for it in map(agent_class, AGENTS) if getattr(it, "race_patience", None)]
    offer = offer_for(language, judge)
    if "objects" in offer.for_sifters:
        kinds = [kind for kind in kinds if kind.sifts_attributes]
    wants_linear = all_real and not offer.favours_sifters
    for kind in sorted(kinds, key=lambda it: (it.linear != wants_linear, it.tabular)):
        offered = offer.for_sifters if kind.sifts_attributes else offer.for_all
        schedule = None
        if kind.sifts_attributes and offer.favours_sifters:
            schedule = math.ceil(_SCHEDULE_SHARE * judge.simulator.budget)
            offered = offered | {"schedule_steps": schedule}
        if "objects" in offered:
            offered = offered | _horizons_for(judge.simulator)
        for settings in _ways_to_enter(kind, languages):
            settings = settings if "units" in settings else settings | offered
            seed = judge.simulator.new_seed()
            own = {name: it for name, it in settings.items() if name in kind.Settings.model_fields}
            try:
                found.append(Entrant(kind(*language.spaces, seed=seed, **own), schedule))
            except (ValueError, MemoryError) as limit:
                dropped[kind.__name__] = described(limit)
    if not (found or languages.by_parts):
        reasons = "; ".join(f"{name}: {reason}" for name, reason in dropped.items())
        raise ValueError(f"these spaces are past the limits of every learner. {reasons}")
    return found


def _horizons_for(simulator: Simulator) -> dict[str, float]:
    """Where episodes are short, each step is coarse, and a far horizon only adds noise."""
    longest = simulator.longest
    limit = simulator.time_limit or longest.length * (not (longest.terminated or longest.cut))
    if not 0 < limit < _SHORT:
        return {}
    return {"discount": 1 - _HORIZONS / max(limit, 2 * _HORIZONS), "trace_decay": SHORT_TRACE}


def _ways_to_enter(kind: Any, languages: Languages) -> Iterator[dict[str, Any]]:
    """The settings of each."""
    language, of_unit = languages.whole, languages.for_learners
    actions, settings = language.actions, language.settings
    if of_unit and "units" in kind.Settings.model_fields:
        yield of_unit.settings
    if not actions.outputs:
        has_order = any(attribute.ordered for attribute in language.perceived)
        is_wide = languages.of_units and actions.count > _MOST_JOINT_ACTIONS
        if (has_order or not kind.linear) and not is_wide:
            yield settings
    elif kind.real_actions:
        if "action_parts" not in settings and not of_unit:
            yield settings
    elif isinstance(actions.space, spaces.Box) and actions.space.is_bounded():
        bins = _BINS.get(len(actions.outputs))
        if bins and not settings.get("constraints"):  # no bin need be within their bounds
            yield settings | {"action_bins": bins, "action_names": None}
