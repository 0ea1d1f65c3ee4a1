"""SCS, the simple classifier system of Goldberg's textbook."""

import math
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from gymlcs.agents.strength import early as family
from gymlcs.agents.strength.early import EarlyLearner
from gymlcs.agents.strength.zcs import BrigadeEpisode
from gymlcs.compiled import kernel, require
from gymlcs.encoding.layout import Percept
from gymlcs.engine import settings as shared
from gymlcs.engine.episode import DRAFTS, Episode, RuleSet, Task
from gymlcs.engine.given_rules import Record
from gymlcs.engine.learner import Learner, best
from gymlcs.engine.random import Random
from gymlcs.engine.settings import count, probability, setting
from gymlcs.model.policy import Policy
from gymlcs.population.agent import RuleAgent, sized_for
from gymlcs.population.population import NOWHERE, Population
from gymlcs.population.strength import FULL_PAYOFF

# Goldberg's crowding: a child replaces a weak rule that is like it, which keeps niches alive.


CANDIDATES = 3
"""The book's crowding factor."""
DRAWS = 3
"""Its crowding subpopulation: a candidate is the weakest of so many rules."""


@kernel
def most_alike_of_the_weak(population: Population, child: int, random: Random) -> int:
    """The rule that a child replaces. Every slot must hold a rule."""
    choice, most = NOWHERE, -1
    for _ in range(CANDIDATES):
        candidate = weakest_of_a_few(population, random)
        alike = likeness(population, child, candidate)
        if alike > most:
            choice, most = candidate, alike
    return choice


@kernel
def weakest_of_a_few(population: Population, random: Random) -> int:
    weakest = DRAFTS + random.below(population.limit)
    for _ in range(DRAWS - 1):
        slot = DRAFTS + random.below(population.limit)
        if population.rules[slot].strength < population.rules[weakest].strength:
            weakest = slot
    return weakest


@kernel
def likeness(population: Population, one: int, other: int) -> int:
    """How many alleles two rules have in common. The action counts as one."""
    conditions = population.conditions
    equal = int(population.rules[one].action == population.rules[other].action)
    for symbol in range(conditions.layout.symbols):
        equal += conditions.symbol(one, symbol) == conditions.symbol(other, symbol)
    for dimension in range(conditions.layout.dimensions):
        equal += conditions.lower[one, dimension] == conditions.lower[other, dimension]
        equal += conditions.upper[one, dimension] == conditions.upper[other, dimension]
    return equal


# One rule wins a noisy auction, and it alone pays and is paid (Goldberg 1989, chapter 6).


class SCSLearner(EarlyLearner[BrigadeEpisode]):
    """Equal rules stay apart, since only one of them can win. The action set is that winner."""

    bid_ratio: float
    bid_base: float
    bid_per_test: float
    bid_noise: float
    bid_tax: float
    life_tax: float
    ga_period: int
    ga_share: float
    winner: int
    """From `choose` to `commit`: the winner of the noisy auction, or `NOWHERE`."""

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        self.normalize_rewards = True

    def new_episode(self) -> BrigadeEpisode:
        return BrigadeEpisode(self.task, len(self.population.rules))

    def restored(self) -> None:
        super().restored()
        require(self.population.size == self.population.numerosity, "a rule has several copies")

    # The auction

    @kernel
    def bid(self, slot: int) -> float:
        """B = c (b₁ + b₂ k) S for a rule of k tests, but never more than S."""
        tests = self.population.conditions.count_specified(slot)
        share = self.bid_ratio * (self.bid_base + self.bid_per_test * tests)
        return min(share, 1.0) * self.strength(slot)

    @kernel
    def vote(self, slot: int, percept: Percept) -> tuple[float, float]:
        return self.bid(slot), 1.0

    @kernel
    def form_prediction_array(self, episode: Episode) -> None:
        """An action is worth its highest bid."""
        values, weights = episode.predictions, episode.weights
        for action in range(self.actions):
            values[action], weights[action] = math.nan, 0.0
        for place in range(episode.match_set.size):
            slot = episode.match_set.slots[place]
            action, bid = self.population.rules[slot].action, self.bid(slot)
            values[action] = max(values[action], bid) if weights[action] else bid
            weights[action] = 1.0

    @kernel
    def auction(self, episode: Episode, random: Random) -> int:
        """The matching rule with a legal action whose bid, plus noise, is highest, if any."""
        winner, highest = NOWHERE, -math.inf
        for place in range(episode.match_set.size):
            slot = episode.match_set.slots[place]
            if episode.legal[self.population.rules[slot].action]:
                bid = self.bid(slot) + self.bid_noise * random.normal()
                if bid > highest:
                    winner, highest = slot, bid
        return winner

    @kernel
    def action_of(self, winner: int, episode: Episode) -> int:
        """Without a winner, the greedy action."""
        if winner == NOWHERE:
            return best(episode.predictions, episode.legal)
        return int(self.population.rules[winner].action)

    @kernel
    def choose(self, episode: Episode) -> int:
        self.population.prune(episode.match_set)
        self.winner = self.auction(episode, self.random) if episode.exploring else NOWHERE
        return self.action_of(self.winner, episode)

    @kernel
    def decide(self, episode: BrigadeEpisode, deterministic: bool) -> int:
        self.match_and_predict(episode)
        winner = NOWHERE if deterministic else self.auction(episode, self.sampler)
        return self.action_of(winner, episode)

    @kernel
    def commit(self, episode: BrigadeEpisode) -> None:
        """A greedy action, or one that the user gave, is won by its highest bidder."""
        self.form_action_set(episode)
        if episode.forced or self.winner == NOWHERE:
            self.winner = self.highest_bidder(episode.action_set)
        episode.action_set.slots[0], episode.action_set.size = self.winner, 1

    @kernel
    def highest_bidder(self, members: RuleSet) -> int:
        winner = members.slots[0]
        for place in range(1, members.size):
            if self.bid(members.slots[place]) > self.bid(winner):
                winner = members.slots[place]
        return int(winner)

    # Apportionment of credit

    @kernel
    def learn(
        self, episode: BrigadeEpisode, reward: float, terminated: bool, truncated: bool
    ) -> None:
        """The winner's S ← S - taxes - B + R, and the winner before it gets γ B."""
        population, won, previous = self.population, episode.action_set, episode.previous
        income = self.payoff(reward, terminated) / FULL_PAYOFF  # the book's reward is 1
        population.prune(won)  # in a vector, another member's step may have replaced the winner
        bid = self.bid(won.slots[0]) if won.size else 0.0
        self.collect_taxes(episode.match_set)
        self.settle(won, 1.0, income - bid)
        self.gain_experience(won)
        if episode.steps > 1:
            population.prune(previous)
            self.settle(previous, 1.0, self.discount * bid)
        if truncated and not terminated:  # no winner will follow, so its payment is estimated
            expected = self.discount * self.next_value(episode)
            population.prune(won)
            self.settle(won, 1.0, expected)
        population.select(won, episode.action, previous)
        if self.ga_period and self.steps % self.ga_period == 0:
            self.evolve(episode, self.ga_share * population.limit / 2)

    @kernel
    def collect_taxes(self, bidders: RuleSet) -> None:
        self.population.prune(bidders)
        self.settle(bidders, 1.0 - self.bid_tax, 0.0)
        for slot in range(DRAFTS, self.population.end if self.life_tax else 0):
            if self.population.rules[slot].numerosity:
                self.set_strength(slot, self.strength(slot) * (1.0 - self.life_tax))

    # Discovery

    @kernel
    def conceive(self, parent: int, child: int) -> None:
        """A child costs its parent nothing."""
        self.population.copy(parent, child)
        self.population.rules[child].experience = 0

    @kernel
    def insert(self, draft: int) -> int:
        """Each copy gets a slot of its own. In a full population it replaces a rule like it."""
        population, slot = self.population, NOWHERE
        copies, population.rules[draft].numerosity = population.rules[draft].numerosity, 1
        for _ in range(copies):
            if population.size == population.limit:
                self.change_copies(most_alike_of_the_weak(population, draft, self.random), -1)
            slot = population.add(draft)
            self.add_to_totals(slot)
        return slot


