"""What the early systems share: a random first population, covering as a last resort, and taxes."""

from typing import Annotated, Literal

from gymlcs.agents.strength.zcs import ZCSPopulation
from gymlcs.compiled import kernel
from gymlcs.engine.episode import Episode, RuleSet
from gymlcs.engine.learner import E, any_legal, best
from gymlcs.engine.settings import probability, setting
from gymlcs.population.strength import StrengthLearner, by_strength

NO_MATCH, EVERY_ACTION = 0, 1

Covering = Annotated[
    Literal["no-match", "every-action"],
    setting("Make a rule when none matches, or one for each action that has none."),
]
InitialStrength = Annotated[
    float, setting("The strength of a random or covering rule.", "S₀", ge=1e-100, le=1e100)
]
Tax = Annotated[float, probability("What a matching rule loses if it is not chosen.", "t")]
GARate = Annotated[
    float, setting("The mean number of pairs that an exploring step breeds.", ge=0, le=100)
]


class EarlyLearner(StrengthLearner[E]):
    """A system defines `learn`. Unless it says otherwise, it explores by roulette on its votes."""

    population: ZCSPopulation
    covering: int

    @kernel
    def prepare(self, episode: E) -> None:
        self.start_full()
        self.match_and_predict(episode)
        if self.cover_gaps(episode):
            self.form_prediction_array(episode)

    @kernel
    def cover_gaps(self, episode: E) -> bool:
        if self.covering == EVERY_ACTION:
            return self.cover_missing_actions(episode)
        if not (self.needs_a_rule(episode) or self.covers_anew()):
            return False
        action = any_legal(episode.legal, self.random)
        self.population.join(episode.match_set, self.cover(episode.now, action))
        return True

    @kernel
    def needs_a_rule(self, episode: E) -> bool:
        """Whether no matching rule has a legal action."""
        return episode.weights[best(episode.predictions, episode.legal)] == 0.0

    @kernel
    def choose(self, episode: E) -> int:
        if episode.exploring:
            return by_strength(episode.predictions, episode.legal, self.random)
        return best(episode.predictions, episode.legal)

    @kernel
    def decide(self, episode: E, deterministic: bool) -> int:
        self.match_and_predict(episode)
        if deterministic:
            return best(episode.predictions, episode.legal)
        return by_strength(episode.predictions, episode.legal, self.sampler)

    @kernel
    def tax_rivals(self, matches: RuleSet, action: int, rate: float) -> None:
        """The matching rules that advocate any other action lose a share of their strength."""
        self.population.prune(matches)
        for place in range(matches.size):
            slot = matches.slots[place]
            if self.population.rules[slot].action != action:
                self.set_strength(slot, self.strength(slot) * (1.0 - rate))

    @kernel
    def gain_experience(self, members: RuleSet) -> None:
        for place in range(members.size):
            self.population.rules[members.slots[place]].experience += 1

    @kernel
    def evolve(self, episode: Episode, pairs: float) -> None:
        """Breed so many pairs on average, unless the step was greedy."""
        if episode.exploring and self.population.size:
            for _ in range(int(pairs + self.random.uniform())):
                self.breed()
