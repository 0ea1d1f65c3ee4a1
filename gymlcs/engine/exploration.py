"""Exploration that holds a random action for a while (after Dabney et al. 2021).

Where one step changes little, single random moves cancel out and never reach a distant reward.
"""

from gymlcs.compiled import kernel
from gymlcs.engine.episode import Episode
from gymlcs.engine.learner import any_best, any_legal
from gymlcs.engine.random import Random


class PersistentEpisode(Episode):
    held_until: int
    """The step of this episode before which the last action is repeated."""

    saved = ["held_until"]


@kernel
def choose_persistently(
    episode: PersistentEpisode, epsilon: float, longest: float, random: Random
) -> int:
    """ε-greedy, where a random action's length is log-uniform: no time scale is favoured."""
    if episode.steps == 0:
        episode.held_until = 0
    if episode.steps < episode.held_until and episode.legal[episode.action]:
        return episode.action
    if random.chance(epsilon):
        episode.held_until = episode.steps + int(longest ** random.uniform())
        return any_legal(episode.legal, random)
    return any_best(episode.predictions, episode.legal, random)


@kernel
def annealed(first: float, last: float, steps: int, span: int) -> float:
    """A straight line from `first` to `last` over `span` steps, and level from there on."""
    return first + (last - first) * min(steps / span, 1.0)
