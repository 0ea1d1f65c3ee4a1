"""What BEACS changes in BACS (Orhand et al. 2022)."""

import math
from typing import Any

from gymlcs.agents.anticipatory.acs2 import genetic
from gymlcs.agents.anticipatory.acs2.model import INITIAL_QUALITY
from gymlcs.agents.anticipatory.bacs import sequences
from gymlcs.agents.anticipatory.bacs.learner import BACSLearner
from gymlcs.agents.anticipatory.bacs.sequences import SequenceEpisode
from gymlcs.agents.anticipatory.beacs.outcomes import (
    MAX_OUTCOMES,
    UNNUMBERED,
    Aliasing,
    BEACSPopulation,
    OutcomeSets,
    find_speakers,
    leads_elsewhere,
)
from gymlcs.compiled import kernel, require
from gymlcs.engine.episode import DRAFTS, RuleSet, Task
from gymlcs.population.conditions import WILDCARD
from gymlcs.population.population import DRAFT, TWIN

TIE_BREAK = 1e-6
CROWDING = 3
"""Ours: an action set holds at most this many times θ_as distinct rules. Where an action has many
outcomes, each subset of them gets a rule, and they double faster than the GA can delete them."""


@kernel
def cautious_payoff(one: float, other: float, later_actions: int, most: int) -> float:
    """The higher estimate for a single action, sinking to the lower for the longest sequence."""
    return max(one, other) - (abs(one - other) + TIE_BREAK) * later_actions / max(most, 1)


