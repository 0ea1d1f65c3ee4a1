"""What a BEACS rule carries: two payoffs, and an effect that is a set of counted outcomes."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.anticipatory.acs2.effects import Effects
from gymlcs.agents.anticipatory.acs2.population import ESTIMATES
from gymlcs.agents.anticipatory.bacs.sequences import check_codes
from gymlcs.compiled import Bools, Ints, Struct, kernel, require
from gymlcs.encoding.layout import MISSING, Layout, Percept
from gymlcs.population.key_table import KeyTable
from gymlcs.population.population import NOWHERE, Population, rule_record

MAX_OUTCOMES = 16
_MOST_SIGHTINGS = 2.0**53
"""Each union adds up its parents' counts, which could otherwise double without end."""


class BEACSPopulation(Population):
    """`extra` has the probability of each outcome. Situations are numbers from `Aliasing`."""

    rules: Annotated[
        NDArray[Any],
        rule_record(
            **ESTIMATES,
            second_prediction=float,  # double Q-learning's other r
            sightings=float,  # the count of all its outcomes together
            ambiguous=int,  # 1 once it has been right where alone it has failed
            home=int,  # the situation whose outcomes an enhanced rule lists
            bridges=int,  # the aliased situation for which its sequence was built
        ),
    ]


class OutcomeSets(Effects):
    """Outcomes are kept sorted, so that equal sets are equal words."""

    population: BEACSPopulation  # type: ignore[assignment]
    memory: Ints
    """The consequents end to end. An `outcome` below is the place where one begins."""

    def __init__(self, population: Any) -> None:
        super().__init__(population)
        self.memory = population.consequent.reshape(-1)

    def restored(self) -> None:
        super().restored()
        sightings = self.population.rules["sightings"][self.population.living()]
        require((sightings >= 1) & (sightings <= _MOST_SIGHTINGS), "a count of outcomes is absurd")

    @kernel
    def outcome(self, slot: int, number: int) -> int:
        return slot * self.population.consequent.shape[1] + 1 + number * self.span

    @kernel
    def compare(self, one: int, other: int, words: int) -> int:
        """-1, 0 or 1, by the first of so many words in which two outcomes differ."""
        for word in range(words):
            if self.memory[one + word] != self.memory[other + word]:
                return -1 if self.memory[one + word] < self.memory[other + word] else 1
        return 0

    @kernel
    def is_change(self, outcome: int) -> bool:
        """Whether any attribute changes."""
        changes = 0
        for word in range(self.words):
            changes |= self.memory[outcome + word]
        return changes != 0

    @kernel
    def lists(self, slot: int, outcome: int) -> bool:
        for number in range(self.count(slot)):
            if self.compare(self.outcome(slot, number), outcome, self.span) == 0:
                return True
        return False

    @kernel
    def contains(self, slot: int, other: int) -> bool:
        """Whether a rule lists every outcome of another."""
        listed = self.count(other) <= self.count(slot)
        for number in range(self.count(other)):
            listed = listed and self.lists(slot, self.outcome(other, number))
        return listed

    @kernel
    def include(self, draft: int, outcome: int, sightings: float) -> None:
        """Count an outcome in a draft. In a full set a new one takes the place of the rarest."""
        rule, shares = self.population.rules[draft], self.population.extra[draft]
        size, place = self.count(draft), 0
        if not self.lists(draft, outcome):
            if size == self.capacity:
                self.drop_rarest(draft)
            else:
                size += 1
            place = size - 1
            while (
                place > 0 and self.compare(outcome, self.outcome(draft, place - 1), self.span) < 0
            ):
                self.write(draft, place, self.outcome(draft, place - 1), shares[place - 1])
                place -= 1
            self.write(draft, place, outcome, 0.0)
            self.population.consequent[draft, 0] = size
        while self.compare(outcome, self.outcome(draft, place), self.span):
            place += 1
        self.count_in(draft, place, sightings / (rule.sightings + sightings))
        rule.sightings = min(rule.sightings + sightings, _MOST_SIGHTINGS)

    @kernel
    def drop_rarest(self, draft: int) -> None:
        """Free the last place of a full set."""
        shares, rarest = self.population.extra[draft], 0
        for number in range(self.capacity):
            if shares[number] < shares[rarest]:
                rarest = number
        spare = shares[rarest] / (self.capacity - 1)
        for number in range(self.capacity - 1):
            source = number + (number >= rarest)
            self.write(draft, number, self.outcome(draft, source), min(shares[source] + spare, 1.0))

    @kernel
    def write(self, draft: int, number: int, outcome: int, share: float) -> None:
        for word in range(self.span):
            self.memory[self.outcome(draft, number) + word] = self.memory[outcome + word]
        self.population.extra[draft, number] = share

    @kernel
    def sometimes_changes(self, slot: int, symbol: int) -> bool:
        """Whether an attribute changes in some of a rule's outcomes, and stays in others."""
        word, mask, changing = self.layout.symbol_word[symbol], self.layout.symbol_mask[symbol], 0
        for number in range(self.count(slot)):
            changing += self.memory[self.outcome(slot, number) + word] & mask != 0
        return 0 < changing < self.count(slot)


