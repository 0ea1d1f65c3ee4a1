"""Turns a file of format 1 into one of format 2 whose state has had no migration yet."""

from typing import Any

import numpy as np

from gymlcs.compiled import require
from gymlcs.compiled.migration import SavedState, rename
from gymlcs.model.actions import Constant
from gymlcs.model.condition import Condition, parse
from gymlcs.model.policy import Clause

_MOST_LIST_TESTS = 2**26
_RENAMED = {"values": "predictions", "matches": "match_set", "chosen": "action_set"}


def converted_header(header: dict[str, Any]) -> dict[str, Any]:
    return header | {"state_versions": {}}


def convert_state(state: SavedState) -> None:
    for old, new in _RENAMED.items():
        rename(f"episode.{old}", f"episode.{new}")(state)


def convert_rule_list(state: SavedState) -> None:
    """A compacted list was an interval for each rule and attribute, and is now the model's JSON."""
    language, limit = state.owner.language, state.owner.config.population_size
    size = int(state.take("learner.size", np.int64)[0])
    require(0 <= size <= limit, "the list's size is out of range")
    require(limit * len(language.attributes) <= _MOST_LIST_TESTS, "the list is too large")

    def column(name: str, dtype: type, *width: int) -> Any:
        return state.take(f"learner.{name}", dtype, (limit, *width))[:size].tolist()

    rules = []
    for lower, upper, action, (mask, bits), prediction, share in zip(
        *(column(end, float, len(language.attributes)) for end in ("lower", "upper")),
        column("advocated", np.int64),
        column("writes", np.int64, 2),
        column("predictions", float),
        column("shares", float),
        strict=True,
    ):
        ranges = Condition(language.attributes, dict(enumerate(zip(lower, upper, strict=True))))
        require(parse(language.attributes, ranges) == ranges.ranges, "a bad symbol")
        require(0 <= action < language.actions.count, "a bad action")
        clause = Clause(
            ranges.tests(), Constant(language.actions.names[action]), write=(mask, bits)
        )
        rules.append([clause.to_json(), prediction, share])
    state.put("rules", rules)
