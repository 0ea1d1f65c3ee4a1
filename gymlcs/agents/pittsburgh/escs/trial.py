"""One list's episode, and the little that is kept of it."""

import numpy as np

from gymlcs.compiled import Floats, Floats2D, Struct, kernel, require
from gymlcs.engine.decision_list import DecisionList
from gymlcs.engine.random import Random
from gymlcs.lists.linear.genome import Genome

SAMPLES = 8
"""The observations that a trial keeps, from which the features' means and spreads are learned."""


class GenomeTrial(Struct):
    genome: Genome
    weights: Floats2D
    length: int
    rules: DecisionList
    mutation: Floats2D
    boldness: float
    """How far the squared length of the mutation's noise is above what is usual."""
    lineage: int
    start: int
    generation: int
    """Which lineage bred the child, and when."""

    steps: int
    earned: float
    spoiled: bool
    """Whether an action was not the child's own, so that the return says little about it."""
    first: Floats
    samples: Floats2D

    saved = [
        *("weights", "length", "mutation", "boldness", "lineage", "start", "generation"),
        *("steps", "earned", "spoiled", "first", "samples"),
    ]

    def __init__(self, genome: Genome) -> None:
        self.genome, self.rules = genome, genome.new_list()
        self.weights, self.mutation = np.zeros(genome.shape), np.zeros(genome.shape)
        self.first, self.samples = np.zeros(genome.features), np.zeros((SAMPLES, genome.features))

    def restored(self) -> None:
        require(0 <= self.length <= len(self.rules.rules), "a list is too long")
        require(self.steps >= 0, "a count is negative")
        self.genome.build(self.weights, self.length, self.rules)

    @kernel
    def begin(self, inputs: Floats) -> None:
        """Once `weights` and `length` are set."""
        self.genome.build(self.weights, self.length, self.rules)
        self.genome.read(inputs, self.first)
        self.steps, self.earned, self.spoiled = 0, 0.0, False

    @kernel
    def add_step(self, inputs: Floats, reward: float, random: Random) -> None:
        """Each step is as likely as any other to be among the samples."""
        place = self.steps if self.steps < SAMPLES else random.below(self.steps + 1)
        if place < SAMPLES:
            self.genome.read(inputs, self.samples[place])
        self.steps += 1
        self.earned += reward
