"""Fuzzy-UCS: rules in words, such as `radius is large or very large`."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.accuracy.xcs.equations import deletion_vote
from gymlcs.compiled import Floats, Floats2D, Ints, Struct, kernel, require
from gymlcs.compiled.migration import Migrations, add
from gymlcs.encoding.extremes import RunningRange
from gymlcs.encoding.layout import Percept
from gymlcs.encoding.scale import Scale
from gymlcs.engine import settings as shared
from gymlcs.engine.episode import NO_ACTION, Episode, RuleSet, Task
from gymlcs.engine.given_rules import Record, checked_number
from gymlcs.engine.learner import Learner, label_of
from gymlcs.engine.random import Random
from gymlcs.engine.settings import count, probability, setting
from gymlcs.model.actions import Scores
from gymlcs.model.formulas import Formula
from gymlcs.model.fuzzy import TERMS, Fuzzy, FuzzyCondition, terms_in
from gymlcs.model.policy import Clause, Policy
from gymlcs.population.agent import RuleAgent, sized_for
from gymlcs.population.learner import RuleLearner
from gymlcs.population.population import DRAFT, NOWHERE, TWIN, Population, rule_record
from gymlcs.population.variation import UNIFORM

# The five words of each ordered value, and the sets of them that a rule holds as bits.


COUNT = len(TERMS)
EVERY_TERM = 2**COUNT - 1
_UNBOUNDED_REACH = 2 / 3
"""Of a learned scale's radius: the outer terms peak two deviations from the mean."""


class Terms(Struct):
    """Triangles with evenly spaced peaks. A value belongs to two neighbours, by shares of 1."""

    scale: Scale
    peaks: Floats2D
    below: Ints
    """For the percept last given to `attend`: the lower of each value's two terms."""
    share_above: Floats
    """Its membership of the upper one, or NaN if the value is missing."""
    fixed: bool
    """Rules were given in these words, so the words keep their meaning."""

    saved = ["peaks", "fixed"]
    migrations = Migrations("terms", add("fixed"))

    def __init__(self, scale: Scale) -> None:
        dimensions = len(scale.centre)
        self.scale, self.peaks = scale, np.zeros((dimensions, COUNT))
        self.below, self.share_above = np.zeros(dimensions, np.int64), np.zeros(dimensions)
        self.follow_scale()

    def restored(self) -> None:
        require(self.peaks[:, :-1] <= self.peaks[:, 1:], "the peaks of terms are out of order")

    @kernel
    def follow_scale(self) -> None:
        scale = self.scale
        for d in range(len(self.peaks)):
            if self.fixed and not scale.is_guess(d):
                continue
            if scale.squashed[d]:
                reach = _UNBOUNDED_REACH * scale.radius[d]
            else:  # the range of a whole number has a margin of a half
                reach = scale.radius[d] - 0.5 * scale.integer[d]
            for term in range(COUNT):
                self.peaks[d, term] = scale.centre[d] + reach * (2 * term / (COUNT - 1) - 1)

    @kernel
    def attend(self, percept: Percept) -> None:
        for d in range(len(self.peaks)):
            value, peaks, term = percept.values[d], self.peaks[d], 0
            while term < COUNT - 2 and value >= peaks[term + 1]:
                term += 1
            low, high = peaks[term], peaks[term + 1]
            self.below[d] = term
            if value >= high or value <= low:
                self.share_above[d] = 1.0 if value >= high else 0.0
            else:
                self.share_above[d] = (value - low) / (high - low) if value == value else value

    @kernel
    def degree(self, sets: Ints) -> float:
        """μ: the product over the values of their membership. A missing value counts as 1."""
        degree = 1.0
        for d in range(len(sets)):
            pair, share = sets[d] >> self.below[d] & 3, self.share_above[d]
            if pair != 3 and share == share:
                degree *= (pair & 1) * (1.0 - share) + (pair >> 1) * share
                if degree == 0.0:
                    break
        return degree

    @kernel
    def touched(self, dimension: int) -> int:
        """The terms to which a value belongs at all."""
        share = self.share_above[dimension]
        if share != share:
            return EVERY_TERM
        return ((share < 1.0) + 2 * (share > 0.0)) << self.below[dimension]


@kernel
def any_term(among: int, random: Random) -> int:
    """One bit of a set that is not empty."""
    while True:
        term = 1 << random.below(COUNT)
        if term & among:
            return term


