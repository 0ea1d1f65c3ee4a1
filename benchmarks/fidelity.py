"""Classic XCS beside xcsf and xcslib, and again with the operators in which they differ from it.

python benchmarks/fidelity.py woods
python benchmarks/fidelity.py multiplexer     # in the environment of `make bench`, which has xcsf
"""

import argparse
import math
from functools import cache, partial

import gymnasium as gym
import numpy as np
from loop import microseconds_per_step, print_table

import gymlcs
from gymlcs.agents import XCS
from gymlcs.agents.accuracy.xcs.learner import XCSLearner
from gymlcs.compiled import kernel
from gymlcs.population.conditions import WILDCARD
from gymlcs.population.population import DRAFT, TWIN

SEEDS, WOODS_SEEDS = range(201, 221), range(201, 206)
STRIDE, STRIDES = 5_000, 8
MULTIPLEXER = {"population_size": 2000, "wildcard_probability": 0.5, "exploit_every": 0}
LANZI = {"population_size": 800, "discount": 0.7, "crossover": "one-point"}
LEAST_RATE = 0.0005
CONDITION, ACTION = 0, 1


class PeerLearner(XCSLearner):
    """For binary inputs. A rule's two extra columns are its own rates of mutation.

    Its consequent is a tag, which keeps it apart from its equals.
    """

    niche_subsumption: bool
    own_rates: bool
    action_bits: int
    equals_apart: bool

    def __init__(self, task, config):
        super().__init__(task, config, consequent_words=1, extras=2)

    @kernel
    def cover_condition(self, percept):
        self.variation.cover(DRAFT, percept)
        for column in range(2 * self.own_rates):
            self.population.extra[DRAFT, column] = max(self.random.uniform(), LEAST_RATE)

    @kernel
    def adapted_rate(self, child, column):
        rates = self.population.extra[child]
        rates[column] *= math.exp(self.random.normal())
        rates[column] = min(max(rates[column], LEAST_RATE), 1.0)
        return rates[column]

    @kernel
    def mutate(self, child, percept):
        rule, conditions = self.population.rules[child], self.population.conditions
        if self.own_rates:
            rate = self.adapted_rate(child, CONDITION)
            for symbol in range(self.layout.symbols):
                if self.random.chance(rate):
                    general = conditions.symbol(child, symbol) == WILDCARD
                    code = self.random.below(2) if general else WILDCARD
                    conditions.set_symbol(child, symbol, code)
            if self.random.chance(self.adapted_rate(child, ACTION)):
                rule.action = self.random.below(self.actions)
            return
        self.mutate_condition(child, percept)
        if not self.action_bits:
            self.mutate_action(child)
        for bit in range(self.action_bits):
            if self.random.chance(self.variation.mutation_rate):
                rule.action ^= 1 << bit

    @kernel
    def run_ga(self, niche, percept):
        for place in range(niche.size):
            self.population.rules[niche.slots[place]].ga_time = self.clock
        mother, father = self.select_parent(niche), self.select_parent(niche)
        self.conceive(mother, DRAFT)
        self.conceive(father, TWIN)
        crossed = self.random.chance(self.crossover_rate)
        if crossed:
            self.cross_conditions()
            self.blend(DRAFT, TWIN)
        for child in (DRAFT, TWIN):
            self.mutate(child, percept)
            if self.equals_apart and crossed:
                self.population.consequent[child, 0] = self.random.word()
            if self.subsumes(mother, child) or self.subsumes(father, child):
                self.subsume_by_parent(mother, father, child)
            elif self.niche_subsumption:
                self.subsume_by_any(niche, child)
        for child in (DRAFT, TWIN):
            self.insert(child)

    @kernel
    def subsumes(self, general, specific):
        rules, conditions = self.population.rules, self.population.conditions
        return (
            self.may_subsume(general)
            and rules[general].action == rules[specific].action
            and conditions.contains(general, specific)
            and not (self.equals_apart and conditions.contains(specific, general))
        )

    @kernel
    def subsume_by_any(self, niche, child):
        first = self.random.below(niche.size)
        for place in range(niche.size):
            slot = niche.slots[(first + place) % niche.size]
            if self.subsumes(slot, child):
                self.conceive(slot, child)
                return


class Peer(XCS):
    class Settings(XCS.Settings):
        niche_subsumption: bool = False
        """Any rule of the action set may absorb an offspring, and not only a parent."""
        own_rates: bool = False
        """Each rule evolves its rates of mutation, and a `#` may turn against the input."""
        action_bits: int = 0
        """An action is so many bits, each of which mutates at the rate μ."""
        equals_apart: bool = False
        """A crossed offspring that equals a living rule is a new rule, with no experience."""

    def _learner_class(self):
        return PeerLearner


