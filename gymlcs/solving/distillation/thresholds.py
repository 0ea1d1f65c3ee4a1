"""Distils any teacher with discrete actions, by fitting a list, playing it, and fitting again.

A list that is fitted once strays into situations that its teacher never met, and loops there. So
the teacher is asked about the list's own episodes too (after DAgger, Ross et al. 2011).
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from gymlcs.lists.draft import Draft
from gymlcs.lists.local_search import LocalSearch
from gymlcs.lists.player import ListPlayer
from gymlcs.lists.simpler import lengths_below
from gymlcs.solving.distillation.games import GameDistiller, is_a_game
from gymlcs.solving.distillation.lessons import Lessons, WatchedStep
from gymlcs.solving.distillation.literals import Literals
from gymlcs.solving.distillation.teacher import Found, Teacher, are_too_few
from gymlcs.training.judge import THOROUGH_STEPS, Judge
from gymlcs.training.rollout import Outcome
from gymlcs.training.simulator import Trial

FIRST_PRICE, DISCOUNT = 0.004, 0.75
"""A rule or test must please the teacher in this share of the steps; less after each failure."""
ROUNDS, SHORTENINGS = 16, 5
"""The most lists that may fail before one passes, and afterwards."""
TESTS, TEST_STEPS = 12, 50_000
"""The teacher's steps in one test. A small budget is spread so that it alone could play so many."""
MOVES, HASTY_MOVES = 200, 20
LESSON_STEPS, LESSON_EPISODES = 3_000, 20
"""Of each test, episodes are learned from until both counts are reached."""
MOST_RULES = 200
RULE_WORTH = 0.15
"""Without `max_rules`, a further rule must make up this share of a tolerance."""
HOPELESS = 4.0
"""A list that clearly loses so many tolerances is tested no further. While there is time to find
one that passes, one tolerance is enough: the size of a loss matters only if none does."""


@dataclass
class Attempt:
    rules: list[Draft]
    loss: float = math.inf
    """Beside the teacher, in tolerances. It stays infinite if the steps run out first."""


