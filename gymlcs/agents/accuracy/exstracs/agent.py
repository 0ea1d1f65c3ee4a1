"""ExSTraCS as users hold it."""

import math
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.accuracy.exstracs.candidates import Voters, quick_filter
from gymlcs.agents.accuracy.exstracs.evolution import ExSTraCSRun
from gymlcs.agents.accuracy.exstracs.fewest import fewest
from gymlcs.agents.accuracy.exstracs.levels import NO_TEST, LevelTable, attribute_of
from gymlcs.agents.accuracy.exstracs.settings import ExSTraCSSettings
from gymlcs.compiled import Floats, Floats2D, Ints, kernel, require
from gymlcs.encoding.layout import Percept
from gymlcs.engine.batch_agent import BatchAgent
from gymlcs.engine.episode import Episode, Task
from gymlcs.engine.examples import Examples
from gymlcs.engine.given_rules import Record
from gymlcs.engine.learner import Learner
from gymlcs.engine.rule import Rule
from gymlcs.model.policy import Policy
from gymlcs.population.agent import RuleAgent
from gymlcs.population.learner import RuleLearner
from gymlcs.population.population import DRAFT, Population, rule_record

# Gathers examples, starts runs on them, and answers with the rules of the latest.


_GROWTH = 1.5
"""Of the count of steps from one run to the next. All runs then cost three times the last."""


class VotingRules(Population):
    rules: Annotated[NDArray[Any], rule_record(vote=float, accuracy=float, experience=int)]
    """`experience` is how many of the table's examples a rule matches."""


