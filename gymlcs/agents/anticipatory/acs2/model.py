"""How ACS2 learns its model: the anticipatory learning process (Butz and Stolzmann 2002)."""

import math
from typing import Any

from gymlcs.agents.anticipatory.acs2.effects import UNLISTED, Effects, outcome_words
from gymlcs.agents.anticipatory.acs2.population import ACS2Population, Marks
from gymlcs.agents.anticipatory.bins import Bins, per_word
from gymlcs.agents.anticipatory.learner import UNKNOWN, AnticipatoryLearner
from gymlcs.compiled import Ints, Ints2D, kernel, require
from gymlcs.compiled.bits import count_ones
from gymlcs.engine.episode import Episode, RuleSet, Task
from gymlcs.population.population import DRAFT, NOWHERE

INITIAL_QUALITY = INITIAL_PREDICTION = 0.5


class ModelLearner(AnticipatoryLearner):
    """Rules with an effect, a mark and a quality."""

    learning_rate: float
    inadequacy_threshold: float
    reliability_threshold: float
    subsumption: bool
    subsumption_experience: int
    initial_prediction: float

    population: ACS2Population
    effects: Effects
    marks: Marks
    tested: RuleSet
    lowest_bits: Ints
    """One bit in the field of each symbol."""

    saved = ["effects", "marks"]

    def __init__(self, task: Task, config: Any, outcomes: int = 1, own_words: int = 0) -> None:
        """An effect can list so many `outcomes`. `own_words` follow it in a rule's consequent."""
        bins = Bins(task.layout, config.observation_bins)
        words = 1 + outcomes * outcome_words(bins.layout) + own_words
        super().__init__(task, config, bins, words, outcomes)
        self.effects = self.fields["effects"](self.population)
        self.marks = Marks(self.population.conditions, self.random)
        self.tested = self.population.new_set()
        self.lowest_bits = per_word(bins.layout, 1 << bins.layout.symbol_shift)
        self.initial_prediction = INITIAL_PREDICTION

    def restored(self) -> None:
        super().restored()
        quality = self.population.rules["quality"]
        require((quality >= 0) & (quality <= 1), "a quality is out of range")

    @kernel
    def form_prediction_array(self, episode: Episode) -> None:
        """Each action gets the value of its weightiest rule; of equals, the highest."""
        values, weights, matches = episode.predictions, episode.weights, episode.match_set
        for action in range(self.actions):
            values[action], weights[action] = math.nan, -1.0
        for place in range(matches.size):
            slot = matches.slots[place]
            value, weight = self.vote(slot, episode.now)
            action = self.population.rules[slot].action
            held, heaviest = values[action], weights[action]
            wins = (weight > heaviest) | ((weight == heaviest) & (value > held))
            values[action], weights[action] = value if wins else held, max(weight, heaviest)

    # The anticipatory learning process

    @kernel
    def learn_model(self, niche: RuleSet, action: int) -> None:
        """Compare each rule of an action set with `effects.seen`. New rules join the set."""
        tested, anticipated = self.tested, False
        self.marks.attend(self.before)
        self.population.select(niche, action, tested)
        for place in range(tested.size):
            slot = tested.slots[place]
            if self.is_gone(slot, tested):
                continue
            self.population.rules[slot].experience += 1
            if self.effects.find_seen(slot) == UNLISTED:
                self.unexpected_case(slot, niche)
            else:
                anticipated = True
                self.expected_case(slot, niche)
        if not anticipated:
            self.cover_effect(niche, action)

    @kernel
    def expected_case(self, slot: int, niche: RuleSet) -> None:
        if self.marks.is_marked(slot) and self.marks.differs(slot):
            self.conceive(slot)
            self.marks.specialise(slot, DRAFT, self.before)
            self.add_anticipation(niche)
        else:
            self.update_quality(slot, 1.0)

    @kernel
    def unexpected_case(self, slot: int, niche: RuleSet) -> None:
        self.discredit(slot)
        correctable = self.effects.is_correctable(slot)
        if correctable:
            self.conceive(slot)
            self.effects.adopt_seen(DRAFT, self.before)
        self.remove_if_inadequate(slot, niche)
        if correctable:
            self.add_anticipation(niche)

    @kernel
    def cover_effect(self, niche: RuleSet, action: int) -> None:
        self.new_draft(action)
        self.effects.adopt_seen(DRAFT, self.before)
        self.add_anticipation(niche)

    @kernel
    def discredit(self, slot: int) -> None:
        self.update_quality(slot, 0.0)
        self.marks.mark(slot)

    @kernel
    def remove_if_inadequate(self, slot: int, niche: RuleSet) -> None:
        if self.population.rules[slot].quality < self.inadequacy_threshold:
            self.remove(slot, niche)

    @kernel
    def update_quality(self, slot: int, success: float) -> None:
        """q ← q + β (success − q)."""
        rule, was_reliable = self.population.rules[slot], self.is_reliable(slot)
        rule.quality += self.learning_rate * (success - rule.quality)
        if self.is_reliable(slot) != was_reliable:
            self.add_to_totals(slot)

    @kernel
    def note_application(self, niche: RuleSet) -> None:
        """Keep each rule's time of last use, and the mean time between its uses."""
        for place in range(niche.size):
            rule = self.population.rules[niche.slots[place]]
            rate = max(1.0 / (rule.experience + 1), self.learning_rate)
            delay = self.steps - rule.alp_time
            rule.application_average += rate * (delay - rule.application_average)
            rule.alp_time = self.steps

    # New rules

    @kernel
    def initialise(self, draft: int) -> None:
        rule = self.population.rules[draft]
        rule.quality, rule.prediction = INITIAL_QUALITY, self.initial_prediction
        rule.ga_time = rule.alp_time = self.steps
        self.population.extra[draft, 0] = 1.0  # the probability of its one outcome

    @kernel
    def conceive(self, parent: int) -> None:
        self.population.copy(parent, DRAFT)
        rule = self.population.rules[DRAFT]
        rule.numerosity, rule.experience, rule.ga_time = 1, 1, self.steps
        rule.quality = max(rule.quality, INITIAL_QUALITY)
        rule.drift = 0.0

    @kernel
    def specify_all(self, draft: int) -> None:
        """Make a draft match the situation `before` and no other."""
        for symbol in range(len(self.before.codes)):
            self.population.conditions.set_symbol(draft, symbol, self.before.codes[symbol])

    @kernel
    def add_anticipation(self, niche: RuleSet) -> None:
        """Add `DRAFT`. If a rule stands for it already, that one gains quality instead."""
        slot = self.subsumer_or_equal(DRAFT, niche)
        if slot == NOWHERE:
            self.population.join(niche, self.insert(DRAFT))
        else:
            self.update_quality(slot, 1.0)

    @kernel
    def subsumer_or_equal(self, draft: int, niche: RuleSet) -> int:
        """The most general rule of a niche that subsumes a draft, or its equal, or `NOWHERE`."""
        population, found = self.population, NOWHERE
        for place in range(niche.size if self.subsumption else 0):
            slot = niche.slots[place]
            if (
                self.is_reliable(slot)
                and population.rules[slot].experience > self.subsumption_experience
                and not self.marks.is_marked(slot)
                and population.conditions.contains(slot, draft)
                and self.says_as_much(slot, draft)
                and (found == NOWHERE or self.specificity(slot) < self.specificity(found))
            ):
                found = slot
        return population.find(draft) if found == NOWHERE else found

    @kernel
    def says_as_much(self, slot: int, draft: int) -> bool:
        """Whether a rule does what a draft does, and expects all that it expects."""
        return self.population.same_effect(slot, draft)

    @kernel
    def born(self, slot: int) -> None:
        self.marks.clear(slot)

    @kernel
    def remove(self, slot: int, niche: RuleSet) -> None:
        self.change_copies(slot, -self.population.rules[slot].numerosity)
        self.population.prune(niche)

    # Kinds of rules

    @kernel
    def is_reliable(self, slot: int) -> bool:
        return self.population.rules[slot].quality > self.reliability_threshold

    @kernel
    def specificity(self, slot: int) -> int:
        """How many attributes a condition reads."""
        count = 0
        for word in range(len(self.lowest_bits)):
            count += count_ones(
                self.population.conditions.care[slot, word] & self.lowest_bits[word]
            )
        return count

    @kernel
    def is_specific(self, slot: int) -> bool:
        """Whether a rule is about one situation alone."""
        return self.specificity(slot) == self.layout.width

    @kernel
    def is_about(self, slot: int, action: int) -> bool:
        """Whether a rule's effect is that of this action."""
        return self.population.rules[slot].action == action

    @kernel
    def trust(self, slot: int) -> float:
        """Enhanced rules come first, then those about one situation, then high quality."""
        rank = 4.0 if self.effects.is_enhanced(slot) else 2.0 if self.is_specific(slot) else 0.0
        return rank + self.population.rules[slot].quality

    @kernel
    def most_reliable(self, matches: RuleSet, action: int) -> int:
        """The reliable rule that says what an action does, or `NOWHERE`. A rule that has never
        been wrong goes before a marked one.
        """
        found, highest = NOWHERE, 0.0
        for place in range(matches.size):
            slot = matches.slots[place]
            if self.is_about(slot, action) and self.is_reliable(slot):
                trust = self.trust(slot) + (0.0 if self.marks.is_marked(slot) else 1.0)
                if trust > highest:
                    found, highest = slot, trust
        return found

    @kernel
    def anticipate(self, codes: Ints, outcomes: Ints2D, signals: Ints) -> None:
        matches = self.tested
        self.imagine(codes)
        self.population.match(self.before, matches)
        for action in range(self.actions):
            slot = self.most_reliable(matches, action)
            signals[action] = UNKNOWN
            if slot != NOWHERE:
                outcome = self.effects.likeliest(slot)
                signals[action] = self.effects.signals(slot, outcome)
                self.effects.apply(slot, outcome, self.before, self.after)
                for symbol in range(len(codes)):
                    outcomes[action, symbol] = self.after.codes[symbol]
