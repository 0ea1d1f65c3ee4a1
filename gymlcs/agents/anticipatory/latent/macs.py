"""MACS, after Gérard, Meyer and Sigaud (2005): each rule foresees one attribute."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.anticipatory.bins import Bins
from gymlcs.agents.anticipatory.family import read_signals, signals_in
from gymlcs.agents.anticipatory.latent.family import Effect, LookaheadAgent
from gymlcs.agents.anticipatory.latent.lookahead import (
    SIGNALS,
    LookaheadLearner,
    LookaheadSettings,
    PlanningSteps,
)
from gymlcs.agents.anticipatory.latent.specialisation import (
    NEUTRAL,
    NO_SYMBOL,
    Estimates,
    draft_like,
    gather,
    mutspec,
    overlap,
    set_apart,
)
from gymlcs.agents.anticipatory.learner import ENDS, GAIN, LOSS, UNKNOWN
from gymlcs.compiled import Bools, Floats, Ints, Ints2D, kernel, require
from gymlcs.compiled.bits import lowest_one
from gymlcs.encoding.layout import MISSING, Percept
from gymlcs.engine import settings as shared
from gymlcs.engine.episode import Episode, RuleSet, Task
from gymlcs.engine.given_rules import Record, checked_number
from gymlcs.engine.learner import Learner, any_best, any_legal, best
from gymlcs.engine.settings import count, setting
from gymlcs.model.condition import Condition
from gymlcs.population.conditions import WILDCARD
from gymlcs.population.key_table import ABSENT
from gymlcs.population.population import DRAFT, NOWHERE, Population, rule_record

# How MACS learns its model.
#
# A rule foresees the next value of one attribute, and says nothing of the others. So it can say
# that an attribute takes another's old value, as when a robot turns.


VALUE, ATTRIBUTE = SIGNALS, 1
"""The words of a consequent. The signals are the value of one more attribute, which comes last."""
_PRUNE_EVERY = 16  # of a rule's successes, since each check may read the whole table


class MACSPopulation(Population):
    rules: Annotated[NDArray[Any], rule_record(good=int, bad=int, immediate_reward=float)]


class ModularLearner(LookaheadLearner):
    """`estimates` also has, for each specified attribute, the improvement from dropping it."""

    evaluations: int
    generalization: bool
    sparing_mutspec: bool
    prune_redundant: bool

    population: MACSPopulation
    estimates: Estimates
    outcome: Ints
    """The next value of each attribute."""
    flags: Bools
    """One for each attribute."""
    rivals: RuleSet
    """All the rules for the action that is being learned."""
    group: RuleSet

    saved = ["estimates"]

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config, Bins(task.layout, config.observation_bins), 2)
        self.estimates = Estimates(self.population.conditions, config.learning_rate)
        self.outcome = np.zeros(task.layout.width + 1, np.int64)
        self.flags = np.zeros(len(self.outcome), bool)
        self.rivals, self.group = self.population.new_set(), self.population.new_set()

    def restored(self) -> None:
        super().restored()
        values, attributes = self.population.consequent[: self.population.end].T
        counts = np.r_[self.bins.layout.symbol_count, GAIN | LOSS]
        require((attributes >= 0) & (attributes < len(counts)), "an effect has no attribute")
        require((values >= 0) & (values < counts[attributes]), "an effect has a bad value")

    @kernel
    def learn_model(self, action: int, reward: float, signals: int) -> None:
        niche, symbols = self.niche, len(self.after.codes)
        for symbol in range(symbols):
            self.outcome[symbol] = self.after.codes[symbol]
        self.outcome[symbols] = signals
        gather(self.population, action, self.rivals)
        self.cover_attributes(action, reward)
        for place in range(niche.size):
            if self.outcome[self.attribute(niche.slots[place])] != MISSING:
                self.evaluate(niche.slots[place], reward)
        if self.generalization:
            self.generalise()
        for place in range(niche.size):
            if not self.is_gone(niche.slots[place], niche):
                self.judge(niche.slots[place])

    @kernel
    def cover_attributes(self, action: int, reward: float) -> None:
        """A rule for each attribute that none foresaw, apart from the others of its effect."""
        population, foreseen = self.population, self.flags
        for attribute in range(len(foreseen)):
            foreseen[attribute] = self.outcome[attribute] == MISSING
        for place in range(self.niche.size):
            slot = self.niche.slots[place]
            foreseen[self.attribute(slot)] |= self.is_right(slot)
        for attribute in range(len(foreseen)):
            if not foreseen[attribute]:
                self.new_draft(action)
                population.consequent[DRAFT, ATTRIBUTE] = attribute
                population.consequent[DRAFT, VALUE] = self.outcome[attribute]
                population.rules[DRAFT].immediate_reward = reward
                self.group_by_effect(DRAFT)
                set_apart(population.conditions, self.before, self.group, self.random)
                population.join(self.niche, self.add_if_new())

    @kernel
    def evaluate(self, slot: int, reward: float) -> None:
        rule, right = self.population.rules[slot], self.is_right(slot)
        rule.good += right
        rule.bad += not right
        self.estimates.compare(slot, self.before, right)
        self.add_to_totals(slot)
        if right:
            self.learn_reward(slot, reward)

    @kernel
    def judge(self, slot: int) -> None:
        """Delete a rule that is always wrong, and split one that oscillates."""
        rule = self.population.rules[slot]
        if rule.good == 0 and rule.bad >= self.evaluations:
            self.remove(slot)
        elif rule.good and rule.bad and rule.good + rule.bad > self.evaluations:
            self.specialise(slot)
        elif self.prune_redundant and rule.good % _PRUNE_EVERY == 0 and self.is_redundant(slot):
            self.remove(slot)

    @kernel
    def specialise(self, slot: int) -> None:
        self.group.size, self.group.slots[0] = 1, slot
        symbol = self.estimates.best_wildcard(self.group, self.random)
        if symbol == NO_SYMBOL:
            return
        if self.sparing_mutspec:  # ours: covering makes the other children, if they are needed
            draft_like(self, slot)
            code = self.estimates.where_right(slot, symbol)
            self.population.conditions.set_symbol(DRAFT, symbol, code)
            self.remove(slot)
            self.add_if_new()
        else:
            mutspec(self, slot, symbol)

    # Generalisation

    @kernel
    def generalise(self) -> None:
        """A rule that one attribute kept from matching learns whether it would have been right.

        Those that would are generalised, where all of one effect are accurate.
        """
        rivals, doubted = self.rivals, self.flags
        self.population.prune(rivals)
        self.matches.size = 0
        for attribute in range(len(doubted)):
            doubted[attribute] = False
        for place in range(rivals.size):
            slot = rivals.slots[place]
            symbol = self.only_mismatch(slot)
            if symbol != NO_SYMBOL and self.outcome[self.attribute(slot)] != MISSING:
                self.estimates.update(slot, symbol, self.is_right(slot))
                if self.is_right(slot):
                    self.matches.append(slot)
                    doubted[self.attribute(slot)] |= not self.is_reliable(slot)
        for place in range(self.matches.size):
            slot = self.matches.slots[place]
            if not self.is_gone(slot, rivals) and not doubted[self.attribute(slot)]:
                self.drop_attribute(slot)

    @kernel
    def only_mismatch(self, slot: int) -> int:
        """The attribute in which a condition fails `before`, if there is just one."""
        conditions, layout, found = self.population.conditions, self.bins.layout, NO_SYMBOL
        for word in range(layout.words):
            tested = conditions.care[slot, word] & self.before.known[word]
            wrong = tested & (conditions.bits[slot, word] ^ self.before.bits[word])
            if wrong:
                symbol = layout.symbol_at_bit[64 * word + lowest_one(wrong)]
                if found != NO_SYMBOL or wrong & ~layout.symbol_mask[symbol]:
                    return NO_SYMBOL
                found = symbol
        return found

    @kernel
    def drop_attribute(self, slot: int) -> None:
        """The more general rule replaces all of its effect that it contains."""
        conditions, dropped, highest = self.population.conditions, NO_SYMBOL, NEUTRAL
        for symbol in range(conditions.layout.symbols):
            estimate = self.estimates.improvement[slot, symbol]
            if estimate > highest and conditions.symbol(slot, symbol) != WILDCARD:
                dropped, highest = symbol, estimate
        if dropped == NO_SYMBOL:
            return
        draft_like(self, slot)
        conditions.set_symbol(DRAFT, dropped, WILDCARD)
        if self.conflicts():
            return
        self.group_by_effect(DRAFT)
        for place in range(self.group.size):
            other = self.group.slots[place]
            if conditions.contains(DRAFT, other) and not conditions.contains(other, DRAFT):
                self.remove(other)
        self.add_if_new()

    @kernel
    def conflicts(self) -> bool:
        """Whether `DRAFT` and a rival give its attribute two values in a situation seen."""
        conditions, effects = self.population.conditions, self.population.consequent
        seen = self.situations
        for place in range(self.rivals.size):
            slot = self.rivals.slots[place]
            if (
                effects[slot, ATTRIBUTE] == effects[DRAFT, ATTRIBUTE]
                and effects[slot, VALUE] != effects[DRAFT, VALUE]
                and overlap(conditions, DRAFT, slot)
                and not self.is_gone(slot, self.rivals)
            ):
                for row in range(seen.table.size):
                    if seen.matches(row, conditions, DRAFT) and seen.matches(row, conditions, slot):
                        return True
        return False

    @kernel
    def is_redundant(self, slot: int) -> bool:
        """Ours: whether accurate rules, none longer than this, say the same wherever it speaks."""
        conditions, group, seen = self.population.conditions, self.group, self.situations
        if not self.is_reliable(slot) or seen.is_full():
            return False
        self.group_by_effect(slot)
        length, size = conditions.count_specified(slot), 0
        for place in range(group.size):
            other = group.slots[size] = group.slots[place]
            shorter = conditions.count_specified(other) <= length
            size += other != slot and shorter and self.is_reliable(other)
        for row in range(seen.table.size if size else 0):
            if seen.matches(row, conditions, slot):
                place = 0
                while place < size and not seen.matches(row, conditions, group.slots[place]):
                    place += 1
                if place == size:
                    return False
        return size > 0

    # About one rule

    @kernel
    def attribute(self, slot: int) -> int:
        return self.population.consequent[slot, ATTRIBUTE]

    @kernel
    def is_right(self, slot: int) -> bool:
        return self.outcome[self.attribute(slot)] == self.population.consequent[slot, VALUE]

    @kernel
    def is_reliable(self, slot: int) -> bool:
        """Accurate, in the paper's word."""
        rule = self.population.rules[slot]
        return rule.bad == 0 and rule.good >= self.evaluations

    @kernel
    def group_by_effect(self, model: int) -> None:
        """Make `group` the rivals that have the effect of a rule or a draft."""
        self.group.size = 0
        for place in range(self.rivals.size):
            slot = self.rivals.slots[place]
            if self.population.same_effect(slot, model) and not self.is_gone(slot, self.rivals):
                self.group.append(slot)

    @kernel
    def born(self, slot: int) -> None:
        self.estimates.clear(slot)


