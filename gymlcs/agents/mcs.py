"""MCS, Bull's minimal classifier system, as Urbanowicz and Moore walk through it (2009, §4).

A rule is a condition, an action and one number, its fitness. Each step has four parts:

1. Match the rules against the observation. If none matches, make one that does: cover.
2. Choose an action: at random to explore, else the one whose rules have the most fitness.
3. Share the payoff among the rules that advocated that action.
4. Sometimes breed two new rules from fit parents, in place of two unfit ones.
"""

from typing import Annotated, Any, ClassVar

from numpy.typing import NDArray

from gymlcs.compiled import kernel
from gymlcs.compiled.migration import Migrations
from gymlcs.engine import settings as shared
from gymlcs.engine.episode import NO_ACTION, Episode, Task
from gymlcs.engine.learner import Learner, any_legal, best
from gymlcs.engine.settings import probability, setting
from gymlcs.population.agent import RuleAgent, sized_for
from gymlcs.population.equations import widrow_hoff
from gymlcs.population.population import Population, from_common_record, rule_record
from gymlcs.population.strength import StrengthLearner

INITIAL_FITNESS = 10.0
_TICKETS = 2.0**24  # the roulette takes whole tickets, so fractions are scaled up


class MCSSettings(shared.SpaceSettings):
    """The defaults here are the `classic` preset."""

    population_size: shared.PopulationSize = 400
    learning_rate: shared.LearningRate = 0.2
    discount: shared.Discount = 0.71
    normalize_rewards: Annotated[bool, setting("Scale the highest reward seen to 1000.")] = False
    exploration_rate: shared.ExplorationRate = 1.0
    exploit_every: shared.ExploitEvery = 2
    wildcard_probability: shared.WildcardProbability = 0.6
    cover_spread: shared.CoverSpread = 0.5
    ga_rate: Annotated[float, probability("The chance that an exploring step breeds.", "g")] = 0.25
    crossover_rate: shared.CrossoverRate = 0.5
    mutation_rate: shared.MutationRate = 0.04
    mutation_spread: shared.MutationSpread = 0.1


class MCSPopulation(Population):
    rules: Annotated[NDArray[Any], rule_record(fitness=float)]

    migrations = Migrations("MCS rules", from_common_record())  # for files of earlier releases


class MCSLearner(StrengthLearner):
    """The algorithm. Its base class sums fitness by action, and has the GA."""

    population: MCSPopulation
    learning_rate: float  # a setting is copied to the field of its name
    ga_rate: float

    def __init__(self, task: Task, config: MCSSettings) -> None:
        super().__init__(task, config)
        self.initial_strength = INITIAL_FITNESS

    @kernel
    def strength(self, slot: int) -> float:
        """Fitness is Bull's word for it."""
        return self.population.rules[slot].fitness

    @kernel
    def store_strength(self, slot: int, strength: float) -> None:
        self.population.rules[slot].fitness = strength

    @kernel
    def prepare(self, episode: Episode) -> None:
        """Step 1: match, and cover with a random action if need be."""
        self.start_full()
        self.match_and_predict(episode)
        if self.any_advocated(episode) == NO_ACTION or self.covers_anew():
            self.cover(episode.now, any_legal(episode.legal, self.random))
            self.match_and_predict(episode)

    @kernel
    def choose(self, episode: Episode) -> int:
        """Step 2: explore or exploit."""
        explores = episode.exploring and self.random.chance(self.exploration_rate)
        action = self.any_advocated(episode) if explores else NO_ACTION
        return best(episode.predictions, episode.legal) if action == NO_ACTION else action

    @kernel
    def any_advocated(self, episode: Episode) -> int:
        """One of the legal actions in the match set, each as likely as another."""
        choice, seen = NO_ACTION, 0
        for action in range(self.actions):
            if episode.legal[action] and episode.weights[action] > 0.0:
                seen += 1
                choice = action if self.random.below(seen) == 0 else choice
        return choice

    @kernel
    def learn(self, episode: Episode, reward: float, terminated: bool, truncated: bool) -> None:
        """Steps 3 and 4. Bull's tasks end after one step; in others, the next value counts too."""
        payoff = self.payoff(reward, terminated)
        if not terminated:
            payoff += self.discount * self.next_value(episode)
        self.population.prune(episode.action_set)  # covering may have deleted some of them
        copies = self.total_numerosity(episode.action_set)
        for place in range(episode.action_set.size):
            self.update(episode.action_set.slots[place], payoff, copies)
        if episode.exploring and self.population.size and self.random.chance(self.ga_rate):
            self.breed()

    @kernel
    def update(self, slot: int, payoff: float, copies: int) -> None:
        """Widrow-Hoff: F ← F + β (P / |A| - F)."""
        fitness = self.population.rules[slot].fitness
        self.set_strength(slot, widrow_hoff(fitness, payoff / copies, self.learning_rate))

    @kernel
    def conceive(self, parent: int, child: int) -> None:
        """A child starts as one copy of its parent, fitness included."""
        self.population.copy(parent, child)
        self.population.rules[child].numerosity = 1

    @kernel
    def deletion_vote(self, slot: int) -> float:
        """Each copy of a rule is replaced in proportion to 1 / (F + 1)."""
        rule = self.population.rules[slot]
        return _TICKETS * rule.numerosity / (rule.fitness + 1.0)


class MCS(RuleAgent):
    """The minimal classifier system: for teaching, and as a start for a system of your own."""

    Settings: ClassVar[type[MCSSettings]] = MCSSettings
    _estimates: ClassVar[dict[str, str]] = {"fitness": "fitness"}
    _remarks: ClassVar[dict[str, str]] = {"fitness": "fitness"}

    def _auto_settings(self) -> dict[str, Any]:
        return sized_for(len(self._observations.attributes), self._actions.count) | {
            "learning_rate": 0.8,
            "normalize_rewards": True,
            "exploit_every": 0,
        }

    def _learner_class(self) -> type[Learner]:
        return MCSLearner
