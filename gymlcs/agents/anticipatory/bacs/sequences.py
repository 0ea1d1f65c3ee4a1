"""Sequences of actions: each as one number, and what an episode remembers of them."""

from collections.abc import Iterable

import numpy as np

from gymlcs.compiled import Bools, Ints, Ints2D, kernel, require
from gymlcs.encoding.layout import MISSING, Layout, Percept
from gymlcs.engine.episode import NO_ACTION, Episode, Task
from gymlcs.population.population import NOWHERE

# A sequence of actions as one number: each digit is an action's index plus one.
#
# The base is the number of actions plus one, and the first action is the highest digit. So 0 is the
# empty sequence, and a shorter sequence is a smaller number.


LIMIT = 2**53
"""Every sequence is below this, so that a float in `predict`'s state holds it exactly."""


def packed(actions: Iterable[int], base: int) -> int:
    sequence = 0
    for action in actions:
        sequence = sequence * base + action + 1
    return sequence


def unpacked(sequence: int, base: int) -> list[int]:
    return [*unpacked(sequence // base, base), sequence % base - 1] if sequence > 0 else []


def is_sequence(sequence: int, base: int, longest: int) -> bool:
    return 0 <= sequence < base**longest and -1 not in unpacked(sequence, base)


@kernel
def length(sequence: int, base: int) -> int:
    digits = 0
    while sequence > 0:
        sequence, digits = sequence // base, digits + 1
    return digits


@kernel
def split(sequence: int, base: int) -> tuple[int, int]:
    """The first action, which is `NO_ACTION` if there is none, and the rest."""
    place = 1
    while place <= sequence // base:
        place *= base
    return sequence // place - 1, sequence % place


@kernel
def joined(head: int, tail: int, base: int) -> int:
    for _ in range(length(tail, base)):
        head *= base
    return head + tail


# What an episode remembers of the sequence under way, and of the decision before it.


class SequenceEpisode(Episode):
    """Its one note is the sequence from the latest action on, or 0 if no action is to follow."""

    base: int
    resumed: int
    """After `decide`: the rest of the sequence with which it went on, or 0 after a new choice."""
    done: int
    """The part of the sequence that has been taken."""
    trail: Ints2D
    """The binned situation of the decision, and then the one after each action."""
    options: Bools
    """The actions that were legal at the decision."""
    earned: float
    discounting: float
    """The payoff of `done` is `earned`, plus this times the worth of where it has led."""
    rule: int
    rule_birth: int
    """The rule that was chosen, or `NOWHERE` for a bare action."""
    earlier_situation: Ints
    earlier_rule: int
    earlier_birth: int
    """The same of the decision before."""

    saved = [
        *("done", "trail", "options", "earned", "discounting", "rule", "rule_birth"),
        *("earlier_situation", "earlier_rule", "earlier_birth"),
    ]

    def __init__(self, task: Task, rule_slots: int, binned: Layout, longest: int) -> None:
        super().__init__(task, rule_slots, notes=1)
        self.base, self.binned, self.longest = task.actions + 1, binned, longest
        self.trail = np.zeros((longest + 1, binned.symbols), np.int64)
        self.earlier_situation = np.zeros(binned.symbols, np.int64)
        self.options = np.ones(task.actions, bool)

    def restored(self) -> None:
        super().restored()
        check_codes(self.binned, np.vstack([self.trail, self.earlier_situation]))
        note, base = self.notes[0], self.base
        require(is_sequence(int(note), base, self.longest), "a bad sequence")
        later = unpacked(int(note), base)[1:]
        room = self.longest - len(later) - self.pending
        require(is_sequence(self.done, base, room), "a sequence is too long")
        require(abs(self.earned) < 1e150 and 0 <= self.discounting <= 1, "a payoff is absurd")
        for slot in self.rule, self.earlier_rule:
            require(0 <= slot < len(self.action_set.slots), "a slot is out of range")

    @kernel
    def under_way(self) -> int:
        """The note. It may have come from a user, in `predict`'s state."""
        return int(self.notes[0]) if 0.0 < self.notes[0] < LIMIT else 0

    @kernel
    def follow(self, sequence: int) -> None:
        """The first action of this sequence is being taken."""
        self.notes[0] = sequence if sequence >= self.base else 0

    @kernel
    def sequel(self) -> int:
        """The rest of the sequence; 0 if it is over, was left, or its next action is not legal."""
        taken, rest = split(self.under_way(), self.base)
        action, _ = split(rest, self.base)
        return (
            rest if taken == self.last_action and action != NO_ACTION and self.legal[action] else 0
        )

    @kernel
    def open_decision(self, situation: Percept, rule: int, birth: int) -> None:
        finished = self.steps > 0 and self.under_way() == 0
        self.earlier_rule, self.earlier_birth = self.rule if finished else NOWHERE, self.rule_birth
        self.rule, self.rule_birth = rule, birth
        for symbol in range(len(situation.codes)):
            self.earlier_situation[symbol] = self.trail[0, symbol]
            self.trail[0, symbol] = situation.codes[symbol]
        for action in range(len(self.legal)):
            self.options[action] = self.legal[action]
        self.done, self.earned, self.discounting = 0, 0.0, 1.0

    @kernel
    def arrive(self, situation: Percept) -> bool:
        """Add a step to the trail. Returns whether a later action has led back onto it."""
        self.done = self.done * self.base + self.action + 1
        taken, looped = length(self.done, self.base), False
        for earlier in range(taken):
            same = True
            for symbol in range(len(situation.codes)):
                self.trail[taken, symbol] = situation.codes[symbol]
                same &= self.trail[earlier, symbol] == situation.codes[symbol]
            looped |= same
        return looped and taken > 1


def check_codes(binned: Layout, codes: np.ndarray) -> None:
    require((codes >= MISSING) & (codes < binned.symbol_count), "a situation has a bad symbol")
