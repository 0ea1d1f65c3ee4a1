"""Credit: a clipped policy gradient (after Schulman et al. 2017) and self-imitation, by Adam."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.policy_gradient.experience import StepRows
from gymlcs.agents.policy_gradient.population import ROOT, PGCSPopulation, add_to_rows, softmax
from gymlcs.agents.policy_gradient.settings import (
    ADAM_EPSILON,
    CLIP,
    EPOCHS,
    LARGEST_RATIO,
    LEAST_SPREAD,
    LONGEST_HORIZON,
    MINIBATCHES,
    MOMENTUM,
    PULL_TO_UNIFORM,
    SQUARES_DECAY,
)
from gymlcs.compiled import Floats, Floats2D, Ints, Struct, array_field, kernel
from gymlcs.engine.random import Random


@kernel
def clipped_push(advantage: float, ratio: float) -> float:
    """The factor of ∇ log π(a), where a's probability has changed by `ratio` in this update."""
    if ratio >= 1.0 + CLIP if advantage > 0.0 else ratio <= 1.0 - CLIP:
        return 0.0
    return advantage * min(ratio, LARGEST_RATIO)


class Credit(Struct):
    """Works on a batch whose first `played` rows are new steps, and the rest remembered ones."""

    learning_rate: float
    heat: float
    """The share of the learning rate, and of the pull to uniform, that cooling has left."""
    discount: float
    trace_decay: float
    novelty: float
    imitation: float
    population: PGCSPopulation
    batch: StepRows
    random: Random
    played: int
    match_sets: Annotated[NDArray[np.int32], array_field(np.int32, 2)]
    match_counts: Ints
    advantages: Floats
    targets: Floats
    """For the value."""
    old_chances: Floats
    error_size: float
    """The root mean square of the critic's errors, which scales its steps."""
    pulls: Floats2D
    """For discovery: what each row asks of the votes, before any update."""
    order: Ints
    totals: Floats
    policy: Floats
    gradient: Floats2D

    def __init__(self, population: PGCSPopulation, batch: StepRows, random: Random) -> None:
        self.population, self.batch, self.random = population, batch, random
        self.heat = 1.0
        rows, (slots, columns) = len(batch.steps), population.weights.shape
        self.match_sets = np.zeros((rows, slots), np.int32)
        self.match_counts, self.order = np.zeros((2, rows), np.int64)
        self.advantages, self.targets, self.old_chances = np.zeros((3, rows))
        self.pulls, self.gradient = np.zeros((rows, columns - 1)), np.zeros((slots, columns))
        self.totals, self.policy = np.zeros((2, columns))

    @kernel
    def assess(self, played: int, large_reward: float) -> bool:
        """Find each row's advantage. Returns False if the batch has nothing to teach."""
        batch, population, value = self.batch, self.population, self.population.actions
        self.played = played
        for row in range(batch.size):
            self.match_counts[row] = population.match(batch.bits[row], self.match_sets[row])
            self.predict(row)
            batch.steps[row].value, self.advantages[row] = self.totals[value], 0.0
            self.old_chances[row] = self.policy[batch.steps[row].action]
            for action in range(value):
                self.pulls[row, action] = (action == batch.steps[row].action) - self.policy[action]
        self.centre_values(large_reward)
        mean, spread = self.estimate_advantages(large_reward)
        if not 1e-9 < spread < math.inf:
            return False
        spread = max(spread, LEAST_SPREAD)
        for row in range(batch.size):
            step, error = batch.steps[row], self.advantages[row]
            if row < played:
                advantage = (error - mean) / spread
                self.advantages[row] = advantage if step.own else max(advantage, 0.0)
            else:
                surplus = (step.reward / large_reward - step.value) / spread
                self.advantages[row] = self.imitation * min(max(surplus, 0.0), 1.0)
            for action in range(value):
                self.pulls[row, action] *= self.advantages[row]
        return True

    @kernel
    def surprise(self, row: int, large_reward: float) -> float:
        """The temporal-difference error, δ = r + γ V' - V."""
        step = self.batch.steps[row]
        reward = step.reward / large_reward + self.novelty * step.novelty
        return reward + self.discount * step.goes_on * step.next_value - step.value

    @kernel
    def centre_values(self, large_reward: float) -> None:
        """Shift the root's value at once so that δ averages 0. While it crept there, a cost that
        every step pays would look like a signal, and the policy would follow that noise.
        """
        total, leverage = 0.0, 0.0
        for row in range(self.played):
            total += self.surprise(row, large_reward)
            leverage += 1.0 - self.discount * self.batch.steps[row].goes_on
        shift = total / max(leverage, self.played / LONGEST_HORIZON)
        self.population.weights[ROOT, self.population.actions] += shift
        for row in range(self.batch.size):
            self.batch.steps[row].value += shift
            self.batch.steps[row].next_value += shift

    @kernel
    def estimate_advantages(self, large_reward: float) -> tuple[float, float]:
        """GAE (Schulman et al. 2016): A = δ + γ λ A'. Returns their mean and standard deviation."""
        total = squares = 0.0
        for row in range(self.played - 1, -1, -1):
            step = self.batch.steps[row]
            self.advantages[row] += self.surprise(row, large_reward)
            advantage = self.advantages[row]
            if step.follows:
                self.advantages[row - step.follows] += self.discount * self.trace_decay * advantage
            self.targets[row] = step.value + advantage
            total, squares = total + advantage, squares + advantage * advantage
        mean, self.error_size = total / self.played, math.sqrt(squares / self.played)
        return mean, math.sqrt(max(squares / self.played - mean * mean, 0.0))

    @kernel
    def predict(self, row: int) -> None:
        self.population.add_up(self.match_sets[row], self.match_counts[row], self.totals)
        softmax(self.totals, self.batch.legal[row], self.policy)

    @kernel
    def reinforce(self) -> None:
        rows = self.batch.size
        for _ in range(EPOCHS):
            for row in range(rows):  # Fisher and Yates's shuffle
                other = self.random.below(row + 1)
                self.order[row] = self.order[other]
                self.order[other] = row
            for part in range(MINIBATCHES):
                for place in range(part * rows // MINIBATCHES, (part + 1) * rows // MINIBATCHES):
                    self.add_gradient(self.order[place])
                self.ascend()

    @kernel
    def add_gradient(self, row: int) -> None:
        """∇ log π(a) is the same for every matching rule: 1 for the action taken, less π."""
        push, value = self.advantages[row], self.population.actions
        if row >= self.played and push == 0.0:
            return
        self.predict(row)
        taken, legal, slopes = self.batch.steps[row].action, self.batch.legal[row], self.totals
        pull, choices = self.heat * PULL_TO_UNIFORM * (row < self.played), 0
        for action in range(value):
            choices += legal[action]
        if row < self.played:
            push = clipped_push(push, self.policy[taken] / self.old_chances[row])
            slopes[value] = (self.targets[row] - self.totals[value]) / self.error_size
        else:
            slopes[value] = 0.0
        for action in range(value):
            slopes[action] = push * ((action == taken) - self.policy[action])
            slopes[action] += pull * (legal[action] / choices - self.policy[action])
        add_to_rows(self.gradient, self.match_sets[row], self.match_counts[row], slopes)

    @kernel
    def ascend(self) -> None:
        """One step of Adam (Kingma and Ba 2015), which then empties the gradient."""
        population = self.population
        for slot in range(population.size):
            population.rules[slot].updates += 1
            updates = float(population.rules[slot].updates)
            first, second = 1.0 - MOMENTUM**updates, 1.0 - SQUARES_DECAY**updates
            momentum, squares = population.momentum[slot], population.squares[slot]
            for column in range(population.actions + 1):
                slope = self.gradient[slot, column] * MINIBATCHES / self.played + 1e-30
                self.gradient[slot, column] = 0.0
                momentum[column] += (1.0 - MOMENTUM) * (slope - momentum[column])
                squares[column] += (1.0 - SQUARES_DECAY) * (slope * slope - squares[column])
                unit = self.error_size if column == population.actions else 1.0
                rate = self.heat * self.learning_rate * unit
                size = math.sqrt(squares[column] / second) + ADAM_EPSILON
                population.weights[slot, column] += rate * momentum[column] / first / size
