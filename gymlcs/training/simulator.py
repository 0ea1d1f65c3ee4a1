"""An environment in which policies play seeded episodes, all paid from one budget of steps."""

import copy
import itertools
import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from gymlcs.training.normalise import normalised
from gymlcs.training.rollout import Outcome, Predicts, Rollout, time_limit
from gymlcs.training.stopping import Stop

ENDLESS_CUT = 3_000
"""Once an episode has outlasted the horizon, later ones get so many steps, or twice the longest
that has ended. The task has no time limit within reach, and more steps would show no more."""
_LONGEST_WAIT = 150_000
"""For the end of an episode, unless the environment states a later time limit."""
_SAMPLE = 1_000
_SERIES = 2**20
"""The seeds in a series. No two series share one."""

Watch = Callable[[Any, Any, Any], bool | None]
"""Gets each observation, its info and the action. True cuts the episode off."""


class OutOfSteps(Exception):
    """The budget ran out, or the work was stopped. The episode that was running is lost."""


class Simulator:
    """Equal seeds give equal starts and luck, also where the environment draws from `np.random`.

    So it reseeds that and `random`, and should be used inside `global_seed`, which restores them.
    """

    def __init__(
        self,
        env: Any,
        steps: int,
        seed: int | None,
        *,
        affordable: int = ENDLESS_CUT,
        stop: Stop | None = None,
        show: Callable[[int], None] = lambda _: None,
    ) -> None:
        """`affordable` is the most steps for one episode. `show` is told the steps used so far."""
        self.env, self.budget, self.used, self.show = normalised(env), steps, 0, show
        self.stop, self._limit = stop or Stop(), steps
        self.time_limit = time_limit(self.env)
        self.horizon = min(affordable, max(_LONGEST_WAIT, self.time_limit))
        self.longest = Outcome(0.0, 0)
        """Of the episodes so far."""
        self.masked = False
        """Whether an episode has begun with an action mask in its info."""
        self.sample: list[tuple[Any, Any, bool]] = []
        """The first observations, with their infos and whether each began an episode. A list can
        still be made from them if the environment fails."""
        self.random = np.random.default_rng(seed)
        self._next_seed = self.new_seed()

    @property
    def left(self) -> int:
        """The steps that the present phase may still take."""
        return 0 if self.stop() else self._limit - self.used

    def new_seed(self) -> int:
        return int(self.random.integers(2**30))

    def fresh(self) -> range:
        """A series of seeds that nobody has played."""
        self._next_seed = (self._next_seed + _SERIES) % (2**31 - _SERIES)
        return range(self._next_seed, self._next_seed + _SERIES)

    @contextmanager
    def phase(self, steps: float = math.inf) -> Iterator[None]:
        """A part of the work, which ends quietly once it has had these steps or is stopped.

        An error in it stops the work, so that what earlier parts have found is not lost.
        """
        outer, self._limit = self._limit, int(min(self._limit, self.used + max(steps, 0)))
        try:
            with self.stop.forcible(True):
                yield
        except OutOfSteps:
            pass
        except (Exception, KeyboardInterrupt) as cause:
            self.stop.ask(cause)
        finally:
            self._limit = outer

    def trial(self, policy: Predicts, seeds: range | None = None) -> "Trial":
        return Trial(partial(self.play, policy), seeds or self.fresh())

    def glimpse(self, policy: Predicts, seeds: range, steps: int) -> "Trial":
        """A trial of the first steps of each episode, for a rough choice that must be cheap."""

        def play(seed: int) -> Outcome:
            taken = itertools.count()
            return self.play(policy, seed, lambda *_: next(taken) >= steps)

        return Trial(play, seeds)

    def play(
        self, policy: Predicts, seed: int, watch: Watch | None = None, options: Any = None
    ) -> Outcome:
        """One whole episode, if it can be afforded. An error in it stops the work."""
        if self.left <= 0:
            raise OutOfSteps
        try:
            outcome = self._play(policy, seed, watch, options)
        except OutOfSteps:
            raise
        except (Exception, KeyboardInterrupt) as cause:
            self.stop.ask(cause)
            raise OutOfSteps from cause
        self.longest = max(self.longest, outcome, key=lambda it: it.length)
        return outcome

    def _play(self, policy: Predicts, seed: int, watch: Watch | None, options: Any) -> Outcome:
        random.seed(seed)
        np.random.seed(seed)
        episode, stop = Rollout(policy, self.env, seed, options), self.stop
        self.masked |= episode.mask is not None
        endless_cut, at_that_cut = max(ENDLESS_CUT, 2 * self.longest.length), None
        try:
            for action in episode.steps(min(self.horizon, self.left)):
                if stop.cause and stop():
                    raise OutOfSteps
                if episode.length == endless_cut:
                    at_that_cut = episode.outcome
                if len(self.sample) < _SAMPLE:
                    seen, mask = copy.deepcopy((episode.observation, episode.mask))
                    self.sample.append((seen, {"action_mask": mask}, not episode.length))
                if watch and watch(episode.observation, episode.info, action):
                    return episode.outcome
        finally:
            self.used += episode.length
            self.show(self.used)
        outcome = episode.outcome
        if outcome.cut and outcome.length < self.horizon:
            raise OutOfSteps
        if outcome.cut and at_that_cut:
            self.horizon, outcome = endless_cut, at_that_cut
        return outcome


class Trial:
    """How one policy does on a series of seeds. Each episode is played when first asked for."""

    def __init__(self, play: Callable[[int], Outcome], seeds: range) -> None:
        self._play, self.seeds = play, seeds
        self.outcomes: list[Outcome] = []
        self.steps = 0

    def __getitem__(self, episode: int) -> Outcome:
        while len(self.outcomes) <= episode:
            if len(self.outcomes) == len(self.seeds):
                raise OutOfSteps
            self.outcomes.append(self._play(self.seeds[len(self.outcomes)]))
            self.steps += self.outcomes[-1].length
        return self.outcomes[episode]

    def extend(self, steps: float, episodes: float = math.inf) -> None:
        """Play until it has had these steps or these episodes, and at least one."""
        while not self.outcomes or (self.steps < steps and len(self.outcomes) < episodes):
            self[len(self.outcomes)]

    @property
    def returns(self) -> np.ndarray:
        return np.array([outcome.earned for outcome in self.outcomes])
