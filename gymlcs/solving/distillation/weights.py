"""Simplifies linear rules: choose the best list, drop weights while its return holds, round it."""

import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from gymlcs.lists.linear.forms import readable, relative_scores
from gymlcs.lists.linear.pruning import path, shortened
from gymlcs.lists.linear.sample import ListOnRows, telling_steps
from gymlcs.lists.simpler import Clauses, without_rule
from gymlcs.model.policy import Policy
from gymlcs.solving.list_trial import ListTrial
from gymlcs.solving.pruning import ALLOWED_LOSS
from gymlcs.training.judge import Judge, PairedTest
from gymlcs.training.simulator import OutOfSteps

_ROUNDS = 4
"""How often the path is laid anew, around the steps that have cost too much."""
_EPISODES, _STEPS, _LISTS_IN_FULL = 64, 10_000, 8
"""A list is chosen on so many episodes and steps, if the budget has room for so many trials."""
_HASTE = 4
"""On the way, a list may pass on this part of them."""
_SAMPLED_EPISODES = 32


def simplify(candidates: Sequence[Policy], judge: Judge, max_rules: int | None = None) -> Policy:
    """The simplest list found that earns as much as the best of these, the likeliest first.

    If the steps run out, the result is the simplest list that had passed a test by then.
    """
    language, most = candidates[0].language, max_rules or math.inf
    lists = [tuple(policy.clauses) for policy in candidates]
    result = lists[0]
    while len(result) > most:  # for a budget too small to see which rules matter
        result = without_rule(result, len(result) - 1)
    with judge.simulator.phase():
        for better in _Simplifier(candidates[0], judge, most).improvements(lists):
            result = better
    return Policy(language, result)


class _Simplifier:
    """All lists play the same episodes, and none plays one twice."""

    def __init__(self, first: Policy, judge: Judge, most: float) -> None:
        self.first, self.judge, self.most = ListTrial(judge.simulator, first), judge, most
        self.trials = {tuple(first.clauses): self.first}
        affordable = judge.simulator.left / _LISTS_IN_FULL
        self.first.extend(affordable, 2)
        length = self.first.steps / len(self.first.outcomes)
        self.steps = min(max(_EPISODES * length, _STEPS), affordable)

    def improvements(self, lists: list[Clauses]) -> Iterator[Clauses]:
        most = self.most
        best, *rivals = (
            it if len(it) <= most else shortened(it, self.sample(it), int(most)) for it in lists
        )
        yield best
        for rival in rivals:
            if self.keeps_up(rival, best) if len(rival) < len(best) else self.beats(rival, best):
                yield (best := rival)

        sample = self.sample(best)
        passed = [relative_scores(best, sample)]
        for simpler in self.pruned(passed[0], best, sample):
            passed.append(simpler)
            yield readable(simpler, sample, 3, most)

        for clauses in reversed(passed):
            for digits in 2, 3:
                if self.keeps_up(rounded := readable(clauses, sample, digits, most), best):
                    yield rounded
                    return
        yield best

    def pruned(self, clauses: Clauses, best: Clauses, sample: ListOnRows) -> Iterator[Clauses]:
        """Ever simpler lists that pass a hasty test, found by bisecting the path."""
        actions, keep = sample.actions(best), set[Hashable]()
        for _ in range(_ROUNDS):
            steps = path(clauses, sample, actions, keep)
            passes, fails = -1, len(steps)
            while fails - passes > 1:
                middle = (passes + fails) // 2
                rounded = readable(steps[middle].clauses, sample, 3, self.most)
                if self.keeps_up(rounded, best, hasty=True):
                    passes, clauses = middle, steps[middle].clauses
                    yield clauses
                else:
                    fails = middle
            if fails == len(steps):
                return
            keep.add(steps[fails].dropped)

    def trial(self, clauses: Clauses) -> ListTrial:
        if clauses not in self.trials:
            self.trials[clauses] = self.first.variant(clauses)
        return self.trials[clauses]

    def sample(self, clauses: Clauses) -> ListOnRows:
        """Of what this list meets."""
        (trial := self.trial(clauses)).extend(self.steps, _SAMPLED_EPISODES)
        chosen = [(it, telling_steps(len(it.inputs))) for it in trial.recordings]
        inputs = np.concatenate([trial.player.inputs_in(it)[steps] for it, steps in chosen])
        legal = np.concatenate([it.legal[steps] for it, steps in chosen])
        return ListOnRows(trial.policy.language, inputs, legal)

    def keeps_up(self, clauses: Clauses, best: Clauses, *, hasty: bool = False) -> bool:
        steps, thorough = (self.steps / 2, self.steps / _HASTE) if hasty else (self.steps, math.inf)
        test = self.test(clauses, best, steps, ALLOWED_LOSS, thorough)
        return test.loss <= ALLOWED_LOSS

    def beats(self, clauses: Clauses, best: Clauses) -> bool:
        """A rival drops out once it is clearly no better."""
        test = self.test(clauses, best, self.steps, -ALLOWED_LOSS / 2, math.inf)
        return test.is_thorough and test.losses["return"].mean < 0

    def test(
        self, clauses: Clauses, best: Clauses, steps: float, allowed: float, thorough: float
    ) -> PairedTest:
        trials = self.trial(clauses), self.trial(best)
        test = self.judge.test(*trials, steps, allowed=allowed, thorough=thorough)
        if not (test.is_thorough or self.judge.simulator.left):
            raise OutOfSteps
        return test