@kernel
def mutated(terms: int, random: Random) -> int:
    """Add a term, remove one, or shift one to a neighbour: whichever leaves the set in use."""
    while True:
        way, term = random.below(3), any_term(terms, random)
        if way == 0 and terms != EVERY_TERM:
            return terms | any_term(EVERY_TERM & ~terms, random)
        if way == 1 and terms != term:
            return terms & ~term
        if way == 2:
            return terms & ~term | any_term((term << 1 | term >> 1) & EVERY_TERM, random)


# How Fuzzy-UCS learns (Orriols-Puig, Casillas and Bernadó-Mansilla 2009).


_TICKETS_PER_VOTE = 16.0


class FuzzyPopulation(Population):
    """`conditions` has a rule's symbols, `consequent` its set of terms for each ordered value,
    and `extra` its weight for each class. Its `action` is the heaviest class.
    """

    rules: Annotated[
        NDArray[Any],
        rule_record(experience=float, fitness=float, set_size=float, set_count=int, ga_time=int),
    ]


class FuzzyLearner(RuleLearner):
    supervised = True

    accuracy_threshold: float
    accuracy_power: int
    voting_experience: float
    open_interval_probability: float
    ga_threshold: int
    tournament_size: float
    crossover_rate: float
    ga_subsumption: bool
    subsumption_experience: int
    deletion_experience: int
    deletion_share: float

    population: FuzzyPopulation
    terms: Terms
    rewards: RunningRange
    total_fitness: float
    degrees: Floats
    """By slot: how far each rule of the latest match set matches."""
    tested: RuleSet

    saved = ["terms", "rewards", "total_fitness"]

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config, task.layout.dimensions, task.actions)
        self.variation.crossover = UNIFORM
        self.terms, self.rewards = Terms(task.layout.scale), RunningRange()
        self.degrees = np.zeros(len(self.population.rules))
        self.tested = self.population.new_set()

    def restored(self) -> None:
        super().restored()
        sets = self.population.consequent[self.population.living()]
        require((sets > 0) & (sets <= EVERY_TERM), "a rule has a bad set of terms")

    @kernel
    def rescaled(self) -> None:
        """On a new scale the words mean something else, and so would the rules."""
        self.terms.follow_scale()
        if self.layout.scale.is_new() and not self.terms.fixed:
            self.delete_all()

    # Inference

    @kernel
    def form_prediction_array(self, episode: Episode) -> None:
        """Each rule votes for its class with F · μ, for each of its copies."""
        self.grade(episode.match_set, episode.now)
        votes, matches = episode.predictions, episode.match_set
        for label in range(self.actions):
            votes[label] = math.nan
        for place in range(matches.size):
            slot = matches.slots[place]
            if self.has_a_vote(slot):
                rule = self.population.rules[slot]
                vote, held = (
                    rule.fitness * (rule.numerosity * self.degrees[slot]),
                    votes[rule.action],
                )
                votes[rule.action] = held + vote if held == held else vote

    @kernel
    def grade(self, matches: RuleSet, percept: Percept) -> None:
        """Find each rule's degree of matching, and keep those above 0."""
        self.terms.attend(percept)
        size = 0
        for place in range(matches.size):
            slot = matches.slots[size] = matches.slots[place]
            self.degrees[slot] = self.terms.degree(self.population.consequent[slot])
            size += self.degrees[slot] > 0.0
        matches.size = size

    @kernel
    def has_a_vote(self, slot: int) -> bool:
        rule = self.population.rules[slot]
        return rule.experience > self.voting_experience and rule.fitness > 0.0

    @kernel
    def cover_gaps(self, episode: Episode) -> bool:
        """Covering waits for the label."""
        return False

    @kernel
    def commit(self, episode: Episode) -> None:
        """So does the niche."""

    # Updates

    @kernel
    def learn(self, episode: Episode, reward: float, terminated: bool, truncated: bool) -> None:
        population, matches, correct = self.population, episode.match_set, episode.action_set
        label = label_of(episode, reward, self.rewards)
        if label == NO_ACTION:
            return
        population.prune(matches)
        self.grade(matches, episode.before)
        population.select(matches, label, correct)
        degrees = 0.0
        for place in range(correct.size):
            degrees += (
                self.degrees[correct.slots[place]]
                * population.rules[correct.slots[place]].numerosity
            )
        if degrees < 1.0:
            slot = self.cover(episode.before, label)
            self.degrees[slot] = 1.0
            population.join(matches, slot)
        self.update(matches, label)
        population.select(matches, label, correct)
        if self.note_niche(correct) and episode.exploring:
            self.run_ga(correct, episode.before)

    @kernel
    def update(self, matches: RuleSet, label: int) -> None:
        """A class's weight is its share of what the rule has matched. F = 2 max(weights) − 1."""
        population, tested = self.population, self.tested
        tested.size = 0
        for place in range(matches.size):
            slot = matches.slots[place]
            rule, weights, degree = (
                population.rules[slot],
                population.extra[slot],
                self.degrees[slot],
            )
            self.remove_from_totals(slot)
            rule.experience += degree
            heaviest = rule.action
            for other in range(self.actions):
                weights[other] += degree / rule.experience * ((other == label) - weights[other])
            if weights[label] > weights[heaviest]:
                heaviest = label
                tested.append(slot)
            rule.fitness = 2.0 * weights[heaviest] - 1.0
            self.add_to_totals(slot)
        for place in range(tested.size):
            self.change_class(tested.slots[place], label, matches)

    @kernel
    def change_class(self, slot: int, label: int, matches: RuleSet) -> None:
        """A living rule's action is fixed, so the rule is born again with the other one."""
        population, degree = self.population, self.degrees[slot]
        population.copy(slot, DRAFT)
        population.rules[DRAFT].action = label
        self.change_copies(slot, -population.rules[slot].numerosity)
        slot = self.insert(DRAFT)
        self.degrees[slot] = degree
        population.join(matches, slot)

    @kernel
    def note_niche(self, correct: RuleSet) -> bool:
        """Each rule keeps the mean size of its correct sets. Returns whether the GA is due."""
        rules, waited, copies = self.population.rules, 0.0, 0
        for place in range(correct.size):
            rule = rules[correct.slots[place]]
            waited += float(self.steps - rule.ga_time) * rule.numerosity
            copies += rule.numerosity
        for place in range(correct.size):
            rule = rules[correct.slots[place]]
            rule.set_count += 1
            rule.set_size += (copies - rule.set_size) / rule.set_count
        return waited > float(self.ga_threshold) * copies

    # Discovery

    @kernel
    def initialise(self, draft: int) -> None:
        rule = self.population.rules[draft]
        rule.fitness, rule.set_size, rule.ga_time = 1.0, 1.0, self.steps
        self.population.extra[draft, rule.action] = 1.0
        for dimension in range(self.layout.dimensions):
            self.population.consequent[draft, dimension] = EVERY_TERM

    @kernel
    def cover(self, percept: Percept, action: int) -> int:
        """A rule that matches the percept, which `terms` is attending to, in full."""
        self.new_draft(action)
        self.variation.specialise(DRAFT, percept, 1.0 - self.variation.wildcard_probability, 0.0)
        for dimension in range(self.layout.dimensions):
            if not self.random.chance(self.open_interval_probability):
                self.population.consequent[DRAFT, dimension] = self.terms.touched(dimension)
        return self.insert(DRAFT)

    @kernel
    def run_ga(self, correct: RuleSet, percept: Percept) -> None:
        population = self.population
        for place in range(correct.size):
            population.rules[correct.slots[place]].ga_time = self.steps
        mother, father = self.select_parent(correct), self.select_parent(correct)
        if mother == NOWHERE:
            return
        self.conceive(mother, DRAFT)
        self.conceive(father, TWIN)
        if self.random.chance(self.crossover_rate):
            self.cross()
        for child in (DRAFT, TWIN):
            self.mutate(child, percept)
            for parent in (mother, father):
                if self.ga_subsumption and self.subsumes(parent, child):
                    self.conceive(parent, child)
                    break
        for child in (DRAFT, TWIN):
            self.insert(child)

    @kernel
    def select_parent(self, correct: RuleSet) -> int:
        """A tournament on F^ν · μ, among the copies of rules with F ≥ 0; or `NOWHERE`."""
        winner, highest, anyone = NOWHERE, -1.0, NOWHERE
        while winner == NOWHERE:
            for place in range(correct.size):
                slot = correct.slots[place]
                if self.population.rules[slot].fitness >= 0.0:
                    anyone, merit = slot, self.merit(slot) * self.degrees[slot]
                    absent = (1.0 - self.tournament_size) ** self.population.rules[slot].numerosity
                    if merit > highest and not self.random.chance(absent):
                        winner, highest = slot, merit
            if anyone == NOWHERE:
                break
        return winner

    @kernel
    def merit(self, slot: int) -> float:
        """F^ν, and 0 for a rule that is wrong more often than right."""
        return max(self.population.rules[slot].fitness, 0.0) ** self.accuracy_power

    @kernel
    def conceive(self, parent: int, child: int) -> None:
        self.population.copy(parent, child)
        rule = self.population.rules[child]
        rule.numerosity, rule.experience, rule.set_count = 1, 0.0, 0

    @kernel
    def cross(self) -> None:
        """Uniformly, over symbols and terms. A set that is left empty gets a random term."""
        self.variation.cross(DRAFT, TWIN)
        sets = self.population.consequent
        for d in range(self.layout.dimensions):
            exchanged = (sets[DRAFT, d] ^ sets[TWIN, d]) & self.random.word()
            for child in (DRAFT, TWIN):
                sets[child, d] = sets[child, d] ^ exchanged or any_term(EVERY_TERM, self.random)

    @kernel
    def mutate(self, child: int, percept: Percept) -> None:
        self.variation.mutate_symbols_in_niche(child, percept)
        sets = self.population.consequent[child]
        for dimension in range(len(sets)):
            if self.random.chance(self.variation.mutation_rate):
                sets[dimension] = mutated(sets[dimension], self.random)

    @kernel
    def subsumes(self, general: int, specific: int) -> bool:
        population, rule = self.population, self.population.rules[general]
        lacking = 0
        for d in range(self.layout.dimensions):
            lacking |= population.consequent[specific, d] & ~population.consequent[general, d]
        return (
            rule.experience > self.subsumption_experience
            and rule.fitness > self.accuracy_threshold
            and lacking == 0
            and population.conditions.contains(general, specific)
        )

    # Deletion

    @kernel
    def remove_from_totals(self, slot: int) -> None:
        self.total_fitness -= self.merit(slot) * self.population.rules[slot].numerosity

    @kernel
    def add_to_totals(self, slot: int) -> None:
        self.total_fitness += self.merit(slot) * self.population.rules[slot].numerosity
        self.deletion.weigh(slot, self.deletion_vote(slot))

    @kernel
    def deletion_vote(self, slot: int) -> float:
        """That of XCS, with F^ν for the fitness of each copy."""
        rule, mean = self.population.rules[slot], self.total_fitness / self.population.numerosity
        share = self.deletion_share if rule.experience > self.deletion_experience else 0.0
        fitness = self.merit(slot) * rule.numerosity
        return _TICKETS_PER_VOTE * deletion_vote(
            rule.set_size, rule.numerosity, fitness, mean, share
        )


