"""After NAX (Llorà et al. 2007): one rule at a time, fit if it tells its class from the rest."""

from typing import Annotated, Any

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.biohel import BioHELEvolution, BioHELLearner, OneRuleSettings
from gymlcs.compiled import kernel
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import setting
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample


class NAXSettings(OneRuleSettings):
    precision_power: Annotated[
        float, setting("How much a rule's own mistakes count against it.", "γ", ge=0, le=100)
    ] = 2.0
    strata: batch.Strata = 1


@kernel
def fitness(right: int, matched: int, of_class: int, everyone: int, power: float) -> float:
    """The rule's accuracy as a test for its class, times a power of its precision."""
    wrong = (matched - right) + (of_class - right)
    return (1.0 - wrong / max(everyone, 1)) * (right / max(matched, 1)) ** power


class NAXEvolution(BioHELEvolution):
    precision_power: float

    def adapt(self, generation: int) -> None:
        """The length of a rule only breaks ties."""

    @kernel
    def evaluate(self, member: int) -> None:
        parents, table, rule = self.parents, self.table, self.parents.genes[member, 0]
        parents.theory[member], of_class = self.match(rule), rule[table.width]
        right, matched = table.weight(of_class), table.weight(table.classes)
        parents.cost[member] = -fitness(
            right, matched, table.totals[of_class], table.totals[-1], self.precision_power
        )


class NAXLearner(BioHELLearner):
    evolution = NAXEvolution

    def search(self, sample: Sample, effort: float) -> list[Draft]:
        columns = self.columns(sample, (self.config.bins,))
        return self.cover(columns, sample, self.pruner(sample), 0.0, effort)


class NAX(batch.BatchListAgent):
    """A classifier for large tables, which finds one rule at a time with no price on length.

    It gathers the examples that it observes, labelled by `info["correct_action"]`.
    """

    Settings = NAXSettings

    def _auto_settings(self) -> dict[str, Any]:
        own = {"individuals": 200, "generations": 60, "majority_default": True}
        return super()._auto_settings() | own

    def _learner_class(self) -> type[Learner]:
        return NAXLearner
