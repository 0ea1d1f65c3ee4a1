"""Lessons weighed by the teacher's critic.

In a game one step in some hundreds is fatal, and most do not matter. So a list that agrees with its
teacher nearly everywhere may still die early. The critic tells which disagreements were to blame.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gymlcs.lists.player import ListPlayer
from gymlcs.solving.distillation.lessons import Lessons, WatchedStep
from gymlcs.solving.distillation.teacher import Teacher, likings_from
from gymlcs.training.simulator import Simulator

LONGEST_LESSON = 3_000
KEPT = 1_200
"""Of the steps of one round."""
BLAME_DECAY = 0.5
"""The share of a bad surprise that is also laid on the step before."""
_LEAD = 0.5
"""Worths are scaled so that the best action everywhere leads the average one by this."""


class Played(NamedTuple):
    """An episode. Each array has a row for each step."""

    rows: np.ndarray
    legal: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminated: bool

    def steps(self) -> Iterator[WatchedStep]:
        for at, row in enumerate(self.rows):
            yield WatchedStep(row, self.legal[at].tobytes(), self.actions[at], np.zeros(0), not at)


class Graded(NamedTuple):
    bits: np.ndarray
    legal: np.ndarray
    likings: np.ndarray
    blame: np.ndarray


def blame_of(
    rewards: np.ndarray, values: np.ndarray, liked: np.ndarray, discount: float, terminated: bool
) -> np.ndarray:
    """How much worse things went than expected, as far as the teacher disliked the action.

    A[t] = r[t] + γ V[t+1] - V[t] + γ λ A[t+1], and the blame is max(0, -A[t]) (1 - liking[t]).
    """
    advantages = rewards + discount * np.append(values[1:], 0.0) - values
    advantages[-1] *= terminated  # otherwise the next value is not known
    listed = advantages.tolist()
    for step in reversed(range(len(listed) - 1)):
        listed[step] += discount * BLAME_DECAY * listed[step + 1]
    return np.maximum(-np.array(listed), 0.0) * (1.0 - liked)


class BlamedLessons:
    def __init__(self, teacher: Teacher, simulator: Simulator) -> None:
        self.teacher, self.simulator = teacher, simulator
        self.reader = Lessons(teacher, simulator)
        self._kept: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def __len__(self) -> int:
        return sum(len(bits) for bits, _, _ in self._kept)

    def study_teacher(self, steps: float) -> None:
        """Its own steps place the thresholds, and all weigh alike."""
        episodes: list[Played] = []
        with self.simulator.phase():
            episodes += self._play(self.teacher.policy, steps)
        self.reader.place_thresholds([[*it.steps()] for it in episodes])
        graded = map(self._graded, episodes)
        self._keep([it._replace(blame=0 * it.blame) for it in graded], 2 * KEPT)

    def learn_from(self, player: ListPlayer, steps: float) -> float:
        """From one round of a list's episodes. Returns their mean return, as far as they went."""
        episodes = [*self._play(player, steps)]
        self._keep([*map(self._graded, episodes)], KEPT)
        return float(np.mean([it.rewards.sum() for it in episodes] or -math.inf))

    def _play(self, player: Any, steps: float) -> Iterator[Played]:
        """Fresh episodes, until about so many steps are taken. Long ones are cut."""
        simulator, episode = self.simulator, player.predictor.episode
        end, seeds, noted = simulator.used + max(steps, 1), iter(simulator.fresh()), list[Any]()

        def watch(*_: Any) -> None:
            seen = episode.offered.copy(), episode.legal.copy()
            noted.append((*seen, episode.action, simulator.playing.earned))

        while simulator.used < end and simulator.left:
            most = min(math.ceil(steps) or 1, LONGEST_LESSON, simulator.horizon, simulator.left)
            outcome = simulator.play(player, next(seeds), watch, most=most)
            rows, legal, actions, so_far = map(np.array, zip(*noted, strict=True))
            noted.clear()
            rewards = np.diff(so_far, append=outcome.earned)
            yield Played(rows, legal, actions, rewards, outcome.terminated)

    def _graded(self, episode: Played) -> Graded:
        (rows, legal, actions, rewards, terminated), critic = episode, self.teacher.policy
        chances, values = critic.appraise(rows, legal, actions)
        likings = likings_from(chances)
        liked = likings[np.arange(len(actions)), actions]
        blame = blame_of(rewards, values, liked, critic.config.discount, terminated)
        return Graded(self.reader.bits_along(rows, actions), legal, likings, blame)

    def _keep(self, episodes: list[Graded], count: int) -> None:
        """Half of the weight goes by blame. Heavy steps are kept, and a fair sample of the rest."""
        if not episodes:
            return
        bits, legal, likings, blame = map(np.concatenate, zip(*episodes, strict=True))
        weights = 1 + blame / (blame.mean() or 1)
        weights *= count / weights.sum()
        kept = self.simulator.random.random(len(weights)) < weights
        worth = likings[kept] * np.maximum(weights[kept], 1)[:, None]
        self._kept.append((bits[kept], legal[kept], worth))

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `Lessons.arrays`."""
        bits, legal, worth = map(np.concatenate, zip(*self._kept, strict=True))
        lead = (worth.max(axis=1) - worth.sum(axis=1) / legal.sum(axis=1)).sum()
        return bits, legal, worth * _LEAD / (lead or 1)
