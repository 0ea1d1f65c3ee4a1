"""The shortest list found that repeats an agent's decisions, or all but a share of them."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gymlcs.engine.protocol import Inspectable
from gymlcs.lists.cases import Cases, Span
from gymlcs.lists.covering import cut_to, pruned, shares, shortest_list, with_round_thresholds
from gymlcs.lists.decisions import Decisions
from gymlcs.lists.draft import Draft
from gymlcs.lists.simpler import lengths_below
from gymlcs.model.actions import Constant
from gymlcs.model.condition import ANYTHING, Condition
from gymlcs.model.language import Language
from gymlcs.model.policy import Clause, Policy

_MOST_OWN_CONDITIONS = 2000
_SHARES = (0, 0.001, 0.003, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1)
"""The shares of the decisions that a search may give up. They are the same for every tolerance, so
a larger one only adds lists to choose from."""
_CLOSE_CALLS_PER_CHANGE = 3
"""Only some of the close calls change, so more of them than the tolerance may be freed."""
_CLOSE_CALLS_FOR_CUTTING = (0, 0.05, 0.2, 0.5)
_SHARE_FOR_ROUNDING = 0.005
"""The most of the decisions that rounder thresholds may change."""


class Compacted(NamedTuple):
    policy: Policy
    values: tuple[float, ...]
    shares: tuple[float, ...]
    """By rule: the agent's mean value where it decides, and its share of the decisions."""
    others: Iterator[Policy]
    """Lists of other lengths, which are made only when they are asked for."""


def compacted(
    agent: Inspectable,
    decisions: Decisions,
    tolerance: float,
    max_rules: int | None,
    earns_enough: Callable[[Policy], bool] | None = None,
) -> Compacted:
    search = _Compaction(agent, decisions)
    rules = _chosen(search, earns_enough, tolerance, max_rules)
    decided = map(search.exact.flags, shares(rules, search.exact))
    values, used = zip(*map(search.figures, rules, decided), strict=True)
    others = map(search.frozen, search.lists_beside(rules))
    return Compacted(search.frozen(rules), values, used, others)


def _chosen(
    search: "_Compaction",
    earns_enough: Callable[[Policy], bool] | None,
    tolerance: float,
    max_rules: int | None,
) -> list[Draft[Span]]:
    def will_do(rules: list[Draft[Span]]) -> bool:
        changed = search.share_changed_by(rules)
        if changed > tolerance:
            return False
        return not changed or not earns_enough or earns_enough(search.frozen(rules))

    for rules in search.lists_within(tolerance):
        if max_rules and len(rules) > max_rules:
            cut = min(search.lists_cut_to(max_rules), key=search.share_changed_by)
            return search.rounded(cut, _SHARE_FOR_ROUNDING)
        if will_do(rules):  # rounding comes after the choice, so it cannot lengthen the list
            spare = min(tolerance - search.share_changed_by(rules), _SHARE_FOR_ROUNDING)
            rounder = search.rounded(rules, spare) if tolerance else rules
            return rounder if rounder == rules or will_do(rounder) else rules
    raise ValueError("no list of rules takes this agent's actions there: raise the tolerance")