# How MACS acts: several rules make one anticipation, and it seeks information before reward.


_FAINT = 0.01
"""Less information is ignored: value iteration makes a stale value fade, but never vanish."""


class MACSLearner(ModularLearner):
    active_exploration: bool

    speakers: Ints2D
    """For each action and attribute, the matching rule that is believed."""
    information: Floats
    """For each situation, from 0 to 1: how soon it leads to something little tested."""
    action_information: Floats
    """The same for each action, in the situation of the latest `look_ahead`."""

    saved = ["information"]

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        self.speakers = np.zeros((task.actions, len(self.outcome)), np.int64)
        self.information = np.zeros(config.table_size)
        self.action_information = np.zeros(task.actions)

    @kernel
    def choose(self, episode: Episode) -> int:
        information, legal = self.action_information, episode.legal
        if not episode.exploring:
            return best(episode.predictions, legal)
        if self.random.chance(self.exploration_rate):
            return any_legal(legal, self.random)
        curious = self.active_exploration and information[best(information, legal)] > _FAINT
        return any_best(information if curious else episode.predictions, legal, self.random)

    usual_forget = ModularLearner.forget

    @kernel
    def forget(self) -> None:
        self.usual_forget()
        for row in range(len(self.information)):
            self.information[row] = 0.0

    @kernel
    def back_up(self, row: int) -> None:
        self.back_up_payoff(row)
        self.information[row] = self.situations.highest(row, self.action_information)

    @kernel
    def look_ahead(self, situation: Percept, matches: RuleSet, values: Floats) -> None:
        self.find_speakers(matches)
        for action in range(self.actions):
            slot, ahead = self.speakers[action, len(situation.codes)], 1.0
            values[action] = math.nan
            if slot != NOWHERE:
                complete = self.foresee(action, situation)
                values[action], row = self.worth(slot), self.foreseen_row(slot)
                if complete and row != ABSENT:
                    ahead = self.discount * self.information[row]
                elif complete and self.population.consequent[slot, VALUE] & ENDS:
                    ahead = 0.0
            self.action_information[action] = max(self.action_information[action], ahead)

    @kernel
    def find_speakers(self, matches: RuleSet) -> None:
        """Also note how little each action's least tested rule has been tested."""
        information, speakers = self.action_information, self.speakers
        for action in range(self.actions):
            information[action] = 0.0
            for attribute in range(speakers.shape[1]):
                speakers[action, attribute] = NOWHERE
        for place in range(matches.size):
            slot = matches.slots[place]
            rule, attribute = self.population.rules[slot], self.attribute(slot)
            held = speakers[rule.action, attribute]
            if held == NOWHERE or self.rank(slot) > self.rank(held):
                speakers[rule.action, attribute] = slot
            untested = 1.0 - (rule.good + rule.bad) / self.evaluations
            information[rule.action] = max(information[rule.action], untested)

    @kernel
    def rank(self, slot: int) -> tuple[float, float, int]:
        """By the chance of being right. The rest breaks ties, whatever the order of the rules."""
        rule = self.population.rules[slot]
        chance = (rule.good + 1.0) / (rule.good + rule.bad + 2.0)
        return chance, rule.immediate_reward, self.population.consequent[slot, VALUE]

    @kernel
    def foresee(self, action: int, situation: Percept) -> bool:
        """Set the words of `foreseen`. Returns False if an attribute stays for want of a rule."""
        layout, foreseen, complete = self.bins.layout, self.foreseen, True
        for word in range(layout.words):
            foreseen.bits[word], foreseen.known[word] = situation.bits[word], situation.known[word]
        for symbol in range(layout.symbols):
            slot = self.speakers[action, symbol]
            complete &= slot != NOWHERE
            if slot != NOWHERE:
                word, mask = layout.symbol_word[symbol], layout.symbol_mask[symbol]
                value = self.population.consequent[slot, VALUE] << layout.symbol_shift[symbol]
                foreseen.bits[word] = foreseen.bits[word] & ~mask | value
                foreseen.known[word] |= mask
        return complete

    @kernel
    def anticipate(self, codes: Ints, outcomes: Ints2D, signals: Ints) -> None:
        """An outcome is known if the accurate rules give each attribute exactly one value."""
        population, outcome, niche = self.population, self.outcome, self.niche
        self.imagine(codes)
        population.match(self.before, self.matches)
        for action in range(self.actions):
            population.select(self.matches, action, niche)
            known = True
            for attribute in range(len(outcome)):
                outcome[attribute] = UNKNOWN
            for place in range(niche.size):
                slot = niche.slots[place]
                if self.is_reliable(slot):
                    known &= outcome[self.attribute(slot)] == UNKNOWN or self.is_right(slot)
                    outcome[self.attribute(slot)] = population.consequent[slot, VALUE]
            for symbol in range(len(codes)):
                outcomes[action, symbol] = outcome[symbol]
                known &= outcome[symbol] != UNKNOWN
            signals[action] = outcome[len(codes)] if known else UNKNOWN


