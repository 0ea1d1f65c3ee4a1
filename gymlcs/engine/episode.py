"""The state of one running episode, kept apart from all that is learned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gymlcs.compiled import Bools, Floats, Ints, Slots, Struct, kernel, require
from gymlcs.encoding.layout import Layout, Percept
from gymlcs.engine.formulas import Derived
from gymlcs.engine.objects import Tracker
from gymlcs.model.definitions import DerivedColumn
from gymlcs.model.language import Language

# A match set or an action set.


DRAFTS = 2
"""The first slots, in which no rule lives."""


class RuleSet(Struct):
    """Slots of a population. `Population.prune` drops those whose rule has since been deleted."""

    size: int
    slots: Slots
    births: int
    """The population's count of births when the set was formed."""

    saved = ["size", "slots", "births"]

    def __init__(self, capacity: int) -> None:
        self.slots = np.zeros(capacity, np.int32)

    def restored(self) -> None:
        require(0 <= self.size <= len(self.slots), "a rule set's size is out of range")
        require((self.slots >= 0) & (self.slots < len(self.slots)), "a slot is out of range")
        require(self.slots[: self.size] >= DRAFTS, "a rule set holds a draft")
        require(len(np.unique(self.slots[: self.size])) == self.size, "a rule set repeats a rule")

    @kernel
    def append(self, slot: int) -> None:
        self.slots[self.size] = slot
        self.size += 1

    @kernel
    def copy_from(self, other: "RuleSet") -> None:
        self.size, self.births = other.size, other.births
        for place in range(other.size):
            self.slots[place] = other.slots[place]


NO_ACTION = -1


@dataclass(frozen=True)
class Task:
    """What a learner knows of its environment. The input is the observation, then any memory."""

    layout: Layout
    actions: int
    observed: int
    history: int
    register_bits: int
    always_write: bool
    seed: np.random.SeedSequence
    language: Language
    columns: Sequence[DerivedColumn] = ()

    @classmethod
    def of(cls, language: Language, seed: np.random.SeedSequence | None = None) -> "Task":
        layout = Layout(language.attributes, allows_missing=language.has_gaps)
        actions, observed = language.actions.count, len(language.observations.attributes)
        memory = language.history, language.register_bits, language.always_write
        seed = seed or np.random.SeedSequence(0)
        return cls(layout, actions, observed, *memory, seed, language, language.columns)


