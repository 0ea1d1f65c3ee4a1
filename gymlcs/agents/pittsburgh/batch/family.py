"""What these systems share: they gather examples, and fit one list to them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.pittsburgh.batch.columns import Columns, Spacing, columns_of, worth_of_a_sighting
from gymlcs.agents.pittsburgh.batch.evolution import LEAST_NICHE, Evolution
from gymlcs.agents.pittsburgh.batch.strata import StratifiedTable
from gymlcs.compiled import Floats2D, Ints, Ints2D, kernel, require
from gymlcs.compiled.migration import SavedState
from gymlcs.engine import settings as shared
from gymlcs.engine.batch_agent import BatchAgent, MaxExamples
from gymlcs.engine.carried import taking_rules
from gymlcs.engine.decision_list import DecisionList
from gymlcs.engine.episode import Episode, Task
from gymlcs.engine.examples import Examples
from gymlcs.engine.given_rules import Record, checked_number, read_rules
from gymlcs.engine.learner import Learner, any_legal
from gymlcs.engine.list_loader import compiled_list
from gymlcs.engine.rule import Rule, Rules, RuleSource
from gymlcs.engine.settings import count, probability, setting
from gymlcs.lists.description import Pruner
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample
from gymlcs.model.actions import Constant
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.records import condition_of, tests_in
from gymlcs.model.tests import Earlier, Interval, LastAction, Test
from gymlcs.model.thresholds import closed_range

Individuals = Annotated[int, count("The individuals of the GA.", least=2, most=10_000)]
Generations = Annotated[int, count("The generations of a run of the GA.", least=1, most=10**6)]
TournamentSize = Annotated[int, count("The rivals for each parent.", least=1, most=1000)]
MutationProbability = Annotated[float, probability("The chance that an offspring mutates.")]
OneProbability = Annotated[float, probability("The chance that a value passes a new test.")]
TheoryRatio = Annotated[
    float, setting("The first share of fitness that goes to the rules' length.", ge=0, lt=1)
]
Strata = Annotated[
    int | None,
    count("The parts of the table that generations use in turn; `None` by its size.", least=1),
]

MAX_GENES = 2**27
_STRATUM = 2048
"""Examples, where the number of strata goes by the size of the table."""


class BatchListSettings(shared.SpaceSettings):
    population_size: shared.PopulationSize = 64
    max_examples: MaxExamples = None
    full_fit_after: Annotated[
        int, count("A fit after fewer observed examples is shorter, in proportion.", least=1)
    ] = 8192
    exploration_rate: shared.ExplorationRate = 1.0
    spacing: Annotated[
        Spacing, setting("Whether an ordered value's cells are equal in width or in frequency.")
    ] = "width"
    pruning: Annotated[
        bool,
        setting(
            "Drop the tests and rules that do not pay, and move thresholds to where they do best."
        ),
    ] = False


class BatchListLearner(Learner):
    """A system gives its `search`."""

    supervised = True
    evolution: ClassVar[type[Evolution]]

    examples: Examples
    full_fit_after: int
    next_fit: int
    """The list is fitted anew whenever the sightings have doubled, which bounds a step's cost."""
    due: bool
    rules: DecisionList
    chances: Floats2D
    """For each rule, the probability of each class among the examples that it decides."""

    saved = ["examples", "next_fit"]

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        if config.population_size < task.actions:
            size = config.population_size
            raise ValueError(f"population_size {size} is below the {task.actions} actions")
        self.config, self.language = config, task.language
        self.longest = config.population_size - 1  # and the default rule
        if (genes := self.most_rules() * task.layout.width) > MAX_GENES:
            raise ValueError(
                f"a generation could have {genes:,} genes, and the limit is {MAX_GENES:,}: "
                "lower individuals or population_size, or leave attributes out"
            )
        self.examples = Examples(task.layout, task.actions, config.max_examples)
        self.scratch = self.new_episode()
        self.install([])

    def most_rules(self) -> int:
        """In one generation."""
        return max(self.config.individuals, LEAST_NICHE * self.actions) * self.longest

    # Fitting

    def catch_up(self) -> None:
        rows, labels, counts = self.examples.held()
        sample = Sample(rows, labels, counts, worth_of_a_sighting(rows, counts))
        self.fit(sample, min(self.examples.seen / self.full_fit_after, 1.0))

    def fit(self, sample: Sample, effort: float) -> None:
        """`effort` is the share of a whole search that is to be spent."""
        self.install(self.refitted(sample, effort))
        if not all(deciding := [own.any() for own in self.counts[:-1]]):
            self.install([*compress(self.clauses, deciding), self.clauses[-1]])
        self.next_fit, self.due = 2 * self.examples.seen, False

    def refitted(self, sample: Sample, effort: float) -> list[Clause]:
        drafts = [sample.default()]
        if np.ptp(sample.labels):
            drafts = self.search(sample, effort)
            if self.config.pruning:
                drafts = self.pruner(sample).pruned(drafts)
        return self.clauses_of(drafts)

    def pruner(self, sample: Sample) -> Pruner:
        return Pruner(sample, self.language)

    def clauses_of(self, drafts: list[Draft]) -> list[Clause]:
        """Up to the first that has no test."""
        default = next(place for place, draft in enumerate(drafts) if not draft.tests)
        names = self.language.actions.names
        return [Clause(tests, Constant(names[label])) for tests, label in drafts[: default + 1]]

    def class_of(self, clause: Clause) -> int:
        assert isinstance(clause.action, Constant)
        return self.language.actions.names.index(clause.action.name)

    def search(self, sample: Sample, effort: float) -> list[Draft]:
        """The list for examples of two classes or more. Its last rule has no test."""
        raise NotImplementedError

    def columns(self, sample: Sample, grids: tuple[int, ...]) -> Columns:
        attributes, spacing = enumerate(self.layout.attributes), self.config.spacing
        return [
            columns_of(it, position, sample.rows, grids, spacing) for position, it in attributes
        ]

    def tables(self, columns: Columns, sample: Sample) -> tuple[StratifiedTable, StratifiedTable]:
        """The examples in strata, and whole."""
        strata = getattr(self.config, "strata", 1) or max(2, len(sample.rows) // _STRATUM)
        table = StratifiedTable(columns, sample, strata, self.random)
        return table, table if table.strata == 1 else StratifiedTable(
            columns, sample, 1, self.random
        )

    def install(self, clauses: list[Clause], counts: Any = None) -> None:
        """Play these rules. `counts` has the examples of each class that each decides."""
        self.rules, self.clauses = compiled_list(Policy(self.language, clauses)), clauses
        self.counts = self.counted(clauses) if counts is None else counts
        self.chances = class_probabilities(self.counts, self.rules.outputs["target"])
        self.version += 1

    def counted(self, clauses: list[Clause]) -> Ints2D:
        """By rule and class: the examples that it decides."""
        rows, labels, sightings = self.examples.held()
        rules = (
            self.rules if clauses is self.clauses else compiled_list(Policy(self.language, clauses))
        )
        counts = np.zeros((len(clauses) + 1, self.actions), np.int64)
        np.add.at(counts, (self.deciders(rows, rules), labels), sightings)
        return counts[:-1]

    def deciders(self, rows: Floats2D, rules: DecisionList | None = None) -> Ints:
        """The first rule that matches each row, or one past the last."""
        found = np.zeros(len(rows), np.int64)
        if len(rows):
            _find_deciders(rules or self.rules, self.scratch, rows, found)
        return found

    def answers(self, rows: Floats2D) -> Ints:
        return np.append(self.rules.outputs["target"], -1)[self.deciders(rows)]

    # A step

    @kernel
    def prepare(self, episode: Episode) -> None:
        pass

    @kernel
    def choose(self, episode: Episode) -> int:
        if episode.exploring and self.random.chance(self.exploration_rate):
            return any_legal(episode.legal, self.random)
        return self.rules.decide(episode)

    @kernel
    def learn(self, episode: Episode, reward: float, terminated: bool, truncated: bool) -> None:
        self.examples.note(episode, reward)
        self.due = self.examples.size > 0 and self.examples.seen >= self.next_fit

    @kernel
    def decide(self, episode: Episode, deterministic: bool) -> int:
        """The values are the class probabilities of the rule that decides."""
        rules = self.rules
        choice = rules.decide(episode)
        for number in range(rules.size):
            if rules.outputs[number].target == choice and rules.matches(number, episode):
                for action in range(self.actions):
                    episode.predictions[action] = self.chances[number, action]
                break
        return choice


@kernel
def _find_deciders(rules: DecisionList, episode: Episode, rows: Floats2D, found: Ints) -> None:
    for row in range(len(rows)):
        for position in range(rows.shape[1]):
            episode.inputs[position] = rows[row, position]
        rules.look(episode)
        while found[row] < rules.size and not rules.matches(found[row], episode):
            found[row] += 1


def class_probabilities(counts: Any, own: Any) -> Floats2D:
    """Laplace's estimate for each rule, with its `own` class raised, if need be, to the top."""
    smoothed, rules = counts + 1.0, np.arange(len(counts))
    kept, smoothed[rules, own] = smoothed[rules, own], 0.0
    smoothed[rules, own] = np.maximum(kept, smoothed.max(axis=1) + 0.5)
    return smoothed / smoothed.sum(axis=1, keepdims=True)


class BatchListAgent(BatchAgent):
    """Its policy is one first-match list, in which a missing value fails every test."""

    def _auto_settings(self) -> dict[str, Any]:
        size = max(self.config.population_size, 4 * self._actions.count)
        strata = {"strata": None} if "strata" in self.Settings.model_fields else {}
        return {"population_size": size, "spacing": "frequency", "pruning": True} | strata

    def _fit_examples(self) -> None:
        self._learner.fit(Sample(*self._learner.examples.held()), 1.0)

    def class_probabilities(self, inputs: NDArray[np.float64]) -> NDArray[np.float64]:
        """For rows as `_fit_table` takes them: those of the first rule that matches each."""
        learner, inputs = self._learner, np.require(inputs, np.float64, ["C", "W"])
        learner.examples.check(inputs, np.zeros(len(inputs), np.int64))
        unknown = np.full(learner.actions, 1 / learner.actions)
        return np.vstack([learner.chances, unknown])[learner.deciders(inputs)]

    def _policy(self) -> Policy:
        return Policy(self.language, self._learner.clauses)

    def rules(self) -> Rules:
        return self._rules_of(self._learner.clauses, self._learner.counts)

    def _rules_of(self, clauses: list[Clause], by_rule: Ints2D) -> Rules:
        rules, total = Rules(), max(by_rule.sum(), 1)
        for clause, counts in zip(clauses, by_rule, strict=True):
            target = self._learner.class_of(clause)
            figures = {
                "share": float(counts.sum() / total),
                "accuracy": float(counts[target] / max(counts.sum(), 1)),
            }
            name = self._actions.names[target]
            record = {
                "condition": condition_of(clause.tests, self.language),
                "action": self._actions.plain_of(name),
                "numerosity": 1,
            }
            remarks = figures if counts.any() else {}
            rules.append(Rule(record | figures, name, remarks, counts_copies=False))
        return Rules._under(self.language, rules)

    def keep_only(self, is_wanted: Callable[[Clause], bool]) -> None:
        """Some of its own rules, whose classes are counted anew among its examples."""
        self._learner.install([*filter(is_wanted, self._learner.clauses)])

    def _matching_rules(self, episode: Episode) -> Rules:
        flags = np.zeros(len(self._learner.clauses), bool)
        self._learner.rules.mark_matches(episode, flags)
        return Rules(compress(self.rules(), flags))

    def set_rules(self, rules: RuleSource) -> None:
        """Play these rules, in this order, until the next fit. Their figures are measured anew."""
        with taking_rules(self, rules, ordered=True) as records:
            clauses = read_rules(records, self._clause)
            if len(clauses) > (size := self.config.population_size):
                raise ValueError(f"{len(clauses)} rules exceed population_size {size}")
            self._learner.install(clauses)

    def _clause(self, unread: Record) -> Clause:
        checked_number("numerosity", unread.pop("numerosity", 1), 1, 2**31 - 1, whole=True)
        for figure in "share", "accuracy":
            checked_number(figure, unread.pop(figure, 0), 0, 1)
        tests = tuple(map(self._as_fitted, tests_in(unread.pop("condition"), self.language)))
        name = self._actions.names[self._actions.index_or_name(unread.pop("action"))]
        return _checked(Clause(tests, Constant(name)))

    def _as_fitted(self, test: Test) -> Test:
        """Where no float32 equals its number, a fit's `>=` may print as `>`, and reads back so."""
        if not isinstance(test, Interval):
            return test
        is_same = closed_range(test, self.language[test.attribute]) == (test.low, test.high)
        return replace(test, strict_low=False, strict_high=False) if is_same else test

    def population_figures(self) -> dict[str, float]:
        return {"rules": len(self._learner.clauses), "numerosity": len(self._learner.clauses)}

    def _snapshot(self) -> dict[str, Any]:
        rules = self._as_json(self._learner.clauses, self._learner.counts)
        return super()._snapshot() | {"rules": rules}

    def _restore(self, state: SavedState) -> None:
        self._learner.install(*self._from_json(state.document("rules")))
        super()._restore(state)

    def _as_json(self, clauses: list[Clause], counts: Ints2D) -> list[Any]:
        return [[it.to_json(), own] for it, own in zip(clauses, counts.tolist(), strict=True)]

    def _from_json(self, rules: list[Any]) -> tuple[list[Clause], Ints2D]:
        counts = np.array([counts for _, counts in rules], np.int64)
        counts = counts.reshape(len(rules), self._actions.count)
        require((counts >= 0) & (counts <= 2**53), "a rule's count is out of range")
        return [_checked(Clause.from_json(rule)) for rule, _ in rules], counts


def _checked(clause: Clause) -> Clause:
    require(isinstance(clause.action, Constant), "a rule must name one class")
    if any(isinstance(test, Earlier | LastAction) for test in clause.tests):
        raise ValueError("an example has no past to test: give such rules to RuleList")
    return clause
