"""The evolution strategy: one parent, mirrored children, and a step towards the better ones."""

import math
from typing import Any

import numpy as np

from gymlcs.agents.pittsburgh.escs.trial import GenomeTrial
from gymlcs.agents.pittsburgh.escs.units import Moments, StandardUnits, copy_moments
from gymlcs.compiled import Floats, Floats2D, Ints, Struct, kernel, require
from gymlcs.engine.random import Random
from gymlcs.lists.linear.genome import Floats3D, Genome, copy_into, fill

# Takes the luck of the start out of a generation's returns.


_STARTS_KEPT = 256
_NEIGHBOURS = 4


class Baseline(Struct):
    """An agent cannot give all children one start. But it can recall how far above their
    generation's mean the children were that started nearby.
    """

    count: int
    starts: Floats2D
    surplus: Floats
    distances: Floats
    luck: Floats

    saved = ["count", "starts", "surplus"]

    def __init__(self, features: int, children: int) -> None:
        self.starts, self.luck = np.zeros((_STARTS_KEPT, features)), np.zeros(children)
        self.surplus, self.distances = np.zeros((2, _STARTS_KEPT))

    def restored(self) -> None:
        require(self.count >= 0, "a count is negative")

    @kernel
    def correct(self, returns: Floats, starts: Floats2D, scale: Floats) -> None:
        """In place, and only as far as the luck that it expects explains these returns."""
        for child in range(len(returns)):
            self.luck[child] = self.expected_luck(starts[child], scale)
        self.remember(returns, starts)
        trust = min(max(slope(self.luck, returns), 0.0), 1.0)
        for child in range(len(returns)):
            returns[child] -= trust * self.luck[child]

    @kernel
    def expected_luck(self, start: Floats, scale: Floats) -> float:
        known, total = min(self.count, _STARTS_KEPT), 0.0
        for other in range(known):
            self.distances[other] = 0.0
            for i in range(len(start)):
                self.distances[other] += ((start[i] - self.starts[other, i]) * scale[i]) ** 2
        for _ in range(min(known, _NEIGHBOURS)):
            nearest = 0
            for other in range(known):
                if self.distances[other] < self.distances[nearest]:
                    nearest = other
            total += self.surplus[nearest]
            self.distances[nearest] = math.inf
        return total / _NEIGHBOURS

    @kernel
    def remember(self, returns: Floats, starts: Floats2D) -> None:
        usual = mean(returns)
        for child in range(len(returns)):
            place = self.count % _STARTS_KEPT
            for i in range(starts.shape[1]):
                self.starts[place, i] = starts[child, i]
            self.surplus[place] = returns[child] - usual
            self.count += 1


@kernel
def mean(values: Floats) -> float:
    """Exact if all are equal, so that rounding is never mistaken for a difference."""
    total = 0.0
    for i in range(len(values)):
        total += values[i] - values[0]
    return values[0] + total / len(values)


@kernel
def covariance(xs: Floats, ys: Floats) -> float:
    x, y, total = mean(xs), mean(ys), 0.0
    for i in range(len(xs)):
        total += (xs[i] - x) * (ys[i] - y)
    return total / len(xs)


@kernel
def slope(xs: Floats, ys: Floats) -> float:
    """Of the least-squares line."""
    variance = covariance(xs, xs)
    return covariance(xs, ys) / variance if variance > 0 else 0.0


# The best two lists that a lineage has had.


_FINALISTS = 2


class Finalists(Struct):
    """At most one from each era, since successive generations are much alike."""

    genome: Genome
    weights: Floats3D
    length: Ints
    """0 for an empty place."""
    score: Floats
    era: Ints

    saved = ["weights", "length", "score", "era"]
    non_finite = ["score"]

    def __init__(self, genome: Genome) -> None:
        self.genome, self.weights = genome, np.zeros((_FINALISTS, *genome.shape))
        self.length, self.era = np.zeros((2, _FINALISTS), np.int64)
        self.score = np.full(_FINALISTS, -math.inf)

    def restored(self) -> None:
        longest = self.genome.shape[0] // (1 + self.genome.outputs)
        require((self.length >= 0) & (self.length <= longest), "a list is too long")

    def forget(self) -> None:
        self.length[:], self.era[:], self.score[:] = 0, 0, -math.inf

    @kernel
    def offer(self, weights: Floats2D, length: int, score: float, era: int) -> None:
        rival = 0
        for place in range(_FINALISTS):
            if self.era[place] == era:
                rival = place
                break
            if self.score[place] < self.score[rival]:
                rival = place
        if score > self.score[rival]:
            copy_into(self.weights[rival], weights)
            self.length[rival], self.score[rival], self.era[rival] = length, score, era

    @kernel
    def best_score(self) -> float:
        best = -math.inf
        for place in range(_FINALISTS):
            best = max(best, self.score[place])
        return best


