"""The part of a reward that is the change in some function of the state (Ng et al. 1999).

Predicted step by step, its errors would add up over an episode. Taken out, they count once.
"""

import numpy as np

from gymlcs.compiled import Floats, Ints, Struct, kernel
from gymlcs.compiled.vectors import CHAINS, Singles, Singles2D, padded
from gymlcs.dynamics.network import BATCH, Ensemble, unseen_among
from gymlcs.dynamics.senses import Senses
from gymlcs.engine.random import Random

_SIZE = 20.0
"""Of a potential, in mean deviations of the reward."""
_PAIRS, _LITTLE = BATCH // 2, 0.4


class Potential(Struct):
    unit: float
    """0 if there is none."""
    of_state: int
    network: Ensemble
    before: Singles2D
    after: Singles2D
    rewards: Floats
    rows: Ints
    drawn: Ints
    errors: Floats
    random: Random

    def __init__(self, senses: Senses, random: np.random.Generator) -> None:
        self.of_state, self.random = senses.of_state, Random(int(random.integers(2**62)))
        self.network = Ensemble(1, padded(senses.of_state + 1, CHAINS), 1, random)
        self.before = self.after = np.zeros((0, 0), np.float32)
        self.rewards, self.errors = np.zeros(0), np.zeros(_PAIRS)
        self.rows = self.drawn = np.zeros(_PAIRS, np.int64)

    def take_out(
        self,
        before: np.ndarray,
        after: np.ndarray,
        rewards: np.ndarray,
        rival: np.ndarray,
        updates: int,
    ) -> np.ndarray:
        """What is left of these steps' rewards. Along a few paths, any rewards are the changes of
        something. So that is all of them, unless in stretches that it has not seen it leaves
        little, and less than a `rival` explanation does.
        """
        is_unseen = unseen_among(len(rewards))
        if not (self.of_state and is_unseen.any() and (deviation := _deviation(rewards)) > 1e-300):
            return rewards
        self.before, self.after, self.rewards = before, after, rewards / deviation
        self.rows = np.flatnonzero(~is_unseen)
        self.network.train(self, updates)
        self.unit, left = _SIZE * deviation, rewards.copy()
        self.subtract_from(left)
        own, whole, its = (_deviation(it[is_unseen]) for it in (left, rewards, rival))
        if own < min(_LITTLE * whole, its):
            return left
        self.unit = 0.0
        return rewards

    @kernel
    def of(self, inputs: Singles) -> float:
        if self.unit == 0:
            return 0.0
        self.show(inputs, self.network.batch[0])
        self.network.answer(0, 0)
        return self.unit * self.network.last.sums[0, 0]

    @kernel
    def subtract_from(self, rewards: Floats) -> None:
        for row in range(len(rewards)):
            rewards[row] -= self.of(self.after[row]) - self.of(self.before[row])

    @kernel
    def show(self, inputs: Singles, own: Singles) -> None:
        for at in range(self.of_state):
            own[at] = inputs[at]
        own[len(own) - 1] = 1

    @kernel
    def draw(self, batch: Singles2D) -> None:
        for pair in range(_PAIRS):
            row = self.drawn[pair] = self.rows[self.random.below(len(self.rows))]
            self.show(self.before[row], batch[2 * pair])
            self.show(self.after[row], batch[2 * pair + 1])

    @kernel
    def judge(self, answers: Singles2D, blame: Singles2D) -> None:
        """What every step earns or costs is no error."""
        mean = 0.0
        for pair in range(_PAIRS):
            change = _SIZE * (answers[2 * pair + 1, 0] - answers[2 * pair, 0])
            self.errors[pair] = change - self.rewards[self.drawn[pair]]
            mean += self.errors[pair] / _PAIRS
        for pair in range(_PAIRS):
            error = min(max(self.errors[pair] - mean, -1.0), 1.0)
            blame[2 * pair, 0], blame[2 * pair + 1, 0] = -error, error


def _deviation(values: np.ndarray) -> float:
    return float(abs(values - np.median(values)).mean())
