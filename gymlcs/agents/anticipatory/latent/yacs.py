"""YACS, after Gérard, Stolzmann and Sigaud (2002): effects and conditions are learned apart.

An effect is copied from what happened. A condition is split when its rules are sometimes right
and sometimes wrong. There is no GA, and no rule is ever made more general.
"""

from typing import Annotated, Any, ClassVar

from numpy.typing import NDArray

from gymlcs.agents.anticipatory.latent.lookahead import SIGNALS, LookaheadSettings
from gymlcs.agents.anticipatory.latent.specialisation import (
    NO_SYMBOL,
    Estimates,
    gather,
    mutspec,
    set_apart,
)
from gymlcs.agents.anticipatory.latent.whole_effects import WholeEffectAgent, WholeEffectLearner
from gymlcs.compiled import kernel, require
from gymlcs.compiled.bits import count_ones
from gymlcs.encoding.layout import MISSING
from gymlcs.engine.episode import RuleSet, Task
from gymlcs.engine.given_rules import Record
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import count, setting
from gymlcs.population.conditions import WILDCARD
from gymlcs.population.population import DRAFT, Population, rule_record

_MARKS = "BG"  # bad and good, as users read a trace


class YACSSettings(LookaheadSettings):
    """The defaults here are the `classic` preset."""

    trace_length: Annotated[int, count("The latest results that judge a rule.", "m", 2, 32)] = 5
    optimistic: Annotated[
        bool, setting("Value an action by its most hopeful rule, and not by its most often right.")
    ] = True


class YACSPopulation(Population):
    rules: Annotated[
        NDArray[Any],
        rule_record(
            trace=int,  # a bit for each mark, set if it is good; the latest is the lowest
            marks=int,
            experience=int,
            immediate_reward=float,
        ),
    ]


