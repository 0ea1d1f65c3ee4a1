"""After the Animat of Wilson (1985): an undiscounted brigade, and each rule's steps to food."""

from typing import Annotated, Any, ClassVar

from numpy.typing import NDArray

from gymlcs.agents.strength import early as family
from gymlcs.agents.strength.zcs import BrigadeEpisode
from gymlcs.compiled import kernel, require
from gymlcs.encoding.layout import Percept
from gymlcs.engine import settings as shared
from gymlcs.engine.episode import RuleSet, Task
from gymlcs.engine.given_rules import Record, checked_number
from gymlcs.engine.learner import Learner, best
from gymlcs.engine.settings import probability, setting
from gymlcs.population.agent import RuleAgent, sized_for
from gymlcs.population.equations import widrow_hoff
from gymlcs.population.population import Population, rule_record


class AnimatSettings(shared.SpaceSettings):
    population_size: shared.PopulationSize = 400
    learning_rate: Annotated[
        float, setting("The share of its strength that a rule pays to act.", "e", gt=0, le=1)
    ] = 0.2
    distance_rate: Annotated[
        float, probability("The step size of a rule's distance; 0 leaves every distance at 1.")
    ] = 0.2
    tax: family.Tax = 0.1
    normalize_rewards: Annotated[bool, setting("Scale the highest reward seen to 1000.")] = False
    initial_strength: family.InitialStrength = 100.0
    covering: family.Covering = "no-match"
    cover_threshold: Annotated[
        float, setting("A match set with less than this share of a mean rule is weak.", "φ", ge=0)
    ] = 0.5
    wildcard_probability: shared.WildcardProbability = 0.33
    cover_spread: shared.CoverSpread = 0.5
    ga_rate: family.GARate = 0.125
    crossover_rate: shared.CrossoverRate = 0.5
    mutation_rate: shared.MutationRate = 0.002
    mutation_spread: shared.MutationSpread = 0.1


class AnimatPopulation(Population):
    rules: Annotated[NDArray[Any], rule_record(strength=float, distance=float, experience=int)]


class AnimatEpisode(BrigadeEpisode):
    fed: bool
    """Whether the step before reached food, which settled its action set's distance."""

    saved = ["fed"]


class AnimatLearner(family.EarlyLearner[AnimatEpisode]):
    """Strength tells whether a rule leads to food, and `distance` how soon."""

    population: AnimatPopulation  # type: ignore[assignment]
    learning_rate: float
    distance_rate: float
    tax: float
    cover_threshold: float
    ga_rate: float

    def __init__(self, task: Task, config: AnimatSettings) -> None:
        super().__init__(task, config)
        self.discount = 1.0

    def new_episode(self) -> AnimatEpisode:
        return AnimatEpisode(self.task, len(self.population.rules))

    def restored(self) -> None:
        super().restored()
        distances = self.population.rules["distance"][self.population.living()]
        require(distances >= 1.0, "a distance is less than one step")

    @kernel
    def vote(self, slot: int, percept: Percept) -> tuple[float, float]:
        return self.worth(slot), float(self.population.rules[slot].numerosity)

    @kernel
    def worth(self, slot: int) -> float:
        """The GA goes by it too: rules that lead in a circle lose no strength."""
        rule = self.population.rules[slot]
        return rule.strength / rule.distance

    @kernel
    def learn(
        self, episode: AnimatEpisode, reward: float, terminated: bool, truncated: bool
    ) -> None:
        """The action set gives e of its strength to the one before, and shares e of the payoff."""
        chosen, payoff = episode.action_set, self.payoff(reward, terminated)
        self.tax_rivals(episode.match_set, episode.action, self.tax)
        self.population.prune(chosen)
        bucket = self.learning_rate * self.total_strength(chosen)
        self.settle(chosen, 1.0 - self.learning_rate, self.learning_rate * payoff)
        self.gain_experience(chosen)
        if episode.steps > 1:
            self.hand_back(episode, bucket)
        episode.fed = 2.0 * payoff > self.scaled(self.highest_payoff)
        if episode.fed:
            self.update_distances(chosen, 1.0)
        self.population.select(chosen, episode.action, episode.previous)
        if truncated and not terminated:  # no step will follow, so the best one stands in for it
            self.prepare(episode)
            action = best(episode.predictions, episode.legal)
            self.population.select(episode.match_set, action, chosen)
            self.hand_back(episode, self.learning_rate * self.total_strength(chosen))
        self.evolve(episode, self.ga_rate)

    @kernel
    def hand_back(self, episode: AnimatEpisode, bucket: float) -> None:
        """The previous action set gets the bucket, and is one step farther than the present one."""
        self.population.prune(episode.previous)
        self.settle(episode.previous, 1.0, bucket)
        if episode.action_set.size and not episode.fed:
            self.update_distances(episode.previous, 1.0 + self.mean_distance(episode.action_set))

    @kernel
    def mean_distance(self, members: RuleSet) -> float:
        total = 0.0
        for place in range(members.size):
            rule = self.population.rules[members.slots[place]]
            total += rule.distance * rule.numerosity
        return total / self.total_numerosity(members)

    @kernel
    def update_distances(self, members: RuleSet, target: float) -> None:
        for place in range(members.size):
            slot = members.slots[place]
            rule = self.population.rules[slot]
            rule.distance = max(widrow_hoff(rule.distance, target, self.distance_rate), 1.0)
            self.add_to_totals(slot)

    @kernel
    def needs_a_rule(self, episode: AnimatEpisode) -> bool:
        """A circle makes its rules' distances grow, until a new rule offers a way out."""
        strongest = episode.predictions[best(episode.predictions, episode.legal)]
        return not strongest > self.cover_threshold * self.mean_strength()

    @kernel
    def initialise(self, draft: int) -> None:
        rule = self.population.rules[draft]
        rule.strength, rule.distance = self.initial_strength, 1.0


class Animat(RuleAgent):
    """Wilson's artificial animal: it prefers the rules that are strong and soon reach food."""

    Settings = AnimatSettings
    _estimates: ClassVar[dict[str, str]] = {
        name: name for name in ("strength", "distance", "experience")
    }
    _remarks: ClassVar[dict[str, str]] = {"strength": "strength", "distance": "distance"}

    def _auto_settings(self) -> dict[str, Any]:
        width = len(self._observations.attributes)
        return sized_for(width, self._actions.count) | {"normalize_rewards": True}

    def _learner_class(self) -> type[Learner]:
        return AnimatLearner

    def _draft(self, unread: Record) -> None:
        checked_number("distance", unread.get("distance", 1), 1, 1e150)
        super()._draft(unread)
