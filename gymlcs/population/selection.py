"""Choosing rules by weight: from a whole population at a logarithmic cost, or from a niche."""

import math

import numpy as np

from gymlcs.compiled import Ints, Struct, kernel, require
from gymlcs.engine.episode import RuleSet
from gymlcs.engine.random import Random
from gymlcs.population.population import Population

# A roulette wheel over a whole population, at a logarithmic cost.


MAX_TICKETS = 2**38


class Roulette(Struct):
    """Each slot holds whole tickets, so the sums above them never drift."""

    tickets: Ints
    fan_bits: int
    twigs: Ints
    branches: Ints
    total: int
    """A tree of sums, three deep. Each node has about the cube root of the slots as children."""

    saved = ["tickets"]

    def __init__(self, slots: int) -> None:
        self.tickets = np.zeros(slots, np.int64)
        self.fan_bits = (slots.bit_length() + 1) // 3
        self.twigs = np.zeros(1 + ((slots - 1) >> self.fan_bits), np.int64)
        self.branches = np.zeros(1 + ((slots - 1) >> (2 * self.fan_bits)), np.int64)

    def restored(self) -> None:
        require((self.tickets >= 0) & (self.tickets <= MAX_TICKETS), "a vote is out of range")
        for sums, children in (self.twigs, self.tickets), (self.branches, self.twigs):
            sums[:] = np.add.reduceat(children, np.arange(0, len(children), 1 << self.fan_bits))
        self.total = self.branches.sum()

    def check_holders(self, alive: np.ndarray) -> None:
        """For `restored`: exactly the living rules hold tickets."""
        require((self.tickets > 0) == alive, "the votes are not those of the rules")

    @kernel
    def weigh(self, slot: int, weight: float) -> None:
        """Give a slot this many tickets: rounded, at least 1 and at most `MAX_TICKETS`."""
        self.set(slot, int(min(weight + 0.5, MAX_TICKETS)) if weight > 1.0 else 1)

    @kernel
    def set(self, slot: int, tickets: int) -> None:
        change, self.tickets[slot] = tickets - self.tickets[slot], tickets
        twig = slot >> self.fan_bits
        self.twigs[np.uint64(twig)] += change
        self.branches[np.uint64(twig >> self.fan_bits)] += change
        self.total += change

    @kernel
    def spin(self, random: Random) -> int:
        """A slot, in proportion to its tickets. Some slot must hold one."""
        branch, ticket = _holder(self.branches, 0, random.below(self.total))
        twig, ticket = _holder(self.twigs, branch << self.fan_bits, ticket)
        return _holder(self.tickets, twig << self.fan_bits, ticket)[0]


@kernel
def _holder(sums: Ints, node: int, ticket: int) -> tuple[int, int]:
    """Counting from a node: the one that holds a ticket, and which of its own that is."""
    while ticket >= sums[np.uint64(node)]:
        ticket -= sums[np.uint64(node)]
        node += 1
    return node, ticket


# Choosing a parent from a niche, by fitness.


@kernel
def by_roulette(population: Population, niche: RuleSet, random: Random) -> int:
    """In proportion to fitness. The niche must not be empty."""
    total = 0.0
    for place in range(niche.size):
        total += population.rules[niche.slots[place]].fitness
    remaining = total * random.uniform()
    for place in range(niche.size):
        remaining -= population.rules[niche.slots[place]].fitness
        if remaining < 0.0:
            return niche.slots[place]
    return niche.slots[random.below(niche.size)]


@kernel
def by_tournament(population: Population, niche: RuleSet, share: float, random: Random) -> int:
    """Each copy of a rule enters with probability `share`, and the fittest copy wins (Butz, Sastry
    and Goldberg 2003). If none enters, any copy wins. The niche must not be empty.
    """
    best = -math.inf
    for place in range(niche.size):
        rule = population.rules[niche.slots[place]]
        fitness = rule.fitness / rule.numerosity
        if fitness > best and not random.chance((1.0 - share) ** rule.numerosity):
            best = fitness
    winner, tied = niche.slots[0], 0
    for place in range(niche.size):
        rule = population.rules[niche.slots[place]]
        if best == -math.inf or rule.fitness / rule.numerosity == best:
            tied += rule.numerosity
            if random.below(tied) < rule.numerosity:
                winner = niche.slots[place]
    return winner