class YACSLearner(WholeEffectLearner):
    trace_length: int
    optimistic: bool

    population: YACSPopulation
    estimates: Estimates
    group: RuleSet

    saved = ["estimates"]

    def __init__(self, task: Task, config: YACSSettings) -> None:
        super().__init__(task, config)
        self.estimates = Estimates(self.population.conditions, config.learning_rate)
        self.group = self.population.new_set()

    def restored(self) -> None:
        super().restored()
        rules = self.population.rules
        require(rules["marks"] <= self.trace_length, "a trace is too long")
        require(rules["trace"] >> rules["marks"] == 0, "a trace has more marks than it says")

    @kernel
    def weight(self, slot: int) -> float:
        """The paper believes all rules alike. Going by their good marks is ours."""
        return 1.0 if self.optimistic else float(self.good_marks(slot))

    @kernel
    def learn_model(self, action: int, reward: float, signals: int) -> None:
        niche, anticipated = self.niche, False
        self.draft_desired_effect(action, reward, signals)
        for place in range(niche.size):
            right = self.population.same_effect(niche.slots[place], DRAFT)
            self.mark(niche.slots[place], right, reward)
            anticipated |= right
        if not anticipated:
            self.cover_effect(action, reward)
        for place in range(niche.size):
            slot = niche.slots[place]
            if self.has_full_trace(slot) and self.good_marks(slot) == 0:
                self.remove(slot)
        for place in range(niche.size):
            slot = niche.slots[place]
            if not self.is_gone(slot, niche) and self.oscillates(slot):
                self.specialise(slot)

    @kernel
    def draft_desired_effect(self, action: int, reward: float, signals: int) -> None:
        """It has `after` wherever that differs from `before`. What is missing has not changed."""
        self.new_draft(action)
        self.changes.clear(DRAFT)
        for symbol in range(len(self.after.codes)):
            if MISSING != self.before.codes[symbol] != self.after.codes[symbol]:
                self.changes.set_symbol(DRAFT, symbol, self.after.codes[symbol])
        self.store_changes(DRAFT)
        self.population.consequent[DRAFT, SIGNALS] = signals
        self.population.rules[DRAFT].immediate_reward = reward

    @kernel
    def mark(self, slot: int, right: bool, reward: float) -> None:
        rule = self.population.rules[slot]
        rule.experience += 1
        rule.marks = min(rule.marks + 1, self.trace_length)
        rule.trace = (2 * rule.trace + right) & ((1 << self.trace_length) - 1)
        self.estimates.compare(slot, self.before, right)
        self.add_to_totals(slot)
        if right:
            self.learn_reward(slot, reward)

    @kernel
    def cover_effect(self, action: int, reward: float) -> None:
        """Add the desired effect, under the condition of a wrong rule if there is one."""
        conditions = self.population.conditions
        if self.niche.size:
            conditions.copy(self.niche.slots[self.random.below(self.niche.size)], DRAFT)
        else:
            gather(self.population, action, self.group)
            set_apart(conditions, self.before, self.group, self.random)
        slot = self.add_if_new()
        self.mark(slot, True, reward)
        self.population.join(self.niche, slot)

    @kernel
    def specialise(self, slot: int) -> None:
        """Split all the rules with this one's condition alike, if all of them oscillate."""
        conditions, group = self.population.conditions, self.group
        group.size, group.births = 0, self.niche.births
        for place in range(self.niche.size):
            other = self.niche.slots[place]
            alike = conditions.contains(slot, other) and conditions.contains(other, slot)
            if alike and not self.is_gone(other, group):
                if not self.oscillates(other):
                    return
                group.append(other)
        symbol = self.estimates.best_wildcard(group, self.random)
        for place in range(group.size if symbol != NO_SYMBOL else 0):
            if not self.is_gone(group.slots[place], group):
                mutspec(self, group.slots[place], symbol)

    @kernel
    def add_child(self, symbol: int) -> None:
        """An attribute that already has the value foreseen for it does not change."""
        self.fetch_changes(DRAFT, DRAFT)
        if self.changes.symbol(DRAFT, symbol) == self.population.conditions.symbol(DRAFT, symbol):
            self.changes.set_symbol(DRAFT, symbol, WILDCARD)
            self.store_changes(DRAFT)
        self.add_if_new()

    @kernel
    def born(self, slot: int) -> None:
        self.estimates.clear(slot)

    # What a trace says

    @kernel
    def good_marks(self, slot: int) -> int:
        return count_ones(self.population.rules[slot].trace)

    @kernel
    def has_full_trace(self, slot: int) -> bool:
        return self.population.rules[slot].marks == self.trace_length

    @kernel
    def oscillates(self, slot: int) -> bool:
        return self.has_full_trace(slot) and 0 < self.good_marks(slot) < self.trace_length

    @kernel
    def is_reliable(self, slot: int) -> bool:
        return self.good_marks(slot) == self.trace_length


class YACS(WholeEffectAgent):
    """Yet another classifier system: it learns a model with no GA, and acts by value iteration."""

    Settings = YACSSettings
    _estimates: ClassVar[dict[str, str]] = {"experience": "experience"}
    _remarks: ClassVar[dict[str, str]] = {"trace": "trace", "reward": "immediate_reward"}

    def _auto_settings(self) -> dict[str, Any]:
        return super()._auto_settings() | {"exploration_rate": 0.7, "optimistic": False}

    def _learner_class(self) -> type[Learner]:
        return YACSLearner

    def _record(self, slot: int) -> Record:
        trace, marks = self._learner.population.rules[["trace", "marks"]][slot].item()
        oldest_first = (_MARKS[trace >> age & 1] for age in reversed(range(marks)))
        return super()._record(slot) | {"trace": "".join(oldest_first)}

    def _draft(self, unread: Record) -> None:
        super()._draft(unread)
        trace, most = unread.pop("trace", ""), self._learner.trace_length
        if not isinstance(trace, str) or set(trace) - set(_MARKS) or len(trace) > most:
            raise ValueError(f"a trace is up to {most} marks, each G or B, not {trace!r}")
        rule = self._learner.population.rules[DRAFT]
        rule["trace"] = sum(_MARKS.index(mark) << age for age, mark in enumerate(reversed(trace)))
        rule["marks"] = len(trace)
