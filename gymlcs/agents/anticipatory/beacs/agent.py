"""The BEACS agent, and the look-alike observations that it has found."""

import math
from typing import Annotated, Any

import numpy as np

from gymlcs.agents.anticipatory.bacs.agent import BACS, BACSSettings
from gymlcs.agents.anticipatory.beacs.learner import BEACSLearner
from gymlcs.encoding.layout import MISSING
from gymlcs.engine.given_rules import Record, checked_number
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import count, probability, setting
from gymlcs.population.population import DRAFT


class BEACSSettings(BACSSettings):
    """The defaults are those of Orhand's experiments."""

    genetic_generalization: Annotated[bool, setting("Whether the GA runs.")] = True
    aliasing_test_period: Annotated[
        int, count("Steps between two tests of whether an observation is aliased.", "θ_bseq")
    ] = 1000
    aliasing_penalty: Annotated[
        float, probability("The share of its worth that is lost by deciding in an aliased state.")
    ] = 0.0


class BEACS(BACS):
    """Orhand's successor to BACS: it models noise, and builds sequences only for aliasing."""

    Settings = BEACSSettings

    def _auto_settings(self) -> dict[str, Any]:
        own = {"aliasing_penalty": 0.2, "sequence_length": 3, "exploit_every": 0}
        return super()._auto_settings() | own

    def _learner_class(self) -> type[Learner]:
        return BEACSLearner

    def aliased_observations(self) -> list[Any]:
        """The observations that it has found to stand for more than one state, oldest first.

        A Box value is the middle of its bin.
        """
        bins = self._learner.bins

        def value(position: int, code: int) -> float:
            missing = code == MISSING
            return math.nan if missing else bins.typical(position, bins.layout.low[position] + code)

        rows = (
            [*map(value, range(len(codes)), codes)] for codes in self._learner.aliasing.flagged()
        )
        return [self._observations.observation(np.array(row, float)) for row in rows]

    def _record(self, slot: int) -> Record:
        second = self._learner.population.rules["second_prediction"][slot].item()
        return super()._record(slot) | {"second_prediction": second}

    def _draft(self, unread: Record) -> None:
        second = unread.pop("second_prediction", unread.get("prediction", 0))
        super()._draft(unread)
        rule = self._learner.population.rules[DRAFT]
        rule["second_prediction"] = checked_number("second_prediction", second, -1e150, 1e150)
        rule["sightings"] = max(rule["experience"], 1)
