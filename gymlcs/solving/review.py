"""Plays a finished list, with and without each of its rules, and lists of other lengths."""

from collections.abc import Iterable

import numpy as np

from gymlcs.lists.player import ListPlayer
from gymlcs.lists.simpler import lengths_below
from gymlcs.model.estimate import Estimate
from gymlcs.model.policy import Policy
from gymlcs.model.review import Review
from gymlcs.solving.list_trial import ListTrial
from gymlcs.training.simulator import Simulator, Trial

USUAL_STEPS, MOST_STEPS = 20_000, 100_000
_SHARE_OF_SEARCH = 0.2
"""A list that took long to find may be reviewed for longer."""
_FEWEST_EPISODES, _MOST_EPISODES = 5, 2_000
_MOST_DELETIONS = 30
"""In a longer list, only the rules that decide most often are tried."""


def review(policy: Policy, simulator: Simulator, others: Iterable[Policy] = ()) -> Review:
    """As far as the simulator's steps allow.

    The table shows the `others`, and fills the gaps by deleting rules.
    """
    steps = min(max(USUAL_STEPS, int(_SHARE_OF_SEARCH * simulator.used)), MOST_STEPS)
    reviewer = _Reviewer(policy, simulator)
    with simulator.phase():
        reviewer.measure([it for it in others if len(it.clauses) != len(policy.clauses)], steps)
    return reviewer.result()


class _Reviewer:
    """All lists play the same episodes, each as many as its part of the steps allows."""

    def __init__(self, policy: Policy, simulator: Simulator) -> None:
        self.own, self.simulator = ListTrial(simulator, policy), simulator
        self.clauses = tuple(policy.clauses)
        self.losses: dict[int, Estimate] = {}
        self.returns: dict[int, Estimate] = {}
        self.steps_each = self.most_steps_each = 0

    def measure(self, others: list[Policy], steps: int) -> None:
        length, left = len(self.clauses), self.simulator.left
        lengths = [n for n in lengths_below(length) if all(len(it.clauses) != n for it in others)]
        parts = 2 + min(length - 1, _MOST_DELETIONS) + len(others) + len(lengths)
        self.steps_each, self.most_steps_each = min(steps, left // 2) // parts, left // (2 * parts)
        self.enter(length, self.earned_in(self.own, _MOST_EPISODES, 2))
        episodes, uses = len(self.own.outcomes), self.counts()[0]
        for place in np.argsort(-uses[:-1], kind="stable")[:_MOST_DELETIONS].tolist():
            earned = self.earned_in(self.without([place]), episodes)
            self.losses[place] = Estimate.of(self.own.returns[: len(earned)] - earned)
        worth = {place: loss.mean for place, loss in self.losses.items()}
        dispensable = sorted(range(length - 1), key=lambda at: (worth.get(at, 0), uses[at]))
        for other in others:
            trial = self.simulator.trial(ListPlayer(other), self.own.seeds)
            self.enter(len(other.clauses), self.earned_in(trial, episodes))
        for shorter in lengths:
            trial = self.without(dispensable[: length - shorter])
            self.enter(shorter, self.earned_in(trial, episodes))

    def earned_in(self, trial: Trial, episodes: int, parts: int = 1) -> np.ndarray:
        """Long episodes may take more than their part, while the budget has room."""
        start = self.simulator.used
        for episode in range(episodes):
            trial[episode]
            used, few = self.simulator.used - start, episode + 1 < _FEWEST_EPISODES
            if used >= parts * self.steps_each and (not few or used >= self.most_steps_each):
                break
        return trial.returns

    def without(self, places: list[int]) -> Trial:
        return self.own.variant(tuple(it for at, it in enumerate(self.clauses) if at not in places))

    def enter(self, length: int, earned: np.ndarray) -> None:
        estimate = Estimate.of(earned)
        self.returns[length] = max(estimate, self.returns.get(length, estimate))

    def counts(self) -> np.ndarray:
        counts = np.zeros((2, len(self.clauses)), np.int64)
        for recording in self.own.recordings:
            self.own.player.decisions(recording, counts)
        return counts

    def result(self) -> Review:
        masked = self.simulator.masked
        if not self.own.recordings:
            return Review(masked)
        steps = sum(len(recording.inputs) for recording in self.own.recordings)
        shares, skips = map(tuple, (self.counts() / steps).tolist())
        losses = tuple(map(self.losses.get, range(len(self.clauses))))
        return Review(masked, shares, skips, losses, dict(sorted(self.returns.items())))