# The FuzzyUCS agent: its settings, and its rules in words.


class FuzzyUCSSettings(shared.SpaceSettings):
    """The classic values are those of the jUCS library; the paper's could not be checked."""

    population_size: shared.PopulationSize = 2000
    exploration_rate: shared.ExplorationRate = 1.0
    accuracy_threshold: Annotated[
        float, setting("A rule of higher fitness may subsume.", "F₀", gt=0, lt=1)
    ] = 0.99
    accuracy_power: Annotated[int, count("How steeply fitness counts.", "ν", 1, 50)] = 1
    voting_experience: Annotated[
        float, setting("A rule votes once it has matched more than this.", "θ_exploit", ge=0)
    ] = 10.0
    wildcard_probability: shared.WildcardProbability = 0.33
    open_interval_probability: Annotated[
        float, probability("The chance that covering gives an ordered value every term.")
    ] = 0.33
    ga_threshold: Annotated[int, count("Steps between GA runs in a niche.", "θ_GA")] = 50
    tournament_size: Annotated[
        float, setting("The share of a niche in a tournament.", "τ", ge=0.01, le=1)
    ] = 0.4
    crossover_rate: shared.CrossoverRate = 0.8
    mutation_rate: shared.MutationRate = 0.04
    ga_subsumption: Annotated[bool, setting("Parents absorb offspring that they contain.")] = True
    subsumption_experience: Annotated[int, count("Experience before a rule subsumes.", "θ_sub")] = (
        50
    )
    deletion_experience: Annotated[int, count("Experience before low fitness counts.", "θ_del")] = (
        50
    )
    deletion_share: Annotated[float, probability("Of mean fitness: less is low.", "δ")] = 0.1