PROOF = 3
"""The generations after which a lineage's score is believed."""
_SMOOTHING = 0.25
"""The newest generation's share in the score, and in the average of the parents."""
_ADAPTATION = 0.1
"""How fast the mutations' size follows that of the better children, over the list's length: a
longer list that narrows as fast settles on poor conditions."""
_MEMORY = 0.9
"""What a generation leaves of a free lineage's moments, which should fit its present parent."""
_MARGIN = 0.2
"""A record beats the last by this many deviations of the generation's returns."""
_ERA = 10
"""The generations that share one finalist."""


class Lineage(Struct):
    """A centred lineage has one rule and no constants, and holds its weights in standard units,
    as augmented random search does: its policy shifts and sharpens with the states that it visits.

    A free lineage holds them in the observation's own units, and has constants.
    """

    centred: bool
    longest: int
    step_size: float
    mutation_size: float
    patience: int
    genome: Genome
    random: Random

    starts: int
    generation: int
    length: int
    parent: Floats2D
    spread: float
    moments: Moments
    units: StandardUnits
    noise: Floats2D
    mirror_is_due: bool

    judged: int
    """The children of this generation that have played. The next five fields are theirs."""
    mutations: Floats3D
    boldness: Floats
    lateness: Floats
    returns: Floats
    firsts: Floats2D
    baseline: Baseline

    score: float
    average: Floats2D
    """The recent parents' mean, as a list to play. `score` is their children's mean return."""
    record: float
    stalled_for: int
    era: int
    finalists: Finalists
    charged: float
    """Its steps so far, as the learner counts them when it shares out turns."""
    scratch: Floats2D

    saved = [
        *("starts", "generation", "length", "parent", "spread", "moments", "units", "noise"),
        *("mirror_is_due", "judged", "mutations", "boldness", "lateness", "returns", "firsts"),
        *("baseline", "score", "average", "record", "stalled_for", "era", "finalists", "charged"),
    ]

    def __init__(
        self, genome: Genome, random: Random, config: Any, longest: int, *, centred: bool = False
    ) -> None:
        self.longest, self.patience = longest, config.patience
        self.step_size, self.mutation_size = config.step_size, config.mutation_size
        self.centred, self.genome, self.random = centred, genome, random
        self.parent, self.noise, self.average, self.scratch = np.zeros((4, *genome.shape))
        self.moments = Moments(genome)
        self.units = StandardUnits(self.moments, whitens=not centred)
        self.mutations = np.zeros((config.children, *genome.shape))
        self.boldness, self.lateness, self.returns = np.zeros((3, config.children))
        self.firsts = np.zeros((config.children, genome.features))
        self.baseline = Baseline(genome.features, config.children)
        self.finalists = Finalists(genome)
        self.restart()

    def restored(self) -> None:
        require(1 <= self.length <= self.longest, "a list is too long")
        require(0 <= self.judged < len(self.returns), "a generation has too many children")
        require(min(self.starts, self.generation, *self.lateness) >= 0, "a count is negative")

    @kernel
    def restart(self) -> None:
        """`adopt` must follow. Each length from 2 up to the longest has two starts, in turn."""
        self.length = 1 if self.longest == 1 else 2 + self.starts // 2 % (self.longest - 1)
        self.starts += 1
        self.era += 1
        fill(self.parent, 0.0)
        self.spread, self.mirror_is_due = self.mutation_size, False
        self.generation = self.judged = self.stalled_for = self.baseline.count = 0

    @kernel
    def adopt(self, moments: Moments) -> None:
        copy_moments(self.moments, moments)
        self.units.follow(moments)

    # A child

    @kernel
    def breed(self, trial: GenomeTrial) -> None:
        """Every other child has the opposite of the last one's noise."""
        columns, block = self.genome.features + 1, 1 + self.genome.outputs
        size, squares, count = self.spread / math.sqrt(columns), 0.0, 0
        fill(trial.mutation, 0.0)
        for row in range(self.length * block):
            if row == (self.length - 1) * block:  # the last rule has no condition
                continue
            for column in range(columns - 1 if self.centred else columns):
                noise = -self.noise[row, column] if self.mirror_is_due else normal(self.random)
                self.noise[row, column], trial.mutation[row, column] = noise, size * noise
                squares, count = squares + noise**2, count + 1
            if not self.centred:
                self.units.convert(trial.mutation[row])
        self.mirror_is_due = not self.mirror_is_due
        trial.boldness = (squares - count) / math.sqrt(max(count, 1))
        trial.length, trial.start, trial.generation = self.length, self.starts, self.generation
        copy_into(trial.weights, trial.mutation)
        self.express(trial.weights)

    @kernel
    def express(self, weights: Floats2D) -> None:
        """Turn a mutation of the parent into a list to play."""
        for row in range(self.length * (1 + self.genome.outputs)):
            for column in range(weights.shape[1]):
                weights[row, column] += self.parent[row, column]
            if self.centred:
                self.units.convert(weights[row])
        self.genome.to_action_units(weights, self.length)

    @kernel
    def judge(self, trial: GenomeTrial) -> bool:
        """Returns whether this child was the last of a generation.

        On a vector environment a child may outlast its generation. It joins the present one, since
        to drop it would count against long episodes.
        """
        if trial.start != self.starts:
            return False
        child = self.judged
        copy_into(self.mutations[child], trial.mutation)
        for feature in range(len(trial.first)):
            self.firsts[child, feature] = trial.first[feature]
        self.boldness[child], self.returns[child] = trial.boldness, trial.earned
        self.lateness[child] = max(self.generation - trial.generation, 0)
        self.moments.add(trial)
        self.judged = (child + 1) % len(self.returns)
        if self.judged == 0:
            self.next_generation()
        return self.judged == 0

    # A generation

    @kernel
    def next_generation(self) -> None:
        self.baseline.correct(self.returns, self.firsts, self.units.scale)
        usual, deviation = mean(self.returns), math.sqrt(covariance(self.returns, self.returns))
        if deviation > 0:
            self.recombine(usual, deviation)
        self.generation += 1
        self.keep_score(usual, deviation)
        self.units.follow(self.moments)
        if not self.centred:
            self.moments.steps *= _MEMORY

    @kernel
    def recombine(self, usual: float, deviation: float) -> None:
        """Good children pull the parent their way, and bad ones push it away."""
        for child in range(len(self.returns)):
            utility = (self.returns[child] - usual) / deviation / len(self.returns)
            utility /= max(self.lateness[child], 1.0)  # or many late children would overshoot
            for row in range(self.length * (1 + self.genome.outputs)):
                for column in range(self.parent.shape[1]):
                    step = self.step_size * utility * self.mutations[child, row, column]
                    self.parent[row, column] += step
            self.spread *= math.exp(_ADAPTATION / self.length * utility * self.boldness[child])

    @kernel
    def keep_score(self, usual: float, deviation: float) -> None:
        share = max(1 / self.generation, _SMOOTHING)
        self.score = blend(self.score, usual, share)
        fill(self.scratch, 0.0)
        self.express(self.scratch)
        for row in range(len(self.average)):
            for column in range(self.average.shape[1]):
                blended = blend(self.average[row, column], self.scratch[row, column], share)
                self.average[row, column] = blended
        if self.generation % _ERA == 0:
            self.era += 1
        if self.generation >= PROOF:
            self.finalists.offer(self.average, self.length, self.score, self.era)
        self.stalled_for += 1
        if self.generation <= PROOF or self.score > self.record + _MARGIN * deviation:
            self.record, self.stalled_for = self.score, 0

    @kernel
    def has_stalled(self) -> bool:
        return self.stalled_for >= self.patience


@kernel
def blend(old: float, new: float, share: float) -> float:
    return new if share == 1 else old + share * (new - old)


@kernel
def normal(random: Random) -> float:
    """By the method of Box and Muller."""
    radius = math.sqrt(-2 * math.log(1 - random.uniform()))
    return radius * math.cos(2 * math.pi * random.uniform())