class _Compaction:
    def __init__(self, agent: Inspectable, decisions: Decisions) -> None:
        memory = {"register_bits": decisions.register_bits, "always_write": decisions.always_write}
        spaces = agent.language.spaces
        self.language = Language(*spaces, agent.language.settings | memory)
        self.decisions, self.attributes = decisions, self.language.attributes
        self.registers = 1 << int(decisions.registers.max()).bit_length()  # other bits stay at 0
        outcomes = decisions.actions * self.registers + decisions.registers
        keys = np.column_stack([decisions.inputs + 0.0, decisions.legal, outcomes])
        rows = keys.view(f"V{keys[0].nbytes}").ravel()
        _, first, self.counts = np.unique(rows, return_index=True, return_counts=True)
        self.arrays = decisions.inputs[first], outcomes[first], decisions.legal[first]
        self.chosen = decisions.actions[first, None] == np.arange(decisions.legal.shape[1])
        self.values = decisions.values[first]
        self.conditions = _own_conditions(agent)
        self.exact = self._cases(0.0)
        self._covered = functools.cache(self._cover)

    def _slack(self, close_calls: float) -> float:
        """The gap between two actions' values that this share of the steps stays below."""
        margins = np.repeat(self._losses.min(axis=1), self.counts)
        return float(np.quantile(margins, close_calls, method="lower")) if close_calls else 0.0

    @functools.cached_property
    def _losses(self) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):
            losses = np.abs(self.values[self.chosen][:, None] - self.values)
        losses[np.isnan(losses) | self.chosen | ~self.arrays[2]] = math.inf
        return losses

    def _cases(self, slack: float) -> Cases:
        """Any action will do whose value is within `slack` of the chosen one's."""
        good_enough = self.chosen | (self._losses < slack)
        return Cases(self.attributes, *self.arrays, good_enough, self.registers)

    def _cover(self, slack: float) -> list[Draft[Span]]:
        return shortest_list(self._cases(slack), self.conditions)

    def lists_within(self, tolerance: float) -> list[list[Draft[Span]]]:
        """The shortest first. They change close calls, which cost the least, and then drop
        rarely used rules.
        """
        steps, found = self.counts.sum(), [self._covered(0.0)]
        freed = [share for share in _SHARES if share <= _CLOSE_CALLS_PER_CHANGE * tolerance]
        for slack in dict.fromkeys(map(self._slack, freed)):
            for share in (share for share in _SHARES if share <= tolerance):
                found.append(pruned(self._covered(slack), self.exact, self.counts, share * steps))
        return sorted(map(list, dict.fromkeys(map(tuple, found))), key=len)

    def lists_cut_to(self, size: int) -> list[list[Draft[Span]]]:
        exact, *looser = map(self._covered, map(self._slack, _CLOSE_CALLS_FOR_CUTTING))
        long_enough = [exact, *(rules for rules in looser if len(rules) >= size)]
        return [cut_to(size, rules, self.exact, self.counts) for rules in long_enough]

    def lists_beside(self, chosen: list[Draft[Span]]) -> Iterator[list[Draft[Span]]]:
        """The exact list, and ever shorter cuts: of that, and then of the chosen one."""
        yield (rules := self._covered(0.0))
        for size in lengths_below(len(rules)):
            source = chosen if size < len(chosen) <= len(rules) else rules
            yield (rules := cut_to(size, source, self.exact, self.counts))

    def rounded(self, rules: list[Draft[Span]], share: float) -> list[Draft[Span]]:
        return with_round_thresholds(rules, self.exact, self.counts, share * self.counts.sum())

    def share_changed_by(self, rules: list[Draft[Span]]) -> float:
        """With memory, one changed decision can change later ones, which only a replay shows."""
        return self.decisions.share_changed_by(self.frozen(rules))

    def frozen(self, rules: list[Draft[Span]]) -> Policy:
        return Policy(self.language, tuple(map(self._in_names, rules)))

    def _in_names(self, rule: Draft[Span]) -> Clause:
        ranges: dict[int, Any] = {}
        for position, low, high in rule.tests:
            if self.attributes[position].integer:
                low, high = float(np.ceil(low)) + 0.0, float(np.floor(high))
            before = ranges.get(position, ANYTHING)
            ranges[position] = max(low, before[0]), min(high, before[1])
        action, register = divmod(rule.action, self.registers)
        tests = Condition(self.attributes, ranges).tests()
        write = self.registers - 1, register
        return Clause(tests, Constant(self.language.actions.names[action]), write=write)

    def figures(self, rule: Draft[Span], decided: NDArray[np.bool_]) -> tuple[float, float]:
        values = self.values[:, rule.action // self.registers]
        valued = decided & np.isfinite(values)
        weights = self.counts[valued] / max(self.counts[valued].sum(), 1)
        share = self.counts[decided].sum() / self.counts.sum()
        return float(values[valued] @ weights), float(share)


def _own_conditions(agent: Inspectable) -> list[tuple[Span, ...]]:
    attributes = agent.predictor.episode.layout.attributes
    conditions = []
    for rule in agent.rules()[:_MOST_OWN_CONDITIONS]:
        tests: list[Span] = []
        for at, (low, high) in rule.condition.ranges.items():
            ends = [(low, math.inf), (-math.inf, high)] if attributes[at].ordered else [(low, high)]
            tests += [(at, *span) for span in ends if span != ANYTHING]
        conditions.append(tuple(tests))
    return list(dict.fromkeys(conditions))