class ExSTraCSLearner(RuleLearner):
    """Its population only answers. Rules evolve in an `ExSTraCSRun`."""

    supervised = True

    population: VotingRules
    examples: Examples
    last_run: int
    """The step at which it took place."""
    due: bool
    attribute_scores: Floats
    index_of: Ints
    """Each attribute's number among the symbols, or among the ordered values."""

    saved = ["examples", "last_run", "attribute_scores"]

    def __init__(self, task: Task, config: ExSTraCSSettings) -> None:
        super().__init__(task, config)
        layout = task.layout
        self.config = config
        self.examples = Examples(layout, task.actions, config.max_examples)
        self.attribute_scores = np.zeros(layout.width)
        self.index_of = np.zeros(layout.width, np.int64)
        for positions in layout.symbol_position, layout.dimension_position:
            self.index_of[positions] = np.arange(len(positions))

    def restored(self) -> None:
        super().restored()
        require(self.attribute_scores >= 0, "an attribute's score is negative")

    # Learning

    @kernel
    def learn(self, episode: Episode, reward: float, terminated: bool, truncated: bool) -> None:
        self.examples.note(episode, reward)
        self.due = self.examples.size > 0 and self.steps > _GROWTH * self.last_run

    def catch_up(self) -> None:
        """A run of one iteration for each step so far."""
        rows, _, counts = self.examples.held()
        self.run(rows_behind(rows, counts), self.steps)

    def run(self, size: float, most_iterations: float = math.inf) -> None:
        """Learn anew from the examples, which stand for a table of `size` rows."""
        config, (rows, labels, counts) = self.config, self.examples.held()
        self.due, self.last_run = False, self.steps
        size = min(size, len(self.examples.rows))
        repeats = np.maximum(np.round(counts * (size / counts.sum())), 1).astype(int)
        shuffler = np.random.default_rng(self.random.word() % 2**64)
        order = shuffler.permutation(np.repeat(np.arange(len(rows)), repeats))
        actions, classes = np.unique(labels[order], return_inverse=True)
        table = LevelTable(self.layout.attributes, rows[order], classes, config.distances == "rank")
        evolution = ExSTraCSRun(table, config, self.random)
        evolution.run(int(min(config.iterations or iterations_for(table), most_iterations)))
        if config.rule_filter == "fewest":
            lead = math.log(table.size) * (len(actions) < self.actions)  # over unseen classes
            voters = fewest(
                evolution.population, evolution.condition_kind.limit, config.rule_cost, lead
            )
        else:
            voters = quick_filter(evolution.population, config.rule_filter == "quick")
        self.adopt(table, voters, actions)
        self.attribute_scores[:] = evolution.condition_kind.tracking.scores.sum(axis=0)

    def adopt(self, table: LevelTable, voters: Voters, actions: Ints) -> None:
        self.delete_all()
        numbers = voters.labels.tolist(), voters.votes.tolist(), voters.copies.tolist()
        for tests, label, vote, copies in zip(voters.tests, *numbers, strict=True):
            tests = tests[tests != NO_TEST]
            ends = np.reshape([*map(table.in_real_units, tests.tolist())], (-1, 2))
            self.add_voter(table, tests, ends, label, int(actions[label]), vote, copies)

    @kernel
    def add_voter(
        self,
        table: LevelTable,
        tests: Ints,
        ends: Floats2D,
        label: int,
        action: int,
        vote: float,
        copies: int,
    ) -> None:
        """`ends` has those of each test in real units."""
        self.new_draft(action)
        rule, conditions = self.population.rules[DRAFT], self.population.conditions
        matches, correct = table.count(tests, label)
        rule.vote, rule.numerosity = vote, copies
        rule.experience, rule.accuracy = matches, correct / max(matches, 1)
        for place in range(len(tests)):
            attribute, lower, upper = attribute_of(tests[place]), ends[place, 0], ends[place, 1]
            index = self.index_of[attribute]
            if table.ordered[attribute]:
                conditions.lower[DRAFT, index], conditions.upper[DRAFT, index] = lower, upper
            else:
                conditions.set_symbol(DRAFT, index, int(lower - self.layout.low[attribute]))
        if matches:
            self.insert(DRAFT)

    @kernel
    def initialise(self, draft: int) -> None:
        self.population.rules[draft].vote = 1.0

    @kernel
    def merge(self, draft: int, slot: int) -> None:
        """Equal rules become one, with the sum of their votes."""
        self.population.rules[slot].vote += self.population.rules[draft].vote

    @kernel
    def deletion_vote(self, slot: int) -> float:
        """Only the default rule ever needs room, and it takes that of a spare copy."""
        return 2.0**20 * (self.population.rules[slot].numerosity - 1)

    # Answering

    @kernel
    def prepare(self, episode: Episode) -> None:
        self.match_and_predict(episode)

    @kernel
    def commit(self, episode: Episode) -> None:
        """There is no action set."""

    @kernel
    def match_and_predict(self, episode: Episode) -> None:
        matches = episode.match_set
        self.population.match(episode.now, matches)
        if self.layout.allows_missing and has_gap(episode.now):
            count, matches.size = matches.size, 0
            for place in range(count):
                if not self.tests_a_gap(matches.slots[place], episode.now):
                    matches.append(matches.slots[place])
        self.form_prediction_array(episode)

    @kernel
    def tests_a_gap(self, slot: int, percept: Percept) -> bool:
        """A missing value fails any test of it, where other populations let it pass."""
        conditions = self.population.conditions
        for word in range(self.layout.words):
            if conditions.care[slot, word] & ~percept.known[word]:
                return True
        for dimension in range(self.layout.dimensions):
            lower, upper = conditions.lower[slot, dimension], conditions.upper[slot, dimension]
            if math.isnan(percept.values[dimension]) and (lower > -math.inf or upper < math.inf):
                return True
        return False

    @kernel
    def sum_votes(self, rows: Floats2D, episode: Episode, votes: Floats2D) -> None:
        for row in range(len(rows)):
            episode.now.load(rows[row])
            self.match_and_predict(episode)
            for action in range(self.actions):
                votes[row, action] = episode.predictions[action] if episode.weights[action] else 0.0

    @kernel
    def vote(self, slot: int, percept: Percept) -> tuple[float, float]:
        return self.population.rules[slot].vote, 1.0

    @kernel
    def mix(self, total: float, weight: float) -> float:
        return total


