"""What PGCS keeps of its steps: a batch, an episode's path without loops, and its best moves."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.policy_gradient.settings import LONGEST_PATH
from gymlcs.compiled import (
    Bools,
    Floats,
    Floats2D,
    Ints,
    Ints2D,
    Struct,
    array_field,
    kernel,
    require,
)
from gymlcs.lists.vocabulary import Vocabulary

STEP = np.dtype(
    [
        ("action", np.int64),
        ("own", np.int64),  # 1 if the action was drawn from the policy
        ("goes_on", np.int64),  # 0 if it terminated its episode
        ("follows", np.int64),  # in a batch, how many rows back its episode's last step is, or 0
        ("digest", np.int64),
        ("reward", np.float64),  # in the memory of good moves, the return
        ("novelty", np.float64),
        ("value", np.float64),
        ("next_value", np.float64),
    ]
)


class StepRows(Struct):
    """Ordered values are kept beside the bits, since their thresholds move."""

    size: int
    steps: Annotated[NDArray[Any], array_field(STEP)]
    bits: Ints2D
    values: Floats2D
    legal: Annotated[NDArray[np.bool_], array_field(np.bool_, 2)]

    saved = ["size", "steps", "bits", "values", "legal"]
    non_finite = ["values"]

    def __init__(self, capacity: int, vocabulary: Vocabulary, actions: int) -> None:
        self.steps, self.legal = np.zeros(capacity, STEP), np.zeros((capacity, actions), bool)
        self.bits = np.zeros((capacity, 2 * vocabulary.words), np.int64)
        self.values = np.zeros((capacity, vocabulary.dimensions))

    def restored(self) -> None:
        steps, rows = self.steps, np.arange(len(self.steps))
        require(0 <= self.size <= len(steps), "a count of steps is out of range")
        require((steps["action"] >= 0) & (steps["action"] < self.legal.shape[1]), "a bad action")
        require((steps["follows"] >= 0) & (steps["follows"] <= rows), "a step follows no other")
        require(self.legal[rows, steps["action"]][: self.size], "an action was not legal")

    @kernel
    def write(self, row: int, bits: Ints, values: Floats, legal: Bools) -> None:
        for word in range(len(bits)):
            self.bits[row, word] = bits[word]
        for dimension in range(len(values)):
            self.values[row, dimension] = values[dimension]
        for action in range(len(legal)):
            self.legal[row, action] = legal[action]

    @kernel
    def take(self, row: int, other: "StepRows", source: int) -> None:
        self.write(row, other.bits[source], other.values[source], other.legal[source])
        self.steps[row] = other.steps[source]


class Path(StepRows):
    """An episode as it would have gone without its loops."""

    def __init__(self, vocabulary: Vocabulary, actions: int) -> None:
        super().__init__(LONGEST_PATH, vocabulary, actions)

    @kernel
    def extend(self, latest: StepRows) -> None:
        """Back at an observation, only the action that left it for good counts."""
        step = latest.steps[0]
        for row in range(self.size):
            if self.steps[row].digest == step.digest:
                self.steps[row].action, self.steps[row].reward = step.action, step.reward
                self.legal[row, step.action] = True
                self.size = row + 1
                return
        if self.size == LONGEST_PATH:  # the discount leaves little for the older half
            self.size //= 2
            for row in range(self.size):
                self.take(row, self, row + self.size)
        self.take(self.size, latest, 0)
        self.size += 1


class GoodMoves(StepRows):
    """The latest steps that earned more than was expected of them (after Oh et al. 2018)."""

    added: int

    saved = ["added"]

    @kernel
    def remember(self, path: Path, discount: float, large_reward: float) -> None:
        earned = 0.0
        for source in range(path.size - 1, -1, -1):
            earned = path.steps[source].reward + discount * earned
            if earned > path.steps[source].value * large_reward:
                row = self.added % len(self.steps)
                self.take(row, path, source)
                self.steps[row].reward = earned
                self.added += 1
                self.size = min(self.size + 1, len(self.steps))