# The MACS agent and its presets.


class MACSSettings(LookaheadSettings):
    """The defaults here are the `classic` preset."""

    exploration_rate: shared.ExplorationRate = 0.1
    planning_steps: PlanningSteps = 4
    evaluations: Annotated[int, count("The tests that judge a rule.", "θ_e", 1, 1000)] = 5
    generalization: Annotated[bool, setting("Whether accurate rules drop attributes.")] = True
    active_exploration: Annotated[
        bool, setting("Head for rules that are little tested, and only then for reward.")
    ] = True
    sparing_mutspec: Annotated[
        bool, setting("A rule that is split leaves only the child for where it was last right.")
    ] = False
    prune_redundant: Annotated[
        bool, setting("Delete a rule if others say the same in every situation seen.")
    ] = False


class MACS(LookaheadAgent):
    """The modular anticipatory classifier system: few rules for a view that shifts or turns."""

    Settings = MACSSettings
    _estimates: ClassVar[dict[str, str]] = {"good": "good", "bad": "bad"}
    _remarks: ClassVar[dict[str, str]] = {"good": "good", "bad": "bad"}

    def _auto_settings(self) -> dict[str, Any]:
        return super()._auto_settings() | {
            "exploration_rate": 0.5,
            "sparing_mutspec": True,
            "prune_redundant": True,
        }

    def _learner_class(self) -> type[Learner]:
        return MACSLearner

    def _effect(self, slot: int) -> Effect:
        learner = self._learner
        code, at = learner.population.consequent[slot].tolist()
        if at == learner.layout.width:
            return read_signals(code)
        value = learner.bins.layout.low[at].item() + code
        ranges = learner.bins.real({at: (value, value)})
        return {"changes": dict(Condition(learner.layout.attributes, ranges))}

    def _expectation(self, effect: Effect) -> str:
        silent = effect == read_signals(0)
        return "no reward and no end" if silent else super()._expectation(effect)

    def _draft(self, unread: Record) -> None:
        for name in self._estimates:
            checked_number(name, unread.get(name, 0), 0, 2**53, whole=True)
        super()._draft(unread)

    def _draft_effect(self, effect: Effect) -> None:
        learner = self._learner
        if "changes" not in effect:
            learner.population.consequent[DRAFT] = signals_in(effect), learner.layout.width
            return
        ranges = self._in_bins(effect["changes"])
        if len(ranges) != 1 or len(effect) != 1:
            raise ValueError("an effect has one change, or else terminated and reward_sign")
        ((at, (value, _)),) = ranges.items()
        learner.population.consequent[DRAFT] = value - learner.bins.layout.low[at], at