@kernel
def has_gap(percept: Percept) -> bool:
    gaps = 0
    for word in range(len(percept.known)):
        gaps += percept.known[word] != -1
    for dimension in range(len(percept.values)):
        gaps += math.isnan(percept.values[dimension])
    return gaps > 0


def iterations_for(table: LevelTable) -> int:
    """A few passes, and more over a wide table, where there is more to search."""
    passes = min(max(table.width / 6, 4), 25)
    return int(3000 + passes * min(table.size, 40_000))


def rows_behind(rows: Floats2D, counts: Ints) -> float:
    """How many rows a table would have, if these sightings were drawn from it.

    Seeing a row again is no new evidence. Two draws from a table of n rows are the same row with
    a chance of 1 / n, and are also equal if two rows agree in every attribute by chance.
    """
    seen = float(counts.sum())
    equal = np.sum(counts * (counts - 1.0)) / max(seen * (seen - 1), 1)
    by_chance = 1.0
    for column in rows.T:
        if by_chance < 1e-3 * equal or not equal:
            break
        shares = np.bincount(np.unique(column, return_inverse=True)[1], counts) / seen
        by_chance *= float(shares @ shares)
    return max(len(rows), 1 / max(equal - by_chance, 1 / seen))


class ExSTraCS(BatchAgent, RuleAgent):
    """A supervised classifier system for noisy tables of many attributes.

    It gathers the examples that it observes, with their `info["correct_action"]`, and evolves its
    rules anew from all of them whenever its steps have grown by half.
    """

    Settings = ExSTraCSSettings
    config: ExSTraCSSettings
    _estimates: ClassVar[dict[str, str]] = {
        "vote": "vote",
        "accuracy": "accuracy",
        "support": "experience",
    }
    _remarks: ClassVar[dict[str, str]] = {name: name for name in _estimates}

    def attribute_scores(self) -> dict[str, float]:
        """Each attribute's share of the tracking scores, in the order of the observation.

        An attribute scores when a rule that tests it is right. All are 0 before any learning.
        """
        scores = self._learner.attribute_scores
        names = (attribute.name for attribute in self._learner.layout.attributes)
        return dict(zip(names, (scores / (scores.sum() or 1.0)).tolist(), strict=True))

    def _auto_settings(self) -> dict[str, Any]:
        width, classes = len(self._observations.attributes), self._actions.count
        wanted = min(max(2000, 70 * width, 200 * classes), 10_000)
        return {
            "population_size": max(wanted, 20 * classes),
            "iterations": None,
            "distances": "rank",
            "evaluation": "whole table",
            "accuracy_power": 5,
            "ga_threshold": 10,
            "rule_filter": "fewest",
        }

    def _learner_class(self) -> type[Learner]:
        return ExSTraCSLearner

    def _fit_examples(self) -> None:
        self._learner.run(self._learner.examples.held()[2].sum())

    def class_probabilities(self, inputs: NDArray[np.float64]) -> NDArray[np.float64]:
        """For rows as `_fit_table` takes them: the chance of each action being right."""
        inputs = np.require(inputs, np.float64, ["C", "W"])
        self._learner.examples.check(inputs, np.zeros(len(inputs), np.int64))
        votes = np.zeros((len(inputs), self._actions.count))
        self._learner.sum_votes(inputs, self.predictor.episode, votes)
        if self.config.rule_filter == "fewest":
            votes = np.exp(votes - votes.max(axis=1, keepdims=True))
        votes[~votes.any(axis=1)] = 1.0
        return votes / votes.sum(axis=1, keepdims=True)

    def _rule(self, record: Record) -> Rule:
        remarks = {name: record[name] for name in self._remarks}
        has_copies = self.config.rule_filter != "fewest"
        return Rule(record, self._then(record), remarks, counts_copies=has_copies)

    def _policy(self) -> Policy:
        return replace(super()._policy(), missing_passes=False)
