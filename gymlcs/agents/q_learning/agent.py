"""The Q-learning agent, and its table as rules."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from gymlcs.agents.q_learning.learner import QLearner
from gymlcs.agents.q_learning.settings import QLearningSettings
from gymlcs.agents.q_learning.tiling import Tiling, is_tiled
from gymlcs.encoding.layout import Layout
from gymlcs.engine.carried import taking_rules
from gymlcs.engine.compiled_agent import CompiledAgent
from gymlcs.engine.learner import Learner
from gymlcs.engine.rule import Rule, Rules, RuleSource
from gymlcs.engine.rule_agent import Record, checked_estimate, read_rules
from gymlcs.engine.rules.key_table import ABSENT
from gymlcs.model.actions import Scores
from gymlcs.model.condition import Condition, parse
from gymlcs.model.formulas import Formula
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.tests import Missing


class _Entry(Condition):
    """A table holds no general rules: a value that an entry does not name is missing."""

    def gaps(self) -> list[Missing]:
        return [Missing(it.name) for it in self.attributes if it.name not in self]

    def in_words(self) -> str:
        known = [super().in_words()] if self else []
        return " AND ".join([*known, *(gap.in_words() for gap in self.gaps())])


class QLearning(CompiledAgent):
    """Watkins's Q-learning: a sparse table on discrete observations, tile coding on real ones."""

    Settings = QLearningSettings

    def _auto_settings(self) -> dict[str, Any]:
        tiled = sum(map(is_tiled, self._observations.attributes))
        if not tiled:
            return {
                "learning_rate": 1.0,
                "learning_rate_decay": 0.5,
                "discount": 0.97,
                "exploration_rate": None,
            }
        return {
            "learning_rate": 1.0,
            "learning_rate_decay": 0.3,
            "discount": 0.99,
            "trace_decay": 0.9,
            "exploration_rate": None,
            "tilings": 32,
            "tiles": 6,
        }

    def _learner_class(self) -> type[Learner]:
        return QLearner

    def rules(self) -> Rules:
        return self._rules_in(np.arange(self._learner.table.size))

    def _matching_rules(self, episode: Any) -> Rules:
        return self._rules_in(episode.rows[episode.rows != ABSENT])

    def _rules_in(self, rows: Any) -> Rules:
        learner, rules = self._learner, Rules()
        scale = learner.tiling.learned_scale()
        for row in rows.tolist():
            key = learner.table.keys[row]
            condition = self._condition(row)
            for action in np.flatnonzero(learner.experience[row]).tolist():
                record = {
                    "condition": condition,
                    "action": copy.deepcopy(self._actions.plain[action]),
                    "numerosity": 1,
                    "prediction": float(learner.predictions[row, action]),
                    "experience": int(learner.experience[row, action]),
                }
                if learner.tiling.tiled.any():
                    record["tiling"] = int(key[-1])
                if scale:
                    record["scale"] = scale
                remarks = {"payoff": record["prediction"]}
                rules.append(Rule(record, self._actions.names[action], remarks))
        return Rules._under(self._language, rules)

    def _condition(self, row: int) -> Condition:
        kind, learner = _Entry if self._language.has_gaps else Condition, self._learner
        return kind(learner.layout.attributes, learner.tiling.ranges(learner.table.keys[row]))

    def _policy(self) -> Policy:
        table = self._learner.table
        rows = np.flatnonzero(self._learner.experience[: table.size].any(axis=1))
        if self._learner.tiling.tiled.any():
            rows = rows[np.argsort(table.keys[rows, -1], kind="stable")]
        return Policy(self._language, [self._clause(row) for row in rows.tolist()], "weighted mean")

    def _clause(self, row: int) -> Clause:
        learner, names, condition = self._learner, self._actions.names, self._condition(row)
        gaps = condition.gaps() if isinstance(condition, _Entry) else []
        tried, values = np.flatnonzero(learner.experience[row]), learner.predictions[row].tolist()
        votes = tuple((names[action], Formula(values[action])) for action in tried.tolist())
        return Clause((*condition.tests(), *gaps), Scores(votes))

    def set_rules(self, rules: RuleSource) -> None:
        with taking_rules(self, rules) as records:
            self._set_records(records)

    def _set_records(self, records: list[Mapping[str, Any]]) -> None:
        learner, table = self._learner, self._learner.table
        layout = Layout(learner.layout.attributes, learner.layout.allows_missing)
        tiling = Tiling(layout, learner.tiling.tilings, learner.tiling.tiles)
        scales: list[Any] = []
        entries = read_rules(records, lambda unread: self._entry(unread, tiling, scales))
        rows = len({key.tobytes() for key, *_ in entries})
        if rows > len(table.keys):
            raise ValueError(f"{rows} conditions exceed the table_size of {len(table.keys)}")
        if entries and learner.tiling.tiled.any():
            learner.tiling.fix_scale(scales[0])
        for array in table.keys, learner.predictions, learner.experience:
            array[: table.size] = 0
        table.size = 0
        table.rehash()
        for key, action, prediction, experience in entries:
            entry = table.enter(key), action
            learner.predictions[entry], learner.experience[entry] = prediction, experience
        learner.version += 1
        learner.replaced_at = learner.version

    def _entry(
        self, unread: Record, tiling: Tiling, scales: list[Any]
    ) -> tuple[Any, int, float, float]:
        """A rule's key, action, prediction and experience. The first rule fixes the scale."""
        scales.append(unread.pop("scale", {}))
        if len(scales) == 1:
            tiling.fix_scale(scales[0])
        elif scales[-1] != scales[0]:
            raise ValueError("its scale is not that of the first rule")
        number = unread.pop("tiling", 0)
        if number not in range(tiling.tilings):
            raise ValueError(f"tiling must be from 0 to {tiling.tilings - 1}, not {number!r}")
        ranges = parse(tiling.layout.attributes, unread.pop("condition"))
        checked_estimate("numerosity", "numerosity", unread.pop("numerosity", 1))
        return (
            tiling.key_for(ranges, int(number)),
            self._actions.index_or_name(unread.pop("action")),
            checked_estimate("prediction", "prediction", unread.pop("prediction", 0.0)),
            max(checked_estimate("experience", "experience", unread.pop("experience", 1)), 1),
        )

    def population_figures(self) -> dict[str, float]:
        entries = int(np.count_nonzero(self._learner.experience[: self._learner.table.size]))
        return {"rules": entries, "numerosity": entries}
