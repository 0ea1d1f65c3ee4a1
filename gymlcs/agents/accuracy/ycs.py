"""YCS, after Bull's minimal accuracy-based system (2005): MCS, where fitness is accuracy."""

from typing import Annotated, Any, ClassVar

from numpy.typing import NDArray

from gymlcs.agents.mcs import MCS, MCSLearner
from gymlcs.compiled import kernel
from gymlcs.compiled.migration import Migrations
from gymlcs.encoding.layout import Percept
from gymlcs.engine.learner import Learner
from gymlcs.population.agent import sized_for
from gymlcs.population.equations import widrow_hoff
from gymlcs.population.population import Population, from_common_record, rule_record

INITIAL_ESTIMATE = 10.0
_PARENT_TICKETS, _DELETION_TICKETS = 2.0**24, 16.0


@kernel
def fitness_of(error: float) -> float:
    return 1.0 / (error + 1.0)


class YCSPopulation(Population):
    rules: Annotated[NDArray[Any], rule_record(prediction=float, error=float, set_size=float)]

    migrations = Migrations("YCS rules", from_common_record())


class YCSLearner(MCSLearner):
    population: YCSPopulation  # type: ignore[assignment]

    @kernel
    def vote(self, slot: int, percept: Percept) -> tuple[float, float]:
        rule = self.population.rules[slot]
        return rule.prediction, rule.numerosity * fitness_of(rule.error)

    @kernel
    def mix(self, total: float, weight: float) -> float:
        """An action's value is the fitness-weighted mean of its rules' predictions."""
        return total / weight

    @kernel
    def update(self, slot: int, payoff: float, copies: int) -> None:
        """Widrow-Hoff, for the error ε, the prediction p and the niche size σ."""
        rule, rate = self.population.rules[slot], self.learning_rate
        rule.error = widrow_hoff(rule.error, abs(payoff - rule.prediction), rate)
        rule.prediction = widrow_hoff(rule.prediction, payoff, rate)
        rule.set_size = widrow_hoff(rule.set_size, float(copies), rate)
        self.add_to_totals(slot)

    @kernel
    def initialise(self, draft: int) -> None:
        rule = self.population.rules[draft]
        rule.prediction = rule.error = rule.set_size = INITIAL_ESTIMATE

    @kernel
    def blend(self, first: int, second: int) -> None:
        one, other = self.population.rules[first], self.population.rules[second]
        one.prediction = other.prediction = (one.prediction + other.prediction) / 2
        one.error = other.error = (one.error + other.error) / 2
        one.set_size = other.set_size = (one.set_size + other.set_size) / 2

    @kernel
    def merge(self, draft: int, slot: int) -> None:
        """A newcomer takes the estimates of its equal."""
        self.change_copies(slot, self.population.rules[draft].numerosity)

    @kernel
    def add_to_totals(self, slot: int) -> None:
        """Parents are drawn by fitness. Rules in crowded niches are the ones replaced."""
        rule = self.population.rules[slot]
        self.parents.weigh(slot, _PARENT_TICKETS * rule.numerosity * fitness_of(rule.error))
        self.deletion.weigh(slot, _DELETION_TICKETS * rule.numerosity * rule.set_size)


class YCS(MCS):
    """The least that makes a classifier system accuracy-based: no niche GA, no subsumption."""

    _estimates: ClassVar[dict[str, str]] = {n: n for n in ("prediction", "error", "set_size")}
    _remarks: ClassVar[dict[str, str]] = {"payoff": "prediction", "error": "error"}

    def _auto_settings(self) -> dict[str, Any]:
        width = len(self._observations.attributes)
        return sized_for(width, self._actions.count) | {
            "wildcard_probability": max(0.6, 1 - 5 / width) if width > 3 else 0.11 * (width - 1),
            "normalize_rewards": True,
            "exploit_every": 0,
        }

    def _learner_class(self) -> type[Learner]:
        return YCSLearner