class BEACSLearner(BACSLearner):
    aliasing_test_period: int
    aliasing_penalty: float

    population: BEACSPopulation  # type: ignore[assignment]
    effects: OutcomeSets
    aliasing: Aliasing
    here: int
    """The number of the situation that is being learned."""

    saved = ["aliasing"]

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config, MAX_OUTCOMES)
        room = config.population_size // task.actions  # each needs a rule for every action
        self.aliasing = Aliasing(self.bins.layout, task.actions, room)

    def restored(self) -> None:
        super().restored()
        require(self.population.rules["home"] < len(self.aliasing.aliased), "a rule has no home")

    def is_a_guess(self, slot: int) -> bool:
        aliased = self.aliasing.aliased[self.aliasing.number(self.before)]
        return bool(aliased and self.population.consequent[slot, 0])

    @kernel
    def forget(self) -> None:
        self.delete_all()
        self.aliasing.table.size = 0
        self.aliasing.table.rehash()

    usual_initialise = BACSLearner.initialise

    @kernel
    def initialise(self, draft: int) -> None:
        self.usual_initialise(draft)
        self.population.rules[draft].sightings = 1.0

    @kernel
    def born(self, slot: int) -> None:
        self.marks.clear(slot)
        self.population.rules[slot].ambiguous = 0

    # Payoffs, by double Q-learning

    @kernel
    def expects_change(self, slot: int) -> bool:
        effects, likeliest = self.effects, self.effects.likeliest(slot)
        moves = effects.is_change(effects.outcome(slot, likeliest))
        return moves or effects.signals(slot, likeliest) != 0

    @kernel
    def worth(self, slot: int) -> float:
        rule, later = (
            self.population.rules[slot],
            sequences.length(self.sequence_of(slot), self.base) - 1,
        )
        one, other = rule.prediction, rule.second_prediction
        return rule.quality * cautious_payoff(one, other, later, self.sequence_length - 1)

    @kernel
    def reinforce_all(self, episode: SequenceEpisode, discount: float) -> None:
        """A coin picks one of a rule's estimates, which learns from the best of the others."""
        rules, first, second = self.population.rules, -math.inf, -math.inf
        for place in range(episode.match_set.size):
            slot = episode.match_set.slots[place]
            if episode.legal[rules[slot].action] and self.expects_change(slot):
                first = max(first, rules[slot].quality * rules[slot].prediction)
                second = max(second, rules[slot].quality * rules[slot].second_prediction)
        if first == -math.inf:
            first = second = 0.0
        if self.aliasing.aliased[self.aliasing.number(self.after)]:
            first -= self.aliasing_penalty * abs(first)
            second -= self.aliasing_penalty * abs(second)
        for place in range(episode.action_set.size):
            rule = rules[episode.action_set.slots[place]]
            if self.random.chance(0.5):
                self.reinforce(episode.action_set.slots[place], episode.earned + discount * second)
            else:
                error = episode.earned + discount * first - rule.second_prediction
                rule.second_prediction += self.learning_rate * error

    # The anticipatory learning process

    @kernel
    def judge(self, episode: SequenceEpisode) -> None:
        """Only a situation that has passed the test of aliasing keeps its detectors."""
        self.here = self.aliasing.number(self.before)
        self.learn_model(episode.action_set, sequences.split(self.learning, self.base)[0])
        if self.here != UNNUMBERED:
            self.enhance(episode.action_set)
            waited = self.steps - self.aliasing.tested_at[self.here]
            if self.detectors.size and waited > self.aliasing_test_period:
                self.test_aliasing(episode)
        if not self.aliasing.aliased[self.here]:
            self.detectors.size = 0

    @kernel
    def penalise_loop(self, niche: RuleSet) -> None:
        """BEACS does not."""

    @kernel
    def expected_case(self, slot: int, niche: RuleSet) -> None:
        rule, effects = self.population.rules[slot], self.effects
        if self.marks.is_only_here(slot):
            rule.ambiguous = 1
            self.number_here()
        if effects.is_enhanced(slot):
            rule.sightings += 1.0
            effects.count_in(slot, effects.find_seen(slot), 1.0 / rule.sightings)
        if self.marks.is_only_here(slot) or (rule.home == self.here != UNNUMBERED):
            self.detectors.append(slot)
        if self.is_away(slot):
            self.expected_away(slot, niche)
        else:
            self.usual_expected_case(slot, niche)

    @kernel
    def expected_away(self, slot: int, niche: RuleSet) -> None:
        """An enhanced rule is specialised only towards its home."""
        home = self.aliasing.recall(self.population.rules[slot].home)
        self.marks.attend(home)
        if self.marks.is_marked(slot) and self.marks.differs(slot):
            self.conceive(slot)
            self.marks.specialise(slot, DRAFT, home)
            self.add_at(home)
            self.population.prune(niche)
        else:
            self.update_quality(slot, 1.0)
        self.marks.attend(self.before)

    usual_unexpected_case = BACSLearner.unexpected_case

    @kernel
    def unexpected_case(self, slot: int, niche: RuleSet) -> None:
        """An enhanced rule's child lists the new outcome, or else withdraws towards its home."""
        if not self.effects.is_enhanced(slot):
            self.usual_unexpected_case(slot, niche)
            return
        if self.population.rules[slot].home == UNNUMBERED:  # it has come from `set_rules`
            self.population.rules[slot].home = self.number_here()
        self.discredit(slot)
        self.conceive(slot)
        self.remove_if_inadequate(slot, niche)
        child, conditions = self.population.rules[DRAFT], self.population.conditions
        if self.is_away(DRAFT):
            home = self.aliasing.recall(child.home)
            for symbol in range(len(home.codes)):
                if home.codes[symbol] != self.before.codes[symbol]:
                    conditions.set_symbol(DRAFT, symbol, home.codes[symbol])
            self.add_at(home)
            self.population.prune(niche)
        else:
            self.effects.write_seen(TWIN, 0)
            self.effects.include(DRAFT, self.effects.outcome(TWIN, 0), 1.0)
            for word in range(self.effects.words):
                conditions.care[DRAFT, word] |= self.effects.seen[word]
                conditions.bits[DRAFT, word] |= self.effects.seen[word] & self.before.bits[word]
            self.add_anticipation(niche)

    usual_addition = BACSLearner.add_anticipation

    @kernel
    def add_anticipation(self, niche: RuleSet) -> None:
        self.usual_addition(niche)
        if niche.size > CROWDING * self.action_set_size:
            rules, worst = self.population.rules, niche.slots[0]
            for place in range(niche.size):
                if rules[niche.slots[place]].quality < rules[worst].quality:
                    worst = niche.slots[place]
            self.remove(worst, niche)

    @kernel
    def says_as_much(self, slot: int, draft: int) -> bool:
        same_actions = self.sequence_of(slot) == self.sequence_of(draft)
        return same_actions and self.effects.contains(slot, draft)

    # Enhanced rules

    @kernel
    def number_here(self) -> int:
        if self.here == UNNUMBERED:
            self.here = self.aliasing.enter(self.before, self.steps)
        return self.here

    @kernel
    def is_away(self, slot: int) -> bool:
        """Whether a rule lists the outcomes of another situation than this."""
        return UNNUMBERED != self.population.rules[slot].home != self.here

    @kernel
    def belongs_here(self, slot: int) -> bool:
        failed_elsewhere = self.marks.is_marked(slot) and self.marks.differs(slot)
        return not (failed_elsewhere or self.is_away(slot))

    @kernel
    def enhance(self, niche: RuleSet) -> None:
        """Merge each rule that is sometimes right here with the next whose outcomes are others."""
        candidates, effects = self.tested, self.effects
        self.population.prune(niche)
        candidates.size, candidates.births = 0, niche.births
        for place in range(niche.size):
            slot = niche.slots[place]
            if self.population.rules[slot].ambiguous and self.belongs_here(slot):
                candidates.append(slot)
        for place in range(candidates.size):
            for later in range(place + 1, candidates.size):
                one, other = candidates.slots[place], candidates.slots[later]
                gone = self.is_gone(one, candidates) or self.is_gone(other, candidates)
                if not (gone or effects.contains(one, other) or effects.contains(other, one)):
                    self.draft_union(one, other)
                    self.add_anticipation(niche)
                    break

    @kernel
    def draft_union(self, one: int, other: int) -> None:
        population = self.population
        self.conceive(one)
        child, mother, father = (
            population.rules[DRAFT],
            population.rules[one],
            population.rules[other],
        )
        child.home, child.quality = (
            self.here,
            max((mother.quality + father.quality) / 2, INITIAL_QUALITY),
        )
        child.prediction = (mother.prediction + father.prediction) / 2
        child.second_prediction = (mother.second_prediction + father.second_prediction) / 2
        for symbol in range(self.layout.width):
            code = population.conditions.symbol(other, symbol)
            if code != WILDCARD:
                population.conditions.set_symbol(DRAFT, symbol, code)
        for number in range(self.effects.count(other)):
            sightings = father.sightings * population.extra[other, number]
            self.effects.include(DRAFT, self.effects.outcome(other, number), sightings)

    @kernel
    def trust(self, slot: int) -> float:
        """For `anticipate`: the enhanced rules of `before` come first, and those of others last."""
        rule = self.population.rules[slot]
        at_home = rule.home == self.aliasing.number(self.before)
        return rule.quality + (2.0 if rule.home == UNNUMBERED else 4.0 if at_home else 0.0)

    # Sequences

    @kernel
    def test_aliasing(self, episode: SequenceEpisode) -> None:
        """A situation that turns out to be merely noisy loses the sequences built for it."""
        aliasing, rules = self.aliasing, self.population.rules
        aliasing.tested_at[self.here] = self.steps
        if not find_speakers(self, episode.options):
            return
        was_aliased = aliasing.aliased[self.here]
        aliasing.aliased[self.here] = leads_elsewhere(self.effects, aliasing.speakers)
        if was_aliased and not aliasing.aliased[self.here]:
            for slot in range(DRAFTS, self.population.end):
                if rules[slot].numerosity and rules[slot].bridges == self.here:
                    self.change_copies(slot, -rules[slot].numerosity)

    @kernel
    def endow_chunk(self, first: int, last: int) -> None:
        child, parent = self.population.rules[DRAFT], self.population.rules[last]
        child.prediction, child.second_prediction = parent.prediction, parent.second_prediction
        child.bridges = self.here

    # Genetic generalisation

    @kernel
    def generalise(self, niche: RuleSet) -> None:
        """As in ACS2, but for all rules, and with a more careful mutation."""
        if not genetic.takes_its_turn(self, niche):
            return
        for child in (DRAFT, TWIN):
            genetic.reproduce(self, niche, child)
        for symbol in range(self.layout.width):
            self.mutate(symbol)
        if genetic.cross(self):
            one, other = self.population.rules[DRAFT], self.population.rules[TWIN]
            mean = (one.second_prediction + other.second_prediction) / 2
            one.second_prediction = other.second_prediction = mean
        genetic.admit_offspring(self, niche)

    @kernel
    def mutate(self, symbol: int) -> None:
        """A sequence keeps what both children read, and any rule what only sometimes changes."""
        conditions = self.population.conditions
        shared = conditions.is_specified(DRAFT, symbol) and conditions.is_specified(TWIN, symbol)
        if shared and self.learning >= self.base:
            return
        for child in (DRAFT, TWIN):
            mutates = self.random.chance(self.variation.mutation_rate)
            if mutates and not self.effects.sometimes_changes(child, symbol):
                conditions.set_symbol(child, symbol, WILDCARD)