class Distiller:
    def __init__(self, teacher: Teacher, judge: Judge, max_rules: int | None) -> None:
        self.teacher, self.judge, self.simulator = teacher, judge, judge.simulator
        self.lessons, self.steps = Lessons(teacher, judge.simulator), judge.simulator.left
        self.attempts: list[Attempt] = []
        self.most_rules, self.price = max_rules or MOST_RULES, FIRST_PRICE
        self.rule_worth = RULE_WORTH if max_rules is None else 1e-6  # then it only breaks ties
        self.max_rules, self.collapse = max_rules, math.inf

    def distil(self) -> Found | None:
        """The best list that it finds. None if the teacher could not be watched."""
        if not self.study_teacher():
            return None
        if self.teacher.has_critic and is_a_game(self.taught, self.judge.chance):
            return GameDistiller(self.teacher, self.judge, self.max_rules).distil()
        with self.simulator.phase():
            self.lengthen()
            self.shorten()
        if not self.attempts:
            return None
        best = self.best
        others = [it.rules for it in sorted(self.attempts, key=self.merit) if it is not best]
        by_length = {len(rules): rules for rules in [*self.sketches(best.rules), *others]}
        as_list = self.literals.as_list
        return Found(as_list(best.rules), [*map(as_list, by_length.values())], best.loss)

    def merit(self, attempt: Attempt) -> float:
        """How far a list falls short, in tolerances, and a little for each of its rules."""
        return min(1 - attempt.loss, 0) - self.rule_worth * len(attempt.rules)

    @property
    def best(self) -> Attempt:
        return max(reversed(self.attempts), key=self.merit)

    def lengthen(self) -> None:
        """Make rules cheaper until a list passes, or is too long to be worth it if it did."""
        rules, most_rules = [Draft[int]((), 0)], self.most_rules
        for _ in range(ROUNDS):
            if (attempt := self.attempt(rules, most_rules)).loss <= 1 or not self.simulator.left:
                return
            rules, self.price = attempt.rules, self.price * DISCOUNT
            most_rules = int(np.clip(-self.merit(self.best) / self.rule_worth, 1, most_rules))

    def shorten(self) -> None:
        failures, rules = 0, self.best.rules
        while failures < SHORTENINGS and (size := len(self.best.rules)) > 1 and self.simulator.left:
            attempt = self.attempt(rules, size - 1 - size // 8 * (not failures))
            failures, rules = failures + (attempt is not self.best), attempt.rules

    def sketches(self, rules: list[Draft]) -> list[list[Draft]]:
        """Hasty lists of fewer rules, which have not played."""
        found, situations = [], self.lessons.arrays()
        for length in [] if self.simulator.stop.cause else lengths_below(len(rules)):
            costs = self.literals.costs
            search = LocalSearch(situations, costs, self.price, length, self.simulator.random)
            found.append(rules := search.improved(rules, HASTY_MOVES))
        return found

    def study_teacher(self) -> bool:
        """Find how the teacher plays best, and take the first lessons. Returns whether it could."""
        teacher, seeds = self.teacher, self.simulator.fresh()
        trial, episodes = self.watch_teacher(seeds)
        if teacher.draws_actions and trial.outcomes:
            teacher.sampling = True
            drawn, its_episodes = self.watch_teacher(seeds)
            rivalry = self.judge.compare(trial.outcomes, drawn.outcomes)
            teacher.sampling = bool(drawn.outcomes) and any(
                rivalry.losses[measure].mean > 0 for measure in ("return", "collapses")
            )
            trial, episodes = (drawn, its_episodes) if teacher.sampling else (trial, episodes)
        if not trial.outcomes and are_too_few(sum(map(len, episodes)), self.simulator):
            return False
        self.collapse = self.judge.compare(trial.outcomes, trial.outcomes).collapse
        self.taught = trial.outcomes
        self.lessons.place_thresholds(episodes)
        for steps in episodes:
            self.lessons.learn(steps)
        self.literals = Literals(self.lessons.vocabulary)
        return True

    def watch_teacher(self, seeds: range) -> tuple[Trial, list[list[WatchedStep]]]:
        """The steps of its first episodes, of which the last may be unfinished."""
        episodes: list[list[WatchedStep]] = []
        enough = min(2 * LESSON_STEPS, self.steps // 10)

        def play(seed: int) -> Outcome:
            if trial.steps > enough:
                return self.simulator.play(self.teacher, seed)
            episodes.append([])
            return self.lessons.watch(self.teacher, seed, episodes[-1])

        trial = Trial(play, seeds)
        with self.simulator.phase():
            trial.extend(enough)
            trial.extend(min(4 * LESSON_STEPS, self.steps // 10), 200)
        return trial, episodes

    def attempt(self, rules: list[Draft], most_rules: int) -> Attempt:
        """Improve a list, and test it for as long as it may prove the best."""
        simulator, costs = self.simulator, self.literals.costs
        search = LocalSearch(self.lessons.arrays(), costs, self.price, most_rules, simulator.random)
        rules = search.improved(rules, HASTY_MOVES if simulator.stop.cause else MOVES)
        to_beat = self.merit(self.best) if self.attempts else -math.inf
        is_early = len(self.attempts) < ROUNDS / 2 and simulator.left > self.steps / 2
        most_loss = 1 if is_early and self.max_rules is None else HOPELESS
        hopeless = float(np.clip(1 - to_beat - self.rule_worth * len(rules), 1, most_loss))
        self.attempts.append(attempt := Attempt(rules))
        taught, steps = simulator.trial(self.teacher), min(TEST_STEPS, self.steps // TESTS + 1)
        player = ListPlayer(self.literals.as_list(rules))
        own = Trial(partial(self.learn_from, player, taught), taught.seeds)
        thorough = max(steps / 2, min(steps, THOROUGH_STEPS / 2))
        test = self.judge.test(own, taught, steps, hopeless=hopeless, thorough=thorough)
        if test.is_thorough or test.is_clearly_beyond(hopeless):
            attempt.loss = test.cautious_loss
        return attempt

    def learn_from(self, player: ListPlayer, taught: Trial, seed: int) -> Outcome:
        """Play the episode that the teacher has just played. The first ones give lessons, and so
        does any that collapses.
        """
        steps: list[WatchedStep] = []
        if taught.steps - taught.outcomes[-1].length < LESSON_STEPS or (
            len(taught.outcomes) <= LESSON_EPISODES
        ):
            own = self.lessons.watch(player, seed, steps)
        else:
            own = self.simulator.play(player, seed)
        collapsed = taught.outcomes[-1].earned - own.earned > self.collapse
        if collapsed and not steps:
            self.lessons.watch(player, seed, steps)
        self.lessons.learn(steps, stuck=collapsed and not own.terminated)
        return own
