"""What a list has to beat before it is worth anything: random play, and any constant action."""

import math
from collections.abc import Iterator

import numpy as np

from gymlcs.lists.player import ListPlayer
from gymlcs.model.actions import Action, Constant, Outputs
from gymlcs.model.formulas import Formula
from gymlcs.model.language import Language
from gymlcs.model.policy import Clause, Policy
from gymlcs.training.judge import Judge
from gymlcs.training.simulator import Simulator, Trial

_HALVINGS = (0, 3, 6, 9, 1, 4, 7, 2, 5, 8, 10, 11, 12, 13)
"""A Box is often far wider than need be, so levels are tried on a log scale, coarsely at first."""
_UNBOUNDED_SPAN, _MOST_HALVINGS, _PAST_THE_BEST = 16_384, 16, 6
"""A huge action may break a simulator, so an unbounded one doubles from 1/4, while that pays."""
FEWEST_CONSTANTS, _SHORTEST_GLIMPSE = 12, 1_000
"""Episodes are cut where fewer constants could be tried on whole ones."""
_FIRST_ROUND_SHARE, _MOST_EPISODES = 0.6, 1_024
_EARLY = 4
"""An episode ends early if another can last so many times as long."""


def best_constant(language: Language, judge: Judge, steps: int) -> Policy:
    """Of those that it can try in about so many steps. Each round has an equal share of them,
    and halves the constants that play on.
    """
    simulator, seeds = judge.simulator, judge.simulator.fresh()
    climbs = _is_unbounded(language)
    constants = (Policy(language, (Clause((), it),)) for it in _constants(language, climbs))
    start, best = simulator.used, next(constants)
    cut = max(steps // FEWEST_CONSTANTS, _SHORTEST_GLIMPSE)
    trials = {best: simulator.glimpse(ListPlayer(best), seeds, cut)}
    with simulator.phase(steps + 2 * cut):
        trials[best][0]
        for constant in constants:
            (trial := simulator.glimpse(ListPlayer(constant), seeds, cut))[0]
            trials[constant] = trial
            best = max(trials, key=lambda it: trials[it][0].earned)
            has_peaked = climbs and best not in [*trials][-_PAST_THE_BEST:]
            if has_peaked or simulator.used - start > _FIRST_ROUND_SHARE * steps:
                break
        rounds = max(math.ceil(math.log2(len(trials))), 1)
        steps_each = (start + steps - simulator.used) / rounds
        while len(trials) > 1 and simulator.used - start < steps:
            enough, episodes = simulator.used + steps_each, len(trials[best].outcomes)
            while simulator.used < enough and episodes < _MOST_EPISODES:
                for trial in trials.values():
                    trial[episodes]
                episodes += 1
            ranked = sorted(trials, key=lambda it: -trials[it].returns.mean())
            best, trials = ranked[0], {it: trials[it] for it in ranked[: (len(ranked) + 1) // 2]}
    return best


def _constants(language: Language, climbs: bool) -> Iterator[Action]:
    actions = language.actions
    if not actions.outputs:
        yield from map(Constant, actions.names)
        return
    lowest, highest = actions.lowest, actions.highest
    with np.errstate(over="ignore"):
        span = np.where(highest - lowest < 1e30, highest - lowest, _UNBOUNDED_SPAN)
    halvings = range(_MOST_HALVINGS, -1, -1) if climbs else _HALVINGS
    shares = [0, *(sign * 0.5**times for times in halvings for sign in (1, -1))]
    levels = (np.clip(0, lowest, highest) + share * span for share in shares)
    rounded = ([float(f"{value:.3g}") for value in level] for level in levels)
    for values in dict.fromkeys(tuple(np.clip(it, lowest, highest).tolist()) for it in rounded):
        yield Outputs(tuple(zip(actions.outputs, map(Formula, values), strict=True)))


def _is_unbounded(language: Language) -> bool:
    actions = language.actions
    return bool(actions.outputs) and max(-actions.lowest.min(), actions.highest.max()) > 1e30


def escapes_costs(own: Trial, random: Trial, simulator: Simulator) -> bool:
    """Whether a list ends its episodes early, where every step costs, and not by reaching a goal.

    An ending is taken for no goal if it is punished, or if random play meets it almost as soon.
    """
    longest, outcomes = simulator.longest, own.outcomes
    length = own.steps / len(outcomes)
    is_early = _EARLY * length <= max(longest.length, simulator.time_limit)
    quits = np.mean([it.terminated and not it.succeeded for it in outcomes]) > 0.5
    if not (is_early and quits and own.returns.mean() <= 0 and longest.length > 1):
        return False
    ending = float(np.mean([it.last_reward for it in outcomes]))
    step_cost = (longest.earned - longest.last_reward) / (longest.length - 1)
    soon = [it.terminated and it.length <= 2 * _EARLY * length for it in random.outcomes]
    return step_cost < 0 and (ending < 2 * step_cost or sum(soon) > 0.75 * len(soon))