class Episode(Struct):
    layout: Layout
    observed: int
    history: int
    history_repeats: bool
    """Whether the history moves on even if the observation stays the same."""
    register_bits: int
    always_write: bool
    """Whether the register is written even if the observation stays the same."""
    tracker: Tracker
    derived: Derived
    mask_ends: Ints
    blank: Floats
    offered: Floats
    offered_mask: Bools
    """Python writes the next observation and mask here; nothing reads them until they pass."""

    inputs: Floats
    now: Percept
    previous_inputs: Floats
    before: Percept
    """During `learn`: the percept in which the action was taken."""
    legal: Bools
    notes: Floats
    """A system's own memory: zero at the start, and carried in `predict`'s state."""
    steps: int
    running: bool
    pending: bool
    exploit_trial: bool
    system_error: float
    """How far the action's prediction was from the payoff. A learner that has both sets it."""
    trial_return: float
    trial_error: float
    exploring: bool
    action: int
    last_action: int
    """Until `act` returns: the action that led to `now`, or `NO_ACTION` at the start."""
    forced: bool
    """During `commit`: whether the user gave the action."""
    outputs: Floats
    """The values of a real action, within their bounds. Its index is always 0. During a
    supervised `learn` with a label, they are the right ones.
    """
    write_mask: int
    write_bits: int
    """The internal action: which bits of the register this step sets, and to what."""
    label: int
    """The index of `info["correct_action"]`, for a supervised learner, or `NO_ACTION`."""
    step_duration: float
    """For a timed learner: the time that the step took, in the units of its discount."""
    prepared_at: int
    predictions: Floats
    """The prediction array: NaN for an action of which nothing is known."""
    weights: Floats
    match_set: RuleSet
    action_set: RuleSet

    saved = [
        *("inputs", "previous_inputs", "legal", "notes", "steps", "running", "pending"),
        *("exploit_trial", "exploring", "action", "write_mask", "write_bits", "prepared_at"),
        *("predictions", "weights", "match_set", "action_set"),
    ]
    non_finite = ["inputs", "previous_inputs", "predictions", "weights"]

    def __init__(self, task: Task, rule_slots: int = 1, notes: int = 0) -> None:
        layout = self.layout = task.layout
        self.observed, self.history = task.observed, task.history
        self.history_repeats = task.language.history_repeats
        self.register_bits, self.always_write = task.register_bits, task.always_write
        self.tracker, self.derived = Tracker(task.language), Derived(task.language, task.columns)
        self.mask_ends = task.language.actions.mask_ends
        self.has_memory = bool(task.history or task.register_bits or task.language.remembered)
        self.blank = np.array([attribute.blank for attribute in layout.attributes], float)
        for age in range(1, task.history + 1):
            self.blank[age * (task.observed + 1) + task.observed - 1] = NO_ACTION
        self.offered, self.offered_mask = np.zeros(task.observed), np.ones(task.actions, bool)
        self.inputs, self.previous_inputs = self.blank.copy(), self.blank.copy()
        self.now, self.before = Percept(layout), Percept(layout)
        self.legal, self.notes = np.ones(task.actions, bool), np.zeros(notes)
        self.predictions, self.weights = np.zeros(task.actions), np.zeros(task.actions)
        self.outputs = np.zeros(len(task.language.actions.outputs))
        self.match_set, self.action_set = RuleSet(rule_slots), RuleSet(rule_slots)
        self.step_duration = 1.0

    def noted(self) -> bytes:
        """All from this step that the next decision may depend on, beside its own input."""
        return self.notes.tobytes()

    def restored(self) -> None:
        allows_any = np.logical_or.reduceat(self.legal, [0, *self.mask_ends[:-1]])
        require(0 <= self.action < len(self.legal) and allows_any.all(), "a bad action or mask")
        require(self.running or not self.pending, "an action is pending outside an episode")
        for row, percept in (self.inputs, self.now), (self.previous_inputs, self.before):
            require(self.layout.first_fault(row) < 0, "an input is outside its space")
            percept.load(row)
        self.last_action = self.action if self.steps else NO_ACTION

    @kernel
    def begin(self) -> None:
        """Start with an empty memory."""
        for position in range(self.observed, self.layout.width):
            self.inputs[position] = self.blank[position]
        for note in range(len(self.notes)):
            self.notes[note] = 0.0
        self.steps = self.write_mask = self.write_bits = self.prepared_at = 0
        self.match_set.size = self.action_set.size = 0
        self.running, self.last_action = True, NO_ACTION
        self.system_error, self.trial_return, self.trial_error = math.nan, 0.0, 0.0

    @kernel
    def is_news(self) -> bool:
        """Whether the offered observation differs from the present one."""
        for position in range(self.observed):
            new, old = self.offered[position], self.inputs[position]
            if new != old and (new == new or old == old):
                return True
        return False

    @kernel
    def look(self) -> None:
        """Make the offered observation the present one."""
        for position in range(self.observed):
            self.inputs[position] = self.offered[position]
        if len(self.tracker.tracks):
            self.tracker.fill(self.inputs, self.previous_inputs, self.steps == 0)
        if len(self.derived.operations):
            self.derived.fill(self.inputs, self.previous_inputs, self.steps == 0)
        self.now.load(self.inputs)
        self.prepared_at = 0

    @kernel
    def take_mask(self, masked: bool) -> None:
        for action in range(len(self.legal)):
            legal = self.offered_mask[action] or not masked
            if legal != self.legal[action]:
                self.legal[action] = legal
                self.prepared_at = 0

    @kernel
    def offers_an_action(self) -> bool:
        start = 0
        for part in range(len(self.mask_ends)):
            legal = 0
            for action in range(start, self.mask_ends[part]):
                legal += self.offered_mask[action]
            if not legal:
                return False
            start = self.mask_ends[part]
        return True

    @kernel
    def advance(self) -> None:
        """The action has led to the offered observation: bring memory and percepts up to date."""
        width, pair = self.layout.width, self.observed + 1
        for position in range(width):
            self.previous_inputs[position] = self.inputs[position]
        self.before.copy_from(self.now)
        self.tracker.advance()
        changed = self.history + self.register_bits > 0 and self.is_news()
        if self.history and (changed or self.history_repeats):
            for position in range(self.observed + pair, self.observed + self.history * pair):
                self.inputs[position] = self.previous_inputs[position - pair]
            for position in range(self.observed):
                self.inputs[self.observed + position] = self.previous_inputs[position]
            self.inputs[2 * self.observed] = self.action
        if changed or self.always_write:
            for bit in range(self.register_bits):
                if self.write_mask >> bit & 1:
                    self.inputs[width - self.register_bits + bit] = self.write_bits >> bit & 1
        self.steps += 1
        self.look()
        self.last_action = self.action

    @kernel
    def replay(self, observed: Floats, starts: bool) -> None:
        """Move on to a recorded observation, which was checked when it was seen."""
        for position in range(self.observed):
            self.offered[position] = observed[position]
        if starts:
            self.begin()
            self.look()
        else:
            self.advance()

    @property
    def memory_size(self) -> int:
        """The length of a row of `predict`'s state; 0 without memory."""
        remembers = self.has_memory or len(self.notes)
        size = self.layout.width + 3 + len(self.tracker.tracks) + len(self.notes)
        return size if remembers else 0

    @kernel
    def store_memory(self, row: Floats) -> None:
        width = self.layout.width
        for position in range(width):
            row[position] = self.inputs[position]
        row[width], row[width + 1], row[width + 2] = self.action, self.write_mask, self.write_bits
        tracks = self.tracker.tracks
        for place in range(len(tracks)):
            row[np.uint64(width + 3 + place)] = tracks[place]
        for note in range(len(self.notes)):
            row[width + 3 + len(tracks) + note] = self.notes[note]

    @kernel
    def recall_memory(self, row: Floats) -> bool:
        """The inverse of `store_memory`. Returns False for a row that it did not write."""
        width = self.layout.width
        for position in range(width):
            self.inputs[position] = row[position]
        if self.layout.first_fault(self.inputs) >= 0 or not 0 <= row[width] < len(self.legal):
            return False
        self.action = int(row[width])
        self.write_mask, self.write_bits = int(row[width + 1]), int(row[width + 2])
        for note in range(len(self.notes)):
            self.notes[note] = row[width + 3 + len(self.tracker.tracks) + note]
        return self.tracker.recall(row, width + 3)
