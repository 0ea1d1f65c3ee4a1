"""The XCS agent: which learner and which settings a preset gives."""

from typing import Any, ClassVar

from gymlcs.agents.core.learner import Learner
from gymlcs.agents.core.rule import Rule, RuleSource, given_rules
from gymlcs.agents.core.rule_agent import Record, RuleAgent
from gymlcs.agents.core.rule_table import formula
from gymlcs.agents.core.sizing import sized_for
from gymlcs.agents.xcs.auto import AutoLearner
from gymlcs.agents.xcs.box.learner import BoxLearner
from gymlcs.agents.xcs.discrete.learner import DiscreteLearner
from gymlcs.agents.xcs.learner import XCSLearner
from gymlcs.agents.xcs.linear.learner import LinearLearner
from gymlcs.agents.xcs.linear.slopes import read_slopes, write_slopes
from gymlcs.agents.xcs.settings import XCSSettings

FROM_EXPERIENCE = (
    *("discount", "exploration_rate", "exploit_every", "error_threshold", "gradient"),
    *("wildcard_probability", "ga_threshold", "mutation_rate", "learning_rate"),
    *("cover_spread", "mutation_spread"),
)
_ROOM_FOR_REPLAY, _MOST_REPLAYED_ACTIONS = 40_000, 256


class XCS(RuleAgent):
    """Wilson's accuracy-based classifier system, over symbols and intervals."""

    Settings = XCSSettings
    _estimates: ClassVar[dict[str, str]] = {
        name: name for name in ("prediction", "error", "fitness", "experience", "set_size")
    }
    _remarks: ClassVar[dict[str, str]] = {"payoff": "prediction", "error": "error"}

    def _auto_settings(self) -> dict[str, Any]:
        width, given = len(self._observations.attributes), self.config.model_fields_set
        settings: dict[str, Any] = dict.fromkeys(FROM_EXPERIENCE) | {
            "population_size": sized_for(width, self._actions.count)["population_size"],
            "selection": "tournament",
            "crossover": "uniform",
            "initial_prediction": 0.0,
        }
        if self._is_continuous():
            return settings | {"replay": True}
        if "replay" not in given:
            settings["replay"] = self._can_replay()
        if settings.get("replay", self.config.replay) and "population_size" not in given:
            online = settings["online_population_size"] = settings["population_size"]
            settings["population_size"] = max(online, min(_ROOM_FOR_REPLAY, 2**23 // width))
        return settings

    def _is_continuous(self) -> bool:
        return not all(attribute.integer for attribute in self._observations.attributes)

    def _can_replay(self) -> bool:
        observations = self._observations
        discrete = all(attribute.integer for attribute in observations.attributes)
        complete = observations.missing is None
        return discrete and complete and self._actions.count <= _MOST_REPLAYED_ACTIONS

    def _learner_class(self) -> type[Learner]:
        if self.config.replay and self.config.preset != "auto":
            raise ValueError('replay=True needs preset="auto"')
        if self.config.replay and not self._is_continuous():
            if not self._can_replay():
                raise ValueError(
                    "on integer observations, replay=True needs no missing values "
                    f"and at most {_MOST_REPLAYED_ACTIONS} actions"
                )
            return DiscreteLearner
        if self.config.online_population_size is not None:
            raise ValueError("online_population_size needs replay=True and integer observations")
        if self.config.preset == "auto":
            return BoxLearner if self.config.replay else AutoLearner
        for name in FROM_EXPERIENCE:
            if getattr(self.config, name) is None:
                raise ValueError(f'{name}=None needs preset="auto"')
        return XCSLearner

    def _record(self, slot: int) -> Record:
        record, learner = super()._record(slot), self._learner
        if isinstance(learner, LinearLearner):
            slopes = read_slopes(learner.population, slot)
            if slopes or learner.fits_slopes:
                record["slopes"] = slopes
        return record

    def _draft(self, unread: Record) -> None:
        super()._draft(unread)
        if isinstance(self._learner, LinearLearner):
            write_slopes(self._learner.population, unread.pop("slopes", {}))

    def set_rules(self, rules: RuleSource) -> None:
        records = given_rules(rules)
        super().set_rules(records)
        if any("slopes" in record for record in records):
            self._learner.fits_slopes = True

    def _rule(self, record: Record) -> Rule:
        payoff = formula(record["prediction"], record.get("slopes", {}))
        return Rule(record, self._then(record), {"payoff": payoff, "error": record["error"]})
