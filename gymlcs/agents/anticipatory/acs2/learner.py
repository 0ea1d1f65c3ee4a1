"""How ACS2 acts on its model and learns payoffs, as published (Butz and Stolzmann 2002)."""

import math
from typing import Any

import numpy as np

from gymlcs.agents.anticipatory.acs2.genetic import by_quality, generalise
from gymlcs.agents.anticipatory.acs2.model import ModelLearner
from gymlcs.agents.anticipatory.acs2.population import ACS2Population
from gymlcs.compiled import Floats, kernel
from gymlcs.encoding.layout import Percept
from gymlcs.engine.episode import Episode, RuleSet, Task
from gymlcs.engine.learner import any_best, any_legal, best
from gymlcs.engine.random import Random
from gymlcs.population.conditions import WILDCARD
from gymlcs.population.variation import TWO_POINT

# Two ways to choose an exploring move that teaches the model more than a random one does.


@kernel
def longest_delayed(
    population: ACS2Population, episode: Episode, urge: Floats, random: Random
) -> int:
    """Action delay: an action with no rule, or else that of the rule applied longest ago."""
    for action in range(len(urge)):
        urge[action] = math.inf
    for place in range(episode.match_set.size):
        rule = population.rules[episode.match_set.slots[place]]
        action, age = rule.action, -rule.alp_time
        urge[action] = age if urge[action] == math.inf else max(urge[action], age)
    return any_best(urge, episode.legal, random)


@kernel
def least_known(population: ACS2Population, episode: Episode, urge: Floats, random: Random) -> int:
    """The knowledge array: the action whose rules have the lowest mean quality."""
    copies = episode.weights
    for action in range(len(urge)):
        urge[action] = copies[action] = 0.0
    for place in range(episode.match_set.size):
        rule = population.rules[episode.match_set.slots[place]]
        urge[rule.action] -= rule.quality * rule.numerosity
        copies[rule.action] += rule.numerosity
    for action in range(len(urge)):
        urge[action] /= max(copies[action], 1.0)
    return any_best(urge, episode.legal, random)


class ACS2Learner(ModelLearner):
    """What the ACS2 agent can do beyond the paper is in `extended/`."""

    discount: float
    action_delay_bias: float
    knowledge_bias: float
    genetic_generalization: bool
    ga_threshold: int
    crossover_rate: float
    action_set_size: int

    urges: Floats

    def __init__(self, task: Task, config: Any, outcomes: int = 1, own_words: int = 0) -> None:
        super().__init__(task, config, outcomes, own_words)
        self.variation.crossover = TWO_POINT
        self.urges = np.zeros(task.actions)

    # Acting

    @kernel
    def vote(self, slot: int, percept: Percept) -> tuple[float, float]:
        return self.vote_for_change(slot)

    @kernel
    def vote_for_change(self, slot: int) -> tuple[float, float]:
        """An action is worth the highest q · r of its rules that expect a change."""
        rule, changing = self.population.rules[slot], 1.0 * self.effects.anticipates_change(slot)
        return changing * rule.quality * rule.prediction, changing

    @kernel
    def choose(self, episode: Episode) -> int:
        population, random = self.population, self.random
        if not episode.exploring:
            return best(episode.predictions, episode.legal)
        if not random.chance(self.exploration_rate):
            return any_best(episode.predictions, episode.legal, random)
        draw = random.uniform()
        if draw >= self.action_delay_bias + self.knowledge_bias:
            return any_legal(episode.legal, random)
        if draw < self.action_delay_bias:
            return longest_delayed(population, episode, self.urges, random)
        return least_known(population, episode, self.urges, random)

    # Learning

    @kernel
    def learn(self, episode: Episode, reward: float, terminated: bool, truncated: bool) -> None:
        self.recall_step(episode)
        self.note_application(episode.action_set)
        self.learn_step(episode, reward, terminated)
        births = self.population.births
        if self.genetic_generalization and episode.exploring:
            generalise(self, episode.action_set)
        if not terminated and self.population.births == births:
            episode.prepared_at = self.version  # `act` can use the match set of the bootstrap
        self.reflect(episode, reward, terminated)

    @kernel
    def learn_step(self, episode: Episode, reward: float, terminated: bool) -> None:
        """The episode's action led from `before` to `after`: learn the effect, then the payoff."""
        niche = episode.action_set
        self.effects.witness(self.before, self.after, reward, terminated)
        self.learn_model(niche, episode.action)
        self.learn_payoff(episode, reward, terminated)
        for place in range(niche.size):
            rule, rate = self.population.rules[niche.slots[place]], self.rate(niche.slots[place])
            rule.immediate_reward += rate * (reward - rule.immediate_reward)

    @kernel
    def learn_payoff(self, episode: Episode, reward: float, terminated: bool) -> None:
        self.q_learn(episode, reward, terminated)

    @kernel
    def q_learn(self, episode: Episode, reward: float, terminated: bool) -> None:
        payoff = self.payoff(episode, reward, terminated)
        for place in range(episode.action_set.size):
            self.reinforce(episode.action_set.slots[place], payoff)

    @kernel
    def payoff(self, episode: Episode, reward: float, terminated: bool) -> float:
        return self.target(reward, 0.0 if terminated else self.worth_after(episode), terminated)

    @kernel
    def target(self, reward: float, next_value: float, terminated: bool) -> float:
        """What r moves towards. After the end, `next_value` is 0."""
        return reward + self.discount * next_value

    @kernel
    def worth_after(self, episode: Episode) -> float:
        """The best legal value in the situation `after`."""
        self.population.match(self.after, episode.match_set)
        self.form_prediction_array(episode)
        value = episode.predictions[best(episode.predictions, episode.legal)]
        return value if value == value else 0.0

    @kernel
    def reinforce(self, slot: int, payoff: float) -> None:
        """r ← r + β (payoff − r)."""
        rule = self.population.rules[slot]
        rule.prediction += self.rate(slot) * (payoff - rule.prediction)

    @kernel
    def rate(self, slot: int) -> float:
        """β, for a rule's payoffs."""
        return self.learning_rate

    @kernel
    def reflect(self, episode: Episode, reward: float, terminated: bool) -> None:
        """Whatever a variant does once a real step has been learned."""

    # The operators of genetic generalisation

    @kernel
    def select_parent(self, niche: RuleSet) -> int:
        return by_quality(self, niche)

    @kernel
    def mutate_condition(self, child: int) -> None:
        """It only ever drops tests."""
        for symbol in range(self.layout.width):
            if self.random.chance(self.variation.mutation_rate):
                self.population.conditions.set_symbol(child, symbol, WILDCARD)
