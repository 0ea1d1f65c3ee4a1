"""ATNoSFERES, after Landau and Picault: a string of tokens builds a state machine.

An edge is a rule: in this node, if these tests hold, take this action and go to that node. The node
is the memory register, so the machine is a list as LS1 has them. The tokens' language is ours.
"""

import json
from dataclasses import replace
from typing import Annotated, Any, Literal

from gymlcs.agents.pittsburgh.genomes import Genomes
from gymlcs.agents.pittsburgh.ls1.agent import (
    LS1,
    CheckedRule,
    LS1Settings,
    Parsimony,
    RuleListCount,
)
from gymlcs.agents.pittsburgh.ls1.learner import LS1Learner
from gymlcs.compiled import require
from gymlcs.engine import settings as shared
from gymlcs.engine.episode import Task
from gymlcs.engine.given_rules import Record
from gymlcs.engine.learner import Learner
from gymlcs.engine.rule import Rule
from gymlcs.engine.settings import count, probability, setting
from gymlcs.engine.writes import named_write, parse_write, write_in_words
from gymlcs.model.condition import Condition
from gymlcs.model.policy import Clause

_FROM_LS1 = "trial_steps", "horizon", "racing", "crossover_rate"


class ATNoSFERESSettings(shared.borrowed(LS1Settings, *_FROM_LS1)):  # type: ignore[misc]
    population_size: shared.PopulationSize = 32
    rule_lists: RuleListCount = 50
    parsimony: Parsimony = 0.01
    register_bits: Annotated[int, count("There are 2 to this power nodes.", "b", 1, 6)] = 1
    always_write: shared.AlwaysWrite = True
    tokens: Annotated[
        Literal["bits", "integers"],
        setting("Mutation flips a bit of a token, or as in ATNoSFERES-II draws it anew."),
    ] = "integers"
    edge_rate: Annotated[
        float, probability("The chance that a mutation inserts or deletes a whole edge.")
    ] = 0.8
    discount: shared.Discount = 0.9


class ATNoSFERESLearner(LS1Learner):
    lists: Genomes

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        self.lists.take_settings(config)


class ATNoSFERES(LS1):
    """Evolves a small state machine, whose node is its memory. `to_dot` draws it."""

    Settings = ATNoSFERESSettings

    def to_dot(self) -> str:
        """The champion in Graphviz's language. In a node, the edge of the lowest number that holds
        is taken. An episode starts in node 0.
        """
        lists, lines = self._learner.lists, []
        observed = len(self._observations.attributes)
        for number, slot in enumerate(self._champion().values(), 1):
            ranges = lists.conditions.ranges(slot)
            origin, target = lists.origin_of(ranges), lists.targets[slot]
            seen = Condition(
                self.language.attributes, {at: it for at, it in ranges.items() if at < observed}
            )
            label = f"{number}. {seen.in_words()}: {self._actions.names[lists.action[slot]]}"
            for node in [origin] if origin < lists.nodes else range(lists.nodes):
                end = target if target < lists.nodes else node
                lines.append(f"  {node} -> {end} [label={json.dumps(label, ensure_ascii=False)}]\n")
        return f"digraph {{\n{''.join(lines)}}}\n"

    def _auto_settings(self) -> dict[str, Any]:
        """Among many lists each is seldom tried again, so one that was lucky stays champion."""
        size = max(32, 2 * self._actions.count)
        return {"population_size": size, "rule_lists": 16, "racing": True}

    def _learner_class(self) -> type[Learner]:
        return ATNoSFERESLearner

    def _clause(self, slot: int) -> Clause:
        return replace(super()._clause(slot), write=self._learner.lists.write_of(slot))

    def _rule(self, record: Record, action: str, slot: int) -> Rule:
        writes = named_write(self._learner.task, *self._learner.lists.write_of(slot))
        return super()._rule(record | {"writes": writes}, action + write_in_words(writes), slot)

    def _read_rest(self, unread: Record) -> int:
        """The node to which an edge leads."""
        mask, bits = parse_write(self._learner.task, unread.pop("writes", {}))
        nodes = self._learner.lists.nodes
        require(mask in (0, nodes - 1), "an edge must set all of memory, or none")
        return bits if mask else nodes

    def _store_rest(self, entries: list[CheckedRule]) -> None:
        lists = self._learner.lists
        string = [token for entry in entries for token in lists.spelled(entry)]
        if len(string) > lists.strings.shape[1]:
            raise ValueError(f"these rules take {len(string)} tokens: raise population_size")
        for place, (token, threshold) in enumerate(string):
            lists.strings[0, place], lists.thresholds[0, place] = token, threshold
        lists.string_length[0] = len(string)
        lists.targets[: len(entries)] = [entry.rest for entry in entries]
