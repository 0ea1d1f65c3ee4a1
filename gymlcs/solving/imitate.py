"""`imitate`: the short list behind a log, and how far it agrees with steps that were held out."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.rule_list import RuleList
from gymlcs.lists.induction import Induction, LoggedSteps
from gymlcs.lists.rows import as_set
from gymlcs.model.actions import Constant
from gymlcs.model.policy import Clause, Policy
from gymlcs.solving.logs import LoggedDecisions, read_log
from gymlcs.training.checks import count

_FOLDS, _ENOUGH_HELD_OUT = 5, 2000
"""Folds are held out in turn, until each action has had so many steps held out, or all."""
_VISITS = 10
"""Observations that are met so often on average recur by nature, and are no copies."""


def imitate(
    log: Any, *, max_rules: int | None = None, keep: Any = None, seed: int | None = None
) -> RuleList:
    """A short `RuleList` that takes the discrete actions of a log. It needs no environment.

    `log` is a Minari data set, or a DataFrame with a column `action`. Columns that are known only
    after the action are left out, but for those named in `keep`. Standard error says which they
    are, and for each action how often it is taken rightly in steps that were held out.
    """
    most_rules = None if max_rules is None else count("max_rules", max_rules)
    read, random = read_log(log, keep), np.random.default_rng(seed)
    language, steps = read.language, LoggedSteps(read.language, read.inputs, read.actions)
    everything, held_out, right = steps.all, 0, 0
    folds, copies = _folds(read, random)
    for fold in folds:
        trial = Induction(steps, everything ^ fold, copies, random).best_list(most_rules)
        held_out |= fold
        right |= steps.agreeing(steps.decided_by(trial.conditions, fold), trial.actions)
        if all((it & held_out).bit_count() >= _ENOUGH_HELD_OUT for it in steps.taking.values()):
            break
    found = Induction(steps, everything, copies, random).best_list(most_rules)
    clauses = [
        Clause(steps.as_tests(tests), Constant(language.actions.names[action]))
        for tests, action in zip([*found.conditions, ()], found.actions, strict=True)
    ]
    for line in (*_agreement(steps, held_out, right), *_lost(steps, found.actions), *read.notes):
        print(f"gymlcs: {line}", file=sys.stderr)
    return RuleList.of(Policy(language, clauses))


def _folds(log: LoggedDecisions, random: np.random.Generator) -> tuple[list[int], float]:
    """The folds, and how many copies of itself a step usually has.

    A step is much like its neighbours and its copies, so it is held out together with them.
    """
    size, inputs = len(log.actions), log.inputs
    order = np.argsort(log.episodes, kind="stable")
    episodes = log.episodes[order]
    has_episodes = 1 < np.bincount(episodes).max() <= size / 2
    places = episodes.searchsorted(episodes) if has_episodes else np.arange(size)
    folds: NDArray[np.int64] = np.empty(size, np.int64)
    folds[order] = places * _FOLDS // size
    shuffled = random.permutation(size)
    rows = (inputs[shuffled] + 0.0).view(f"V{inputs[0].nbytes}").ravel()
    _, first, copy_of = np.unique(rows, return_index=True, return_inverse=True)
    is_discrete, copies = not (inputs % 1 > 0).any(), 1.0
    if not (_VISITS * len(first) <= size or (has_episodes and is_discrete)):
        folds[shuffled] = folds[shuffled[first[copy_of]]]
        copies = float(np.median(np.bincount(copy_of)))
    return [as_set(folds == fold) for fold in np.unique(folds) if (folds != fold).any()], copies


def _agreement(steps: LoggedSteps, held_out: int, right: int) -> list[str]:
    if not held_out:
        return ["the steps are too much alike for any to be held out."]

    def share(members: int) -> str:
        return (
            f"{(members & right).bit_count() / members.bit_count():.1%} of {members.bit_count():,}"
        )

    sets = {steps.language.actions.names[a]: it & held_out for a, it in steps.taking.items()}
    each = "".join(f"\n  {name}: {share(members)}" for name, members in sets.items())
    return [f"the logged action is taken in {share(held_out)} held-out steps.{each}"]


def _lost(steps: LoggedSteps, taken: list[int]) -> list[str]:
    lost = [
        f"{steps.language.actions.names[action]} ({logged.bit_count():,} of {steps.count:,} steps)"
        for action, logged in steps.taking.items()
        if action not in taken
    ]
    return [f"no rule takes {', '.join(lost)}."] if lost else []
