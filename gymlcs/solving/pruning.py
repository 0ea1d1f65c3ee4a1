"""Makes every rule, test and digit of a list earn its place, on live episodes."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator

from gymlcs.lists import simpler
from gymlcs.lists.simpler import Change, Clauses, size
from gymlcs.model.policy import Policy
from gymlcs.solving.list_trial import ListTrial
from gymlcs.training.judge import Judge

ALLOWED_LOSS = 0.5
"""In tolerances, for all changes together."""
_STEPS, _EPISODES, _LISTS_IN_FULL = 20_000, 64, 5
"""A change is tried on so many steps and episodes, if the budget has room for so many trials."""
_FEWEST_STEPS, _FEWEST_EPISODES = 8_000, 16
"""With less than both, a rule might seem needless only because its case did not come up."""
_RIVALS_THAT_FAIL = 2
_SECOND_LOOK = 3
"""A change that seems to cost too much, though not surely, plays so many times the steps."""


def pruned(
    policy: Policy, rivals: Iterable[Policy], judge: Judge, allowed: float = ALLOWED_LOSS
) -> Policy:
    """The simplest list found that is no worse: a shorter rival, less what it can do without."""
    simulator = judge.simulator
    pruner = _Pruner(ListTrial(simulator, policy), judge, allowed)
    with simulator.phase():
        if len(policy.clauses) > 1 and pruner.plays_enough():
            pruner.adopt_shorter(rivals)
            while pruner.make(simpler.rule_deletions) | pruner.make(simpler.test_deletions):
                pass
            pruner.make(simpler.roundings)
    return simpler.without_dead_rules(pruner.best.policy)


class _Pruner:
    """Each change is held to the first list, so that small losses cannot add up."""

    def __init__(self, first: ListTrial, judge: Judge, allowed: float) -> None:
        self.first = self.best = first
        self.judge, self.allowed, self.steps = judge, allowed, 0
        self.tried: set[Clauses] = set()

    def plays_enough(self) -> bool:
        first, most = self.first, self.judge.simulator.left // _LISTS_IN_FULL
        first.extend(min(_STEPS, most))
        first.extend(most, _EPISODES)
        self.steps = first.steps
        return first.steps >= _FEWEST_STEPS or len(first.outcomes) >= _FEWEST_EPISODES

    def adopt_shorter(self, rivals: Iterable[Policy]) -> None:
        failures = 0
        for rival in sorted(rivals, key=size, reverse=True):
            if size(rival) < size(self.best.policy) and failures < _RIVALS_THAT_FAIL:
                failures = 0 if self.adopts(tuple(rival.clauses)) else failures + 1

    def make(self, changes: Callable[[Policy], Iterator[Change]]) -> bool:
        """Try each change once, to the list as it then is. Returns whether any was made."""
        seen, start = set[Hashable](), self.best
        while True:
            for change, clauses in changes(self.best.policy):
                if change not in seen:
                    seen.add(change)
                    if self.adopts(clauses):
                        break
            else:
                return self.best is not start

    def adopts(self, clauses: Clauses) -> bool:
        if clauses in self.tried or self.judge.simulator.stop():
            return False
        self.tried.add(clauses)
        trial, allowed = self.best.variant(clauses), self.allowed
        for steps in self.steps, _SECOND_LOOK * self.steps:
            test = self.judge.test(trial, self.first, steps, allowed=allowed, thorough=math.inf)
            if not test.is_thorough or test.is_worse(allowed):
                return False
            if test.loss <= allowed:
                break
        self.best = trial
        return True
