"""Distils a teacher with a critic, where no short list keeps its return and returns are noisy.

There is then no teacher to match, only a best list to find. Lists are fitted to blamed lessons, and
race each other. The winner is polished: its edits race it in turn.
"""

import math
from collections.abc import Sequence

import numpy as np

from gymlcs.lists.draft import Draft
from gymlcs.lists.local_search import LocalSearch
from gymlcs.lists.player import ListPlayer
from gymlcs.lists.simpler import lengths_below
from gymlcs.solving.distillation.blame import BlamedLessons
from gymlcs.solving.distillation.literals import Literals
from gymlcs.solving.distillation.teacher import Found, Teacher, are_too_few
from gymlcs.training.judge import Judge
from gymlcs.training.rollout import Outcome
from gymlcs.training.simulator import Trial

PRICE, MOST_TESTS, USUAL_RULES = 0.0005, 3, 10
ROUNDS, FEWEST_ROUNDS, FRESH_STARTS, MOVES = 20, 4, 2, 40
"""A round improves the last round's list by so many moves, or an empty one by twice as many."""
LESSONS_SHARE, RACE_SHARE = 0.4, 0.5
"""Of the steps that are left when each begins. Polishing has the rest."""
FIRST_LESSON, SHORTEST_ROUND, LONGEST_ROUND = 3_000, 1_000, 15_000
GENERATION, EDITS, RIVALS = 100_000, 48, 7
"""The least steps for one race of a polish, the edits that are drawn, and those that run."""
SIZE_WORTH = 0.002
"""In a race, a rule or a test must earn this share of the lead over random play."""
_LONG, _NOISY = 1_000, 0.3
Rules = tuple[Draft, ...]


def is_a_game(taught: Sequence[Outcome], chance: float | None) -> bool:
    """Whether the teacher's good episodes are so long, and its returns so uneven, that no budget
    would show a loss of 2%.
    """
    earned = np.array([outcome.earned for outcome in taught])
    is_long = len(taught) > 1 and taught[int(earned.argmax())].length > _LONG
    return bool(is_long and earned.std() > _NOISY * abs(earned.mean() - (chance or 0.0)))


class GameDistiller:
    def __init__(self, teacher: Teacher, judge: Judge, max_rules: int | None) -> None:
        self.teacher, self.judge, self.simulator = teacher, judge, judge.simulator
        self.lessons = BlamedLessons(teacher, self.simulator)
        self.most_rules = max_rules or USUAL_RULES
        self.field: list[Rules] = []
        """The lists that are still in the running, the best first."""

    def distil(self) -> Found | None:
        simulator = self.simulator
        self.lessons.study_teacher(min(FIRST_LESSON, simulator.left / 10))
        if are_too_few(len(self.lessons), simulator):
            return None
        self.literals = Literals(self.lessons.reader.vocabulary)
        with simulator.phase(LESSONS_SHARE * simulator.left):
            self.fit_lists()
        generations = int((1 - RACE_SHARE) * simulator.left / GENERATION)
        with simulator.phase(simulator.left * (RACE_SHARE if generations else 1)):
            self.race()
        for remaining in range(generations, 0, -1):
            with simulator.phase(simulator.left / remaining):
                self.polish()
        if not self.field:
            return None
        winner = list(self.field[0])
        shorter = [] if simulator.stop.cause else lengths_below(len(winner))
        others = [self.search(it).improved(winner, MOVES // 2) for it in shorter]
        best, *rest = map(self.literals.as_list, [winner, *others])
        return Found(best, rest, is_raced=True)

    def search(self, most_rules: int) -> LocalSearch:
        lessons, costs, random = self.lessons.arrays(), self.literals.costs, self.simulator.random
        return LocalSearch(
            lessons, costs, PRICE, most_rules, random, MOST_TESTS, self.literals.notches
        )

    def fit_lists(self) -> None:
        """Each is fitted to the lessons so far, and gives the next. Those seed the race."""
        simulator, rules, earned = self.simulator, [Draft[int]((), 0)], dict[Rules, float]()
        rounds = int(np.clip(simulator.left / SHORTEST_ROUND, FEWEST_ROUNDS, ROUNDS))
        for number in range(rounds):
            is_fresh = number % max(rounds // FRESH_STARTS, FEWEST_ROUNDS) == 0
            start, moves = ([Draft[int]((), 0)], 2 * MOVES) if is_fresh else (rules, MOVES)
            rules = self.search(self.most_rules).improved(start, moves)
            self.field.append(tuple(rules))
            if not simulator.left:
                return
            steps = min(simulator.left / (rounds - number), LONGEST_ROUND)
            earned[self.field[-1]] = self.learn_from(self.field[-1], steps)
            self.field.sort(key=lambda it: -earned[it])

    def learn_from(self, rules: Rules, steps: float) -> float:
        return self.lessons.learn_from(ListPlayer(self.literals.as_list(rules)), steps)

    def polish(self) -> None:
        """The lessons sift single edits of the best list, and returns choose among the rest."""
        best, random = self.field[0], self.simulator.random
        self.learn_from(best, self.simulator.left / 10)
        search = self.search(self.most_rules)
        edits = {tuple(search.edited([*best])) for _ in range(EDITS)} - {best}
        ranked = sorted(sorted(edits), key=lambda it: -search.score([*it]))[: EDITS // 2]
        self.field = [best, *(ranked[at] for at in random.permutation(len(ranked))[:RIVALS])]
        self.race()

    def race(self) -> None:
        """All play the same episodes. The field is halved in stages of equal cost."""
        simulator, seeds = self.simulator, self.simulator.fresh()
        affordable = max(simulator.left // (4 * max(simulator.longest.length, 1)), 2)
        self.field = list(dict.fromkeys(self.field))[: max(affordable, RIVALS + 1)]
        players = {it: ListPlayer(self.literals.as_list(it)) for it in self.field}
        trials = {it: simulator.trial(player, seeds) for it, player in players.items()}
        for remaining in range(math.ceil(math.log2(len(self.field) or 1)), 0, -1):
            running = [trials[it] for it in self.field]
            with simulator.phase(simulator.left / remaining):
                _play_in_step(running)
            if episodes := min(len(trial.outcomes) for trial in running):
                means = np.array([trial.returns[:episodes].mean() for trial in running])
                stake = abs(means.max() - (self.judge.chance or 0.0))
                sizes = np.array([sum(1 + len(it.tests) for it in own) for own in self.field])
                order = np.argsort(SIZE_WORTH * stake * sizes - means, kind="stable")
                self.field = [self.field[at] for at in order[: math.ceil(len(order) / 2)]]


def _play_in_step(trials: Sequence[Trial]) -> None:
    """Until the steps run out. Few episodes of each at a time, so that few are left uneven."""
    episodes = min(len(trial.outcomes) for trial in trials)
    while True:
        episodes += 1 + episodes // 16
        for trial in trials:
            trial.reach(episodes)
