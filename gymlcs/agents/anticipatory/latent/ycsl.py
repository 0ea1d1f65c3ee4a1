"""YCSL, after Bull (2004): YCS's rules with an effect, which the GA must find as well.

Nothing copies what happened into a rule. A rule is only told how wrong it was.
"""

from typing import Annotated, Any, ClassVar

from numpy.typing import NDArray

from gymlcs.agents.accuracy.ycs import INITIAL_ESTIMATE, fitness_of
from gymlcs.agents.anticipatory.latent.lookahead import SIGNALS, LookaheadSettings
from gymlcs.agents.anticipatory.latent.whole_effects import WholeEffectAgent, WholeEffectLearner
from gymlcs.agents.anticipatory.learner import GAIN, LOSS
from gymlcs.compiled import kernel, require
from gymlcs.compiled.bits import lowest_one
from gymlcs.engine import settings as shared
from gymlcs.engine.episode import Task
from gymlcs.engine.given_rules import Record, checked_number
from gymlcs.engine.learner import Learner, configure
from gymlcs.engine.settings import probability, setting
from gymlcs.population.equations import widrow_hoff
from gymlcs.population.population import DRAFT, TWIN, Population, rule_record
from gymlcs.population.variation import Variation

MISS = 1000.0
"""The error of a wrong anticipation."""
_TRIAL = 10
"""The tests that a rule must pass to be reliable. Of many rules, some pass fewer by luck."""
_DELETION_TICKETS = 16.0


class YCSLSettings(LookaheadSettings):
    """The defaults here are the `classic` preset. The paper's are unknown, so most are YCS's."""

    population_size: shared.PopulationSize = 2000
    learning_rate: shared.LearningRate = 0.2
    wildcard_probability: shared.WildcardProbability = 0.6
    ga_rate: Annotated[float, probability("The chance that a step breeds.", "g")] = 1.0
    crossover_rate: shared.CrossoverRate = 0.5
    mutation_rate: shared.MutationRate = 0.04
    error_power: Annotated[
        float,
        setting("The error grows with this power of the attributes that are wrong.", ge=0, le=16),
    ] = 0.0


@kernel
def error_of(mistakes: int, power: float) -> float:
    """At a power of 0 all misses are alike. A higher one, which is ours, gives the GA a slope."""
    return MISS * float(mistakes) ** power if mistakes else 0.0


class YCSLPopulation(Population):
    rules: Annotated[
        NDArray[Any],
        rule_record(
            error=float,  # ε
            set_size=float,  # σ
            experience=int,
            good=int,  # ours: how often it has been right
            immediate_reward=float,
        ),
    ]


