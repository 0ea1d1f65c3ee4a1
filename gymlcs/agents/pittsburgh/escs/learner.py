"""Gives each episode to a child of one of three lineages, and keeps the best list as champion."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.pittsburgh.escs.lineage import PROOF, Lineage, normal
from gymlcs.agents.pittsburgh.escs.trial import GenomeTrial
from gymlcs.agents.pittsburgh.escs.units import WarmUp
from gymlcs.compiled import Floats2D, kernel, require
from gymlcs.engine.decision_list import DecisionList
from gymlcs.engine.episode import Episode, Task
from gymlcs.engine.learner import Learner
from gymlcs.lists.linear.genome import Genome, copy_into, fill

WARM_UP, CENTRED, SINGLE, BRANCHING = range(4)
_PRICE_OF_TRAILING = 3.0
"""The lineage with the champion gets so many steps for each one of a rival."""
_HORIZON, _ENDLESS_HORIZON = 2000, 200
"""The longest trial, unless it is set. The second is for tasks whose warm-up saw no episode end."""
_HOLD = 200
"""The warm-up changes its action so often, or a value that comes to rest would seem to be tiny."""


class ESCSEpisode(Episode):
    trial: GenomeTrial
    is_spare: bool
    """Whether it belongs to a member of a vector that the lineages have no use for."""

    saved = ["trial"]

    def __init__(self, task: Task, genome: Genome) -> None:
        super().__init__(task)
        self.trial = GenomeTrial(genome)


class ESCSLearner(Learner[ESCSEpisode]):
    horizon: int
    endless_horizon: int
    genome: Genome
    warm_up: WarmUp
    episodes_end: bool
    centred: Lineage
    single: Lineage
    branching: Lineage
    """Which kind suits a task cannot be told beforehand, so all three take turns."""

    champion: Floats2D
    champion_length: int
    champion_score: float
    """Minus infinity until a lineage has proved itself."""
    champion_is_given: bool
    rules: DecisionList

    saved = [
        *("warm_up", "episodes_end", "centred", "single", "branching"),
        *("champion", "champion_length", "champion_score", "champion_is_given"),
    ]
    non_finite = ["champion_score"]

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        self.horizon = config.horizon or _HORIZON
        self.endless_horizon = config.horizon or _ENDLESS_HORIZON
        genome = self.genome = Genome(task.language, config.max_rules)
        self.warm_up = WarmUp(genome)
        self.centred = Lineage(genome, self.random, config, 1, centred=True)
        self.single = Lineage(genome, self.random, config, 1)
        self.branching = Lineage(genome, self.random, config, config.max_rules)
        self.lineages = self.centred, self.single, self.branching
        self.champion, self.rules = np.zeros(genome.shape), genome.new_list()
        self.single.express(self.champion)
        self.crown(self.champion, 1, -math.inf)

    def new_episode(self) -> ESCSEpisode:
        return ESCSEpisode(self.task, self.genome)

    def restored(self) -> None:
        require(1 <= self.champion_length <= self.branching.longest, "a list is too long")
        self.genome.build(self.champion, self.champion_length, self.rules)

    # A step

    @kernel
    def decide(self, episode: ESCSEpisode, deterministic: bool) -> int:
        return self.rules.decide(episode)

    @kernel
    def prepare(self, episode: ESCSEpisode) -> None:
        trial = episode.trial
        if episode.steps > 0 and trial.steps > 0:
            return
        if episode.is_spare or not episode.exploring:
            trial.length = 0
        elif not self.warm_up.is_over():
            self.draw_constant(trial)
        else:
            trial.lineage = self.next_in_turn()
            self.lineage(trial.lineage).breed(trial)
        trial.begin(episode.inputs)

    @kernel
    def choose(self, episode: ESCSEpisode) -> int:
        if episode.exploring and episode.trial.length > 0:
            return episode.trial.rules.decide(episode)
        episode.trial.spoiled = True
        return self.rules.decide(episode)

    @kernel
    def commit(self, episode: ESCSEpisode) -> None:
        if episode.forced:
            episode.trial.spoiled = True

    @kernel
    def learn(self, episode: ESCSEpisode, reward: float, terminated: bool, truncated: bool) -> None:
        trial = episode.trial
        trial.add_step(episode.previous_inputs, reward, self.random)
        if trial.steps < self.longest_trial():
            if not (terminated or truncated):
                if trial.lineage == WARM_UP and not trial.spoiled and trial.steps % _HOLD == 0:
                    self.draw_constant(trial)
                    self.genome.build(trial.weights, trial.length, trial.rules)
                return
            if not terminated and trial.steps < episode.steps:  # the remnant of a long episode
                trial.spoiled = True
        if (terminated or truncated) and not self.warm_up.is_over():
            self.episodes_end = True
        if not trial.spoiled:
            if trial.lineage == WARM_UP:
                self.finish_warm_up(trial)
            else:
                self.finish(self.lineage(trial.lineage), trial)
        trial.steps = 0

    @kernel
    def longest_trial(self) -> int:
        endless = self.warm_up.is_over() and not self.episodes_end
        return self.endless_horizon if endless else self.horizon

    # The warm-up

    @kernel
    def draw_constant(self, trial: GenomeTrial) -> None:
        fill(trial.weights, 0.0)
        for output in range(self.genome.outputs):
            trial.weights[1 + output, self.genome.features] = normal(self.random)
        self.genome.to_action_units(trial.weights, 1)
        trial.lineage, trial.length = WARM_UP, 1

    @kernel
    def finish_warm_up(self, trial: GenomeTrial) -> None:
        if self.warm_up.is_over():  # another member of a vector has ended it
            return
        self.warm_up.add(trial)
        if self.warm_up.is_over():
            for kind in range(CENTRED, BRANCHING + 1):
                self.lineage(kind).adopt(self.warm_up.moments)

    # The lineages

    @kernel
    def lineage(self, kind: int) -> Lineage:
        if kind == CENTRED:
            return self.centred
        return self.single if kind == SINGLE else self.branching

    @kernel
    def next_in_turn(self) -> int:
        """The lineage that has been charged least."""
        if self.centred.charged < min(self.single.charged, self.branching.charged):
            return CENTRED
        return SINGLE if self.single.charged < self.branching.charged else BRANCHING

    @kernel
    def finish(self, lineage: Lineage, trial: GenomeTrial) -> None:
        lineage.charged += trial.steps * self.price_of_a_step(lineage)
        if not lineage.judge(trial):
            return
        if lineage.generation >= PROOF:
            if lineage.score > self.champion_score:
                self.crown(lineage.average, lineage.length, lineage.score)
        elif self.champion_score == -math.inf and not self.champion_is_given:
            self.crown(lineage.average, lineage.length, -math.inf)
        if lineage.has_stalled():
            lineage.restart()
            lineage.adopt(self.warm_up.moments)

    @kernel
    def price_of_a_step(self, lineage: Lineage) -> float:
        """A lineage of one rule pays more with each start: it searches the same small space."""
        price = float(lineage.starts) ** 2 if lineage.longest == 1 else 1.0
        trails = lineage.finalists.best_score() < self.champion_score
        return price * _PRICE_OF_TRAILING if trails else price

    @kernel
    def crown(self, weights: Floats2D, length: int, score: float) -> None:
        copy_into(self.champion, weights)
        self.champion_length, self.champion_score = length, score
        self.genome.build(self.champion, length, self.rules)

    def take_over(self, weights: NDArray[np.float64], length: int) -> None:
        """For Python: make this list the champion, and the parent of the branching lineage."""
        for lineage in self.lineages:
            lineage.finalists.forget()
            lineage.restart()
            lineage.adopt(self.warm_up.moments)
        self.crown(weights, length, -math.inf)
        self.champion_is_given = True
        self.branching.length = length
        self.branching.parent[:] = self.genome.from_action_units(weights, length)
        self.version += 1