def made(env, seed, **settings):
    kind = XCS if settings.keys() <= XCS.Settings.model_fields.keys() else Peer
    return kind(env.observation_space, env.action_space, seed=seed, preset="classic", **settings)


def distinct_rules(agent):
    population = agent._learner.population
    columns = population.conditions.care, population.conditions.bits, population.rules["action"]
    return set(map(tuple, np.column_stack(columns)[population.alive()].tolist()))


@cache
def optimal_rules(env):
    holder, rules = made(env, 0), env.unwrapped.optimal_population()
    holder.set_rules({"condition": it["condition"], "action": it["action"]} for it in rules)
    return distinct_rules(holder)


def figures(agent, env):
    """% right on 2,000 inputs, %[O], and distinct rules."""
    inputs = np.random.default_rng(0).integers(2, size=(2000, 20))
    answers = inputs[np.arange(len(inputs)), 4 + inputs[:, :4] @ [8, 4, 2, 1]]
    right, rules = np.mean(agent.predict(inputs)[0] == answers), distinct_rules(agent)
    return 100 * right, 100 * np.mean([it in rules for it in optimal_rules(env)]), len(rules)


def our_curve(env, seed, **settings):
    agent = made(env, seed, **MULTIPLEXER, **settings)
    for stride in range(STRIDES):
        microseconds_per_step(agent, env, STRIDE, STRIDES * seed + stride)
        yield figures(agent, env)


def xcsf_curve(env, seed):
    """xcsf covers when it predicts, so its rules are scored in an agent of ours."""
    import peers

    holder = made(env, seed, **MULTIPLEXER)
    peer = peers.Xcsf(env, holder.config, seed, linear=False)
    for stride in range(STRIDES):
        peer.microseconds_per_step(env, STRIDE, STRIDES * seed + stride)
        holder.set_rules(peer.ternary_rules())
        yield figures(holder, env)


PER_COPY = {"offspring_fitness": "per-copy"}
AS_XCSF = {"crossover": "uniform", "niche_subsumption": True, "own_rates": True, **PER_COPY}
CURVES = {
    "Classic": our_curve,
    "With uniform crossover": partial(our_curve, crossover="uniform"),
    "With xcsf's operators": partial(our_curve, **AS_XCSF),
    "And with equal rules apart": partial(our_curve, **AS_XCSF, equals_apart=True),
    "xcsf": xcsf_curve,
}
POPULATIONS = {
    "With per-copy fitness": PER_COPY,
    "Classic": {},
    "With xcslib's operators": {"niche_subsumption": True, "action_bits": 3},
}


def mean_and_error(runs, digits=0):
    error = np.std(runs, ddof=1) / math.sqrt(len(runs))
    return f"{np.mean(runs):,.{digits}f} ± {error:.{digits}f}"


def print_curves(curves):
    """`curves` has, by label, an array of seeds × strides × figures."""
    steps = [f"{STRIDE * (stride + 1):,}" for stride in range(STRIDES)]
    for at, (name, digits) in enumerate([("% right", 1), ("%[O]", 0), ("Rules", 0)]):
        rows = (
            [label, *(mean_and_error(column, digits) for column in runs[:, :, at].T)]
            for label, runs in curves.items()
        )
        print_table([name, *steps], rows)


def multiplexer():
    env = gym.make("gymlcs/Multiplexer20-v0")
    print_curves({k: np.array([list(it(env, s)) for s in SEEDS]) for k, it in CURVES.items()})


def population(maze, wildcards, seed, settings):
    env = gym.make(f"gymlcs/{maze}-v0", encoding="binary", max_episode_steps=1500)
    agent = made(env, seed, wildcard_probability=wildcards, **LANZI, **settings)
    gymlcs.train(agent, env, episodes=20_000, seed=seed, progress=False)
    return agent.population_figures()["rules"]


def woods():
    mazes = {"Woods1": 0.3, "Woods2": 0.5}

    def row(settings):
        for maze in mazes.items():
            yield mean_and_error([population(*maze, seed, settings) for seed in WOODS_SEEDS])

    print_table(["Rules", *mazes], ([label, *row(it)] for label, it in POPULATIONS.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["multiplexer", "woods"])
    {"multiplexer": multiplexer, "woods": woods}[parser.parse_args().task]()