class YCSLLearner(WholeEffectLearner):
    ga_rate: float
    crossover_rate: float
    error_power: float

    population: YCSLPopulation
    effect_variation: Variation

    def __init__(self, task: Task, config: YCSLSettings) -> None:
        super().__init__(task, config)
        self.effect_variation = Variation(self.changes, self.random)
        configure(self.effect_variation, config)

    def restored(self) -> None:
        super().restored()
        require(self.population.rules["error"] >= 0, "an error is negative")

    @kernel
    def learn_model(self, action: int, reward: float, signals: int) -> None:
        niche, copies = self.niche, 0
        if niche.size == 0:
            self.population.join(niche, self.cover(self.before, action))  # it foresees no change
        for place in range(niche.size):
            copies += self.population.rules[niche.slots[place]].numerosity
        for place in range(niche.size):
            self.update(niche.slots[place], reward, signals, copies)
        if self.random.chance(self.ga_rate):
            self.breed()

    @kernel
    def update(self, slot: int, reward: float, signals: int, copies: int) -> None:
        """Widrow-Hoff, for the error ε and the niche size σ."""
        rule, rate = self.population.rules[slot], self.learning_rate
        error = error_of(self.mistakes(slot, signals), self.error_power)
        rule.error = widrow_hoff(rule.error, error, rate)
        rule.set_size = widrow_hoff(rule.set_size, float(copies), rate)
        if rule.experience == 0:
            rule.immediate_reward = reward  # its parent's may have been for other signals
        elif self.population.consequent[slot, SIGNALS] == signals:
            self.learn_reward(slot, reward)
        rule.experience += 1
        rule.good += error == 0.0
        self.add_to_totals(slot)

    @kernel
    def mistakes(self, slot: int, signals: int) -> int:
        """How many attributes of `after` a rule got wrong. The signals count as one more."""
        layout, count = self.bins.layout, int(self.population.consequent[slot, SIGNALS] != signals)
        self.foresee(slot, self.before)
        for word in range(layout.words):
            wrong = self.foreseen.bits[word] ^ self.after.bits[word]
            wrong &= self.foreseen.known[word] & self.after.known[word]
            while wrong:
                wrong &= ~layout.symbol_mask[layout.symbol_at_bit[64 * word + lowest_one(wrong)]]
                count += 1
        return count

    @kernel
    def initialise(self, draft: int) -> None:
        rule = self.population.rules[draft]
        rule.error = rule.set_size = INITIAL_ESTIMATE

    @kernel
    def breed(self) -> None:
        """Two parents from the action set give two offspring."""
        rules = self.population.rules
        for child in (DRAFT, TWIN):
            self.population.copy(self.parent(), child)
            rules[child].numerosity, rules[child].experience, rules[child].good = 1, 0, 0
            self.fetch_changes(child, child)
        if self.random.chance(self.crossover_rate):
            self.variation.cross(DRAFT, TWIN)
            self.effect_variation.cross(DRAFT, TWIN)
            one, other = rules[DRAFT], rules[TWIN]
            one.error = other.error = (one.error + other.error) / 2
            one.set_size = other.set_size = (one.set_size + other.set_size) / 2
        for child in (DRAFT, TWIN):
            self.mutate(child)
            self.insert(child)

    @kernel
    def parent(self) -> int:
        """By roulette on fitness."""
        niche, total = self.niche, 0.0
        for place in range(niche.size):
            total += self.fitness(niche.slots[place])
        remaining, place = total * self.random.uniform(), 0
        while place < niche.size - 1 and remaining >= self.fitness(niche.slots[place]):
            remaining -= self.fitness(niche.slots[place])
            place += 1
        return niche.slots[place]

    @kernel
    def mutate(self, child: int) -> None:
        """The condition still matches `before`. The effect mutates blindly."""
        self.variation.mutate_in_niche(child, self.before)
        self.effect_variation.mutate_freely(child)
        self.store_changes(child)
        if self.random.chance(self.variation.mutation_rate):
            self.population.rules[child].action = self.random.below(self.actions)
        if self.random.chance(self.variation.mutation_rate):
            self.population.consequent[child, SIGNALS] = self.random.below(GAIN | LOSS)

    @kernel
    def weight(self, slot: int) -> float:
        """Ours: believe a reliable rule, or else the one with the best record.

        Fitness would follow the latest few results, which are luck where outcomes vary.
        """
        rule = self.population.rules[slot]
        return self.is_reliable(slot) + rule.good / (rule.experience + _TRIAL)

    @kernel
    def fitness(self, slot: int) -> float:
        """Of all its copies."""
        rule = self.population.rules[slot]
        return rule.numerosity * fitness_of(rule.error)

    @kernel
    def deletion_vote(self, slot: int) -> float:
        """Rules in crowded niches are the ones replaced."""
        rule = self.population.rules[slot]
        return _DELETION_TICKETS * rule.numerosity * rule.set_size

    @kernel
    def is_reliable(self, slot: int) -> bool:
        rule = self.population.rules[slot]
        return rule.good == rule.experience >= _TRIAL


class YCSL(WholeEffectAgent):
    """The least that learns a model: a GA alone finds both the conditions and the effects."""

    Settings = YCSLSettings
    _estimates: ClassVar[dict[str, str]] = {
        name: name for name in ("error", "set_size", "experience", "good")
    }
    _remarks: ClassVar[dict[str, str]] = {"error": "error", "reward": "immediate_reward"}

    def _auto_settings(self) -> dict[str, Any]:
        width = len(self._observations.attributes)
        return super()._auto_settings() | {
            "population_size": max(4000, 20 * self._actions.count),
            "learning_rate": 0.5,
            "planning_steps": 1,
            "wildcard_probability": max(0.6, 1 - 5 / width),
            "mutation_rate": min(0.08, 0.64 / width),
            "error_power": 8.0,
        }

    def _learner_class(self) -> type[Learner]:
        return YCSLLearner

    def _draft(self, unread: Record) -> None:
        checked_number("good", unread.get("good", 0), 0, 2**53, whole=True)
        super()._draft(unread)
