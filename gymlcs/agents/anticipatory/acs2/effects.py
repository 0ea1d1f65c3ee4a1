"""The effect part of a rule: what changes, whether the episode ends, and the reward's sign."""

import numpy as np

from gymlcs.agents.anticipatory.acs2.population import ACS2Population
from gymlcs.agents.anticipatory.bins import as_conditions, unpack
from gymlcs.agents.anticipatory.learner import ENDS, GAIN, LOSS, signals_of
from gymlcs.compiled import Ints, Struct, kernel, require
from gymlcs.encoding.layout import Layout, Percept
from gymlcs.population.conditions import Conditions

MAX_OUTCOMES = 6
UNLISTED = -1


def outcome_words(layout: Layout) -> int:
    return 2 * layout.words + 1


class Effects(Struct):
    """An outcome is the fields that change, their new values, and a word of signals.

    A rule's consequent is a count, then its outcomes. The count is 0 in a plain rule, which has
    one outcome; a probability-enhanced rule lists as many as it says. Any further words are the
    learner's own.
    """

    population: ACS2Population
    layout: Layout
    words: int
    span: int
    capacity: int
    seen: Ints
    """The outcome of the step that is being learned."""

    def __init__(self, population: ACS2Population) -> None:
        self.population, self.layout = population, population.conditions.layout
        self.words, self.span = self.layout.words, outcome_words(self.layout)
        self.capacity = population.extra.shape[1]
        self.seen = np.zeros(self.span, np.int64)
        self.changes = Conditions(self.layout, 1)  # for Python: a change reads as a condition does

    def outcomes(self, slots: int | slice) -> np.ndarray:
        """For Python: outcomes, used or not, one to a row. Those of one rule are a view."""
        words = self.population.consequent[slots, 1 : 1 + self.capacity * self.span]
        return words.reshape(-1, self.span)

    def restored(self) -> None:
        population, words = self.population, self.words
        counts = population.consequent[: population.end, 0]
        most = self.capacity if self.capacity > 1 else 0
        require((counts >= 0) & (counts <= most), "a rule has too many outcomes")
        rows = self.outcomes(slice(population.end))
        as_conditions(self.layout, rows[:, :words], rows[:, words:-1]).restored()
        require((rows[:, -1] >= 0) & (rows[:, -1] < GAIN | LOSS), "an outcome has bad signals")
        chances = population.extra
        require((chances >= 0) & (chances <= 1), "a probability is out of range")

    @kernel
    def witness(self, before: Percept, after: Percept, reward: float, terminated: bool) -> None:
        """Set `seen`. An attribute that is missing on either side counts as unchanged."""
        layout, seen, words = self.layout, self.seen, self.words
        for word in range(words):
            seen[word] = 0
        for symbol in range(layout.symbols):
            differs = before.codes[symbol] != after.codes[symbol]
            seen[np.uint64(layout.symbol_word[symbol])] |= layout.symbol_mask[symbol] * differs
        for word in range(words):
            seen[word] &= before.known[word] & after.known[word]
            seen[words + word] = seen[word] & after.bits[word]
        seen[2 * words] = signals_of(reward, terminated)

    @kernel
    def stayed(self) -> bool:
        """Whether the episode goes on from where it was."""
        changes = self.seen[2 * self.words] & ENDS
        for word in range(self.words):
            changes |= self.seen[word]
        return changes == 0

    @kernel
    def is_enhanced(self, slot: int) -> bool:
        return self.population.consequent[slot, 0] > 0

    @kernel
    def count(self, slot: int) -> int:
        return max(self.population.consequent[slot, 0], 1)

    @kernel
    def signals(self, slot: int, outcome: int) -> int:
        return self.population.consequent[slot, (outcome + 1) * self.span]

    @kernel
    def anticipates_change(self, slot: int) -> bool:
        consequent = self.population.consequent
        anything = consequent[slot, 0] >> 1 | consequent[slot, self.span]
        for word in range(self.words):
            anything |= consequent[slot, 1 + word]
        return anything != 0

    @kernel
    def find_seen(self, slot: int) -> int:
        """Which of a rule's outcomes has come about, or `UNLISTED`."""
        for outcome in range(self.count(slot)):
            start, difference = 1 + outcome * self.span, 0
            for word in range(self.span):
                difference |= self.population.consequent[slot, start + word] ^ self.seen[word]
            if difference == 0:
                return outcome
        return UNLISTED

    @kernel
    def is_correctable(self, slot: int) -> bool:
        """Whether all that a plain rule anticipates did happen, so that it only says too little."""
        effect, seen, words = self.population.consequent[slot], self.seen, self.words
        wrong = effect[self.span] & ~seen[2 * words]
        for word in range(words):
            wrong |= effect[1 + word] & (
                ~seen[word] | effect[1 + words + word] ^ seen[words + word]
            )
        return wrong == 0

    @kernel
    def adopt_seen(self, draft: int, before: Percept) -> None:
        """Make a draft a plain rule for `seen`: each further change enters its condition too."""
        conditions = self.population.conditions
        for word in range(self.words):
            further = self.seen[word] & ~self.population.consequent[draft, 1 + word]
            conditions.care[draft, word] |= further
            conditions.bits[draft, word] |= further & before.bits[word]
        self.write_seen(draft, 0)
        self.population.extra[draft, 0] = 1.0

    @kernel
    def write_seen(self, draft: int, outcome: int) -> None:
        for word in range(self.span):
            self.population.consequent[draft, 1 + outcome * self.span + word] = self.seen[word]

    @kernel
    def list_seen(self, draft: int) -> int:
        """Add `seen` to an enhanced draft; in a full list, in place of the rarest outcome."""
        chances = self.population.extra[draft]
        outcome = self.population.consequent[draft, 0]
        if outcome < self.capacity:
            self.population.consequent[draft, 0] += 1
        else:
            outcome = 0
            for other in range(self.capacity):
                if chances[other] < chances[outcome]:
                    outcome = other
        self.write_seen(draft, outcome)
        chances[outcome] = 0.0
        return outcome

    @kernel
    def count_in(self, slot: int, outcome: int, rate: float) -> None:
        """Move an enhanced rule's probabilities towards one outcome."""
        chances = self.population.extra[slot]
        for other in range(self.count(slot)):
            chance = chances[other]
            chances[other] = chance + rate * ((other == outcome) - chance)

    @kernel
    def likeliest(self, slot: int) -> int:
        chances, found = self.population.extra[slot], 0
        for outcome in range(self.count(slot)):
            if chances[outcome] > chances[found]:
                found = outcome
        return found

    @kernel
    def apply(self, slot: int, outcome: int, before: Percept, after: Percept) -> int:
        """Make `after` what an outcome turns `before` into. Returns how many symbols differ."""
        effect, start = self.population.consequent[slot], 1 + outcome * self.span
        for word in range(self.words):
            changes = effect[start + word]
            after.bits[word] = before.bits[word] & ~changes | effect[start + self.words + word]
            after.known[word] = before.known[word] | changes
        unpack(after)
        differing = 0
        for symbol in range(self.layout.symbols):
            differing += before.codes[symbol] != after.codes[symbol]
        return differing
