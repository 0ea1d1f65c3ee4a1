"""The mutation of linear rules."""

from typing import Any

from gymlcs.agents.accuracy.xcs.trajectory_replay.tuning import CROWDED_NICHE
from gymlcs.compiled import Struct, kernel
from gymlcs.encoding.layout import Percept
from gymlcs.engine.learner import configure
from gymlcs.engine.rules.population import Population
from gymlcs.engine.rules.variation import Variation


class NarrowingMutation(Struct):
    """A child stays in its niche: its line was fitted for this action and this place."""

    population: Population
    variation: Variation
    crowded_niche: int

    def __init__(self, population: Population, variation: Variation, config: Any) -> None:
        self.population, self.variation, self.crowded_niche = population, variation, CROWDED_NICHE
        configure(self, config)

    @kernel
    def mutate(self, child: int, percept: Percept) -> None:
        """What follows the usual mutation of the condition."""
        conditions = self.population.conditions
        for d in range(len(percept.values)):
            if percept.values[d] < conditions.lower[child, d]:
                conditions.lower[child, d] = percept.values[d]
            if percept.values[d] > conditions.upper[child, d]:
                conditions.upper[child, d] = percept.values[d]
        if self.population.rules[child].set_size > self.crowded_niche:
            self.narrow(child, percept)

    @kernel
    def narrow(self, child: int, percept: Percept) -> None:
        """Move one end of one interval some way towards the input, the farther end more often."""
        conditions, random = self.population.conditions, self.variation.random
        scale, d = conditions.layout.scale, random.below(len(percept.values))
        value = percept.values[d]
        lower, upper = conditions.lower[child, d], conditions.upper[child, d]
        if value != value:
            return
        below = scale.unit(d, value) - scale.unit(d, lower)
        above = scale.unit(d, upper) - scale.unit(d, value)
        cut = random.uniform() * (below + above) - below
        end = self.variation.moved(d, value, cut)
        if cut < 0.0:
            lower = min(max(lower, end), value)
        else:
            upper = max(min(upper, end), value)
        self.variation.set_interval(child, d, lower, upper)
