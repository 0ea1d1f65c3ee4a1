"""All the action sets of a match set, for the price of one."""

import numpy as np

from gymlcs.compiled import Slots, Struct, kernel
from gymlcs.engine.rules.population import NOWHERE, Population
from gymlcs.engine.rules.rule_set import RuleSet


class ActionSets(Struct):
    """Each action's rules form a chain, in the order of the match set."""

    population: Population
    first: Slots
    following: Slots
    births: int

    def __init__(self, population: Population) -> None:
        self.population = population
        self.first = np.zeros(population.actions, np.int32)
        self.following = np.zeros(len(population.rules), np.int32)

    @kernel
    def split(self, matches: RuleSet) -> None:
        for action in range(len(self.first)):
            self.first[action] = NOWHERE
        for place in range(matches.size - 1, -1, -1):
            slot = matches.slots[place]
            action = self.population.rules[slot].action
            self.following[slot], self.first[action] = self.first[action], slot
        self.births = matches.births

    @kernel
    def select(self, action: int, chosen: RuleSet) -> None:
        """As `Population.select`, from the match set that was split."""
        chosen.size, chosen.births = 0, self.births
        slot = self.first[action]
        while slot != NOWHERE:
            chosen.append(slot)
            slot = self.following[slot]
        self.population.prune(chosen)