# Tells aliasing from noise, where one action has had several outcomes in one situation.
#
# Noise makes an action do what another usually does. A look-alike place leads somewhere else.


UNNUMBERED = 0


class Aliasing(Struct):
    """The situations in which outcomes have varied, numbered from 1."""

    table: KeyTable
    aliased: Bools
    tested_at: Ints
    """By a situation's number: the verdict of its latest test, and the step of that."""
    recalled: Percept
    speakers: Ints
    """During a test: the rule that speaks for each action, or `NOWHERE`."""

    saved = ["table", "aliased", "tested_at"]

    def __init__(self, binned: Layout, actions: int, capacity: int) -> None:
        self.table, self.recalled = KeyTable(capacity, binned.symbols), Percept(binned)
        self.aliased, self.tested_at = (
            np.zeros(capacity + 1, bool),
            np.zeros(capacity + 1, np.int64),
        )
        self.speakers = np.zeros(actions, np.int64)

    def restored(self) -> None:
        check_codes(self.recalled.layout, self.table.keys)
        require(not self.aliased[UNNUMBERED], "an unknown situation is aliased")

    def flagged(self) -> list[list[int]]:
        """For Python: the codes of each aliased situation."""
        size = self.table.size
        return self.table.keys[:size][self.aliased[1 : size + 1]].tolist()

    @kernel
    def number(self, situation: Percept) -> int:
        return self.table.find(situation.codes) + 1

    @kernel
    def enter(self, situation: Percept, step: int) -> int:
        """Number a new situation. It stays `UNNUMBERED` if there is no room."""
        number = self.table.enter(situation.codes) + 1
        self.aliased[number], self.tested_at[number] = False, step
        return number

    @kernel
    def recall(self, number: int) -> Percept:
        percept, layout = self.recalled, self.recalled.layout
        for word in range(layout.words):
            percept.bits[word], percept.known[word] = 0, -1
        for symbol in range(layout.symbols):
            code = percept.codes[symbol] = self.table.keys[number - 1, symbol]
            if code == MISSING:
                percept.known[layout.symbol_word[symbol]] &= ~layout.symbol_mask[symbol]
            else:
                percept.bits[layout.symbol_word[symbol]] |= code << layout.symbol_shift[symbol]
        return percept


@kernel
def find_speakers(learner: Any, options: Bools) -> bool:
    """For each action in `before`, the reliable and experienced rule of the highest experience
    times q³ that has no tie to another situation. Returns whether every legal action has one.
    """
    rules, speakers, matches = (
        learner.population.rules,
        learner.aliasing.speakers,
        learner.elsewhere,
    )
    for action in range(len(speakers)):
        speakers[action] = NOWHERE
    learner.population.match(learner.before, matches)
    for place in range(matches.size):
        slot = matches.slots[place]
        rule, rival = rules[slot], speakers[rules[slot].action]
        if (
            learner.is_about(slot, rule.action)
            and options[rule.action]
            and learner.is_reliable(slot)
            and rule.experience > learner.subsumption_experience
            and learner.belongs_here(slot)
            and (rival == NOWHERE or standing(rule) > standing(rules[rival]))
        ):
            speakers[rule.action] = slot
    complete = True
    for action in range(len(speakers)):
        complete &= speakers[action] != NOWHERE or not options[action]
    return complete


@kernel
def standing(rule: Any) -> float:
    return rule.experience * rule.quality**3


@kernel
def leads_elsewhere(effects: OutcomeSets, speakers: Ints) -> bool:
    """Whether some outcome is another situation than the likeliest outcome of any action."""
    for slot in speakers:
        for number in range(0 if slot == NOWHERE else effects.count(slot)):
            outcome = effects.outcome(slot, number)
            usual = not effects.is_change(outcome)
            for other in speakers:
                if other != NOWHERE and not usual:
                    likeliest = effects.outcome(other, effects.likeliest(other))
                    usual = effects.compare(outcome, likeliest, 2 * effects.words) == 0
            if not usual:
                return True
    return False
