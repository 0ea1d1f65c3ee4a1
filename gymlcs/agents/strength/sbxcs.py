"""SB-XCS, the strength-based twin of XCS (Kovacs 2003): fitness is the payoff itself."""

import math
from typing import Annotated, Any, ClassVar, Literal

from gymlcs.agents.accuracy.xcs.learner import XCSLearner
from gymlcs.agents.accuracy.xcs.settings import refuse_open, xcs_settings
from gymlcs.compiled import kernel
from gymlcs.compiled.migration import Migrations
from gymlcs.encoding.extremes import RunningRange, range_from
from gymlcs.encoding.layout import Percept
from gymlcs.engine.episode import Episode, RuleSet, Task
from gymlcs.engine.given_rules import Record
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import setting
from gymlcs.population.agent import RuleAgent, sized_for
from gymlcs.population.population import DRAFT


class SBXCSSettings(xcs_settings("discount", "initial_prediction")):  # type: ignore[misc]
    """Those of XCS, less all that concerns accuracy."""

    # By roulette, strength is too weak a pressure to solve even the 6-multiplexer.
    selection: Annotated[Literal["roulette", "tournament"], setting("Of parents.")] = "tournament"


class SBXCSLearner(XCSLearner):
    """A rule's `fitness` is its strength: its prediction, summed over its copies."""

    payoffs: RunningRange
    floor: float
    """The lowest payoff, if that is negative. Strength is measured from here."""

    saved = ["payoffs", "floor"]
    migrations = Migrations("SB-XCS", range_from("payoffs", "floor", None))

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        self.payoffs = RunningRange()

    @kernel
    def vote(self, slot: int, percept: Percept) -> tuple[float, float]:
        rule = self.population.rules[slot]
        return rule.fitness / rule.numerosity, float(rule.numerosity)

    @kernel
    def mix(self, total: float, weight: float) -> float:
        """Actions are chosen by their total strength."""
        return total

    @kernel
    def predicted_payoff(self, episode: Episode) -> float:
        return self.floor + episode.predictions[episode.action] / episode.weights[episode.action]

    @kernel
    def payoff(self, episode: Episode, reward: float, terminated: bool) -> float:
        payoff = reward if terminated else reward + self.discount * self.next_prediction(episode)
        self.payoffs.note(payoff)
        self.floor = min(self.payoffs.low, 0.0)
        return payoff

    @kernel
    def next_prediction(self, episode: Episode) -> float:
        """A total grows with the number of rules, so the next step's value is the best mean."""
        self.next_value(episode)
        highest = -math.inf
        for action in range(self.actions):
            if episode.legal[action] and episode.weights[action] > 0.0:
                highest = max(highest, episode.predictions[action] / episode.weights[action])
        return self.floor + max(highest, 0.0)

    @kernel
    def update_fitness(self, niche: RuleSet) -> None:
        for place in range(niche.size):
            self.measure_strength(niche.slots[place])

    @kernel
    def measure_strength(self, slot: int) -> None:
        rule = self.population.rules[slot]
        rule.fitness = max(rule.prediction - self.floor, 0.0) * rule.numerosity

    @kernel
    def initialise(self, draft: int) -> None:
        rule = self.population.rules[draft]
        rule.prediction, rule.set_size, rule.ga_time = self.initial_prediction, 1.0, self.clock
        self.measure_strength(draft)

    @kernel
    def conceive(self, parent: int, child: int) -> None:
        self.population.copy(parent, child)
        rule = self.population.rules[child]
        rule.numerosity, rule.experience = 1, 0
        self.measure_strength(child)


class SBXCS(RuleAgent):
    """XCS with strength in place of accuracy, for studying what accuracy is good for."""

    Settings = SBXCSSettings
    _estimates: ClassVar[dict[str, str]] = {
        "strength": "fitness",
        **{name: name for name in ("prediction", "experience", "set_size")},
    }
    _remarks: ClassVar[dict[str, str]] = {"payoff": "prediction", "strength": "strength"}

    def _auto_settings(self) -> dict[str, Any]:
        return sized_for(len(self._observations.attributes), self._actions.count) | {
            "exploit_every": 0,
            "crossover": "uniform",
            "initial_prediction": 0.0,
        }

    def _learner_class(self) -> type[Learner]:
        refuse_open(self.config)
        return SBXCSLearner

    def _draft(self, unread: Record) -> None:
        measured = "strength" not in unread
        super()._draft(unread)
        if measured:
            self._learner.measure_strength(DRAFT)