# The SCS agent and its settings.


class SCSSettings(shared.SpaceSettings):
    """The defaults here are those of Goldberg's run on the 6-multiplexer."""

    population_size: shared.PopulationSize = 100
    bid_ratio: Annotated[float, setting("A bid is c (b₁ + b₂ k) S.", "c", gt=0, le=1)] = 0.1
    bid_base: Annotated[float, probability("The part of a bid that is for any rule.", "b₁")] = 0.25
    bid_per_test: Annotated[
        float, probability("The part of a bid that is for each of a rule's k tests.", "b₂")
    ] = 0.125
    bid_noise: Annotated[
        float, setting("The deviation of the noise on an exploring bid.", "σ", ge=0, le=1e100)
    ] = 0.075
    bid_tax: Annotated[float, probability("What every matching rule loses.")] = 0.01
    life_tax: Annotated[float, probability("What every rule loses at each step.")] = 0.0
    discount: Annotated[
        float, probability("The share of a winner's bid that the winner before it gets.", "γ")
    ] = 0.0
    initial_strength: family.InitialStrength = 10.0
    covering: family.Covering = "no-match"
    wildcard_probability: shared.WildcardProbability = 0.5
    cover_spread: shared.CoverSpread = 0.5
    ga_period: Annotated[int, count("The steps between two runs of the GA; 0 for never.")] = 5000
    ga_share: Annotated[float, probability("The children of one run, as a share of N.")] = 0.2
    crossover_rate: shared.CrossoverRate = 1.0
    mutation_rate: shared.MutationRate = 0.02
    mutation_spread: shared.MutationSpread = 0.1


class SCS(RuleAgent):
    """Goldberg's simple classifier system: the matching rules bid, and one wins and is paid."""

    Settings = SCSSettings
    _estimates: ClassVar[dict[str, str]] = {name: name for name in ("strength", "experience")}
    _remarks: ClassVar[dict[str, str]] = {"strength": "strength", "bid": "bid"}

    def _auto_settings(self) -> dict[str, Any]:
        width = len(self._observations.attributes)
        steady_ga = {"ga_period": 25, "ga_share": 0.001}  # no sudden flood of untested rules
        return sized_for(width, self._actions.count) | steady_ga | {"discount": 0.7}

    def _learner_class(self) -> type[Learner]:
        return SCSLearner

    def _policy(self) -> Policy:
        return replace(super()._policy(), mixing="heaviest")

    def _record(self, slot: int) -> Record:
        return super()._record(slot) | {"bid": self._learner.bid(slot)}

    def _draft(self, unread: Record) -> None:
        unread.pop("bid", None)  # it follows from the rest
        super()._draft(unread)
