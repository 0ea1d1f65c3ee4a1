"""Exploration that heads for what has been tried least."""

import math

import numpy as np

from gymlcs.agents.accuracy.xcs.model_replay.model import TransitionModel
from gymlcs.agents.accuracy.xcs.model_replay.tuning import LONGEST_HOLD, RANDOM_SHARE
from gymlcs.compiled import Floats, Struct, kernel
from gymlcs.engine.episode import NO_ACTION
from gymlcs.engine.exploration import PersistentEpisode
from gymlcs.engine.learner import any_legal, best
from gymlcs.engine.random import Random
from gymlcs.population.key_table import ABSENT


class NoveltySeeking(Struct):
    model: TransitionModel
    random: Random
    values: Floats
    """The prediction array, with a value also for each action that has no rule."""

    def __init__(self, model: TransitionModel, random: Random) -> None:
        self.model, self.random, self.values = model, random, np.zeros(model.pairs.shape[1])

    @kernel
    def choose(self, episode: PersistentEpisode, rate: float, untried_value: float) -> int:
        model, values = self.model, self.values
        situation = model.situations.find(episode.now)
        for action in range(len(values)):
            values[action] = episode.predictions[action]
            if values[action] != values[action]:  # untried, or lost from a full population
                untried = situation == ABSENT or model.pairs[situation, action].tries == 0
                values[action] = untried_value if untried else -math.inf
        if episode.steps == 0:
            episode.held_until = 0
        if not episode.exploring or rate == 0.0:
            return best(values, episode.legal)
        return self.explore(episode, situation, rate)

    @kernel
    def explore(self, episode: PersistentEpisode, situation: int, rate: float) -> int:
        """An untried action if there is one. Else the best, or at this rate the most novel.

        Novelty also settles ties in value, so it leads the way until the first reward. Until then
        a move is held while the observation stays the same, which crosses a featureless stretch.
        """
        model, random, legal = self.model, self.random, episode.legal
        if episode.steps < episode.held_until and legal[episode.action]:
            return episode.action
        if random.chance(rate * RANDOM_SHARE):
            return any_legal(legal, random)
        curious = random.chance(rate * (1.0 - RANDOM_SHARE) / (1.0 - rate * RANDOM_SHARE))
        choice, highest, ties = NO_ACTION, (0.0, 0.0, 0.0), 0
        for action in range(len(legal)):
            if legal[action]:
                untried = situation == ABSENT or model.pairs[situation, action].tries == 0
                novelty = 1.0 if untried else model.novelty_of(situation, action)
                rank = (novelty if curious or untried else 0.0, self.values[action], novelty)
                if choice == NO_ACTION or rank > highest:
                    choice, highest, ties = action, rank, 1
                elif rank == highest:
                    ties += 1
                    choice = action if random.below(ties) == 0 else choice
        if situation != ABSENT and model.summaries[situation].spread == 0.0:
            tries = model.pairs[situation, choice].tries
            episode.held_until = episode.steps + min(tries, LONGEST_HOLD)
        return choice