class FuzzyUCS(RuleAgent):
    """UCS with rules in words, such as `IF radius is large or very large`, that match by degrees.

    It learns from `info["correct_action"]`, or else from the steps that are rewarded.
    """

    Settings = FuzzyUCSSettings
    _estimates: ClassVar[dict[str, str]] = {"set_size": "set_size"}
    _remarks: ClassVar[dict[str, str]] = {"fitness": "fitness", "experience": "experience"}

    def term_peaks(self) -> dict[str, dict[str, float]]:
        """What the words mean: for each ordered attribute, the value that fits each term best."""
        rows = zip(self._ordered(), self._learner.terms.peaks.tolist(), strict=True)
        return {name: dict(zip(TERMS, peaks, strict=True)) for name, peaks in rows}

    def _set_records(self, records: list[Mapping[str, Any]]) -> None:
        super()._set_records(records)
        terms = self._learner.terms
        was_fixed, terms.fixed = terms.fixed, self._learner.population.size > 0
        if was_fixed and not terms.fixed:
            terms.follow_scale()

    def _ordered(self) -> list[str]:
        return [attribute.name for attribute in self.language.attributes if attribute.ordered]

    def _record(self, slot: int) -> Record:
        record, population = super()._record(slot), self._learner.population
        sets, peaks = population.consequent[slot].tolist(), self._learner.terms.peaks.tolist()
        tests = [
            Fuzzy(name, tuple(t for n, t in enumerate(TERMS) if bits >> n & 1), tuple(row))
            for name, bits, row in zip(self._ordered(), sets, peaks, strict=True)
            if bits != EVERY_TERM
        ]
        return record | {
            "condition": FuzzyCondition(record["condition"], tests),
            **{name: population.rules[name][slot].item() for name in ("fitness", "experience")},
            "class_weights": population.extra[slot].tolist(),
        }

    def _draft(self, unread: Record) -> None:
        """A rule that is given no experience has enough to vote."""
        population, ordered = self._learner.population, self._ordered()
        condition, words = unread["condition"], {}
        if isinstance(condition, Mapping):
            words = {name: terms_in(name, condition[name]) for name in ordered if name in condition}
            unread["condition"] = {name: it for name, it in condition.items() if name not in words}
        elif ordered:
            raise ValueError(f"a condition in words is a mapping from names: not {condition!r}")
        super()._draft(unread)
        for name, terms in words.items():
            population.consequent[DRAFT, ordered.index(name)] = sum(
                1 << TERMS.index(t) for t in terms
            )
        rule, enough = population.rules[DRAFT], math.floor(self._learner.voting_experience) + 1
        rule["experience"] = checked_number(
            "experience", unread.pop("experience", enough), 0, 1e150
        )
        rule["fitness"] = checked_number("fitness", unread.pop("fitness", 1), -1, 1)
        weights = population.extra[DRAFT]
        weights[:] = (1 - rule["fitness"]) / 2 / max(len(weights) - 1, 1)
        weights[rule["action"]] = (1 + rule["fitness"]) / 2
        given = unread.pop("class_weights", weights)
        if np.shape(given) != weights.shape:
            raise ValueError(f"class_weights needs {len(weights)} numbers, not {given!r}")
        weights[:] = [checked_number("a class's weight", weight, 0, 1) for weight in given]

    def _policy(self) -> Policy:
        learner, clauses = self._learner, []
        for slot in filter(learner.has_a_vote, learner.population.living().tolist()):
            record = self._record(slot)
            vote = Scores(((self._then(record), Formula(record["fitness"])),))
            clauses.append(Clause(record["condition"].tests(), vote, float(record["numerosity"])))
        return Policy(self.language, clauses, "sum", missing_passes=True)

    def _auto_settings(self) -> dict[str, Any]:
        width = len(self._observations.attributes)
        return sized_for(width, self._actions.count) | {
            "open_interval_probability": max(0.33, 1 - 10 / width),
            "accuracy_power": 5,
        }

    def _learner_class(self) -> type[Learner]:
        return FuzzyLearner
