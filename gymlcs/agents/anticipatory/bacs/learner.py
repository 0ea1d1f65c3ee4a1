"""How BACS runs, learns and builds its sequences (Orhand et al. 2020)."""

import math
from typing import Any

import numpy as np

from gymlcs.agents.anticipatory.acs2.genetic import generalise
from gymlcs.agents.anticipatory.acs2.learner import ACS2Learner
from gymlcs.agents.anticipatory.acs2.model import INITIAL_QUALITY
from gymlcs.agents.anticipatory.bacs import sequences
from gymlcs.agents.anticipatory.bacs.exploration import explore
from gymlcs.agents.anticipatory.bacs.sequences import SequenceEpisode
from gymlcs.compiled import kernel, require
from gymlcs.encoding.layout import Percept
from gymlcs.engine.episode import DRAFTS, RuleSet, Task
from gymlcs.engine.learner import any_best, any_legal, best
from gymlcs.population.population import DRAFT, NOWHERE

SEQUENCE = -1
"""The word of a rule's consequent that holds its whole sequence. `action` is the first of it."""


class BACSLearner(ACS2Learner):
    """To the ALP a whole sequence is one step, from `before` to `after`."""

    sequence_length: int
    discount_each_step: bool
    payoffs_only: bool

    base: int
    picked: int
    """The rule that `choose` wants, or `NOWHERE` for a bare action."""
    learning: int
    """The sequence that is being learned."""
    earlier: int
    """The rule that acted before it, if a sequence may begin with that; or `NOWHERE`."""
    detectors: RuleSet
    """The rules that have just found `before` to be aliased."""
    elsewhere: RuleSet

    def __init__(self, task: Task, config: Any, outcomes: int = 1) -> None:
        if (task.actions + 1) ** config.sequence_length > sequences.LIMIT:
            raise ValueError(
                f"sequence_length {config.sequence_length} is too long for {task.actions:,} actions"
            )
        super().__init__(task, config, outcomes, own_words=1)
        self.base, self.initial_prediction = task.actions + 1, 0.0
        self.detectors, self.elsewhere = self.population.new_set(), self.population.new_set()

    def new_episode(self) -> SequenceEpisode:
        slots = len(self.population.rules)
        return SequenceEpisode(self.task, slots, self.bins.layout, self.sequence_length)

    def restored(self) -> None:
        super().restored()
        population, words = self.population, self.population.consequent[:, SEQUENCE]
        for sequence in np.unique(words).tolist():
            valid = sequences.is_sequence(sequence, self.base, self.sequence_length)
            require(valid, "a rule has a bad sequence")
        firsts = [sequences.unpacked(s, self.base)[:1] for s in words[population.living()].tolist()]
        actions = population.rules["action"][population.living(), None].tolist()
        require(firsts == actions, "a rule's sequence does not begin with its action")

    def is_a_guess(self, slot: int) -> bool:
        """For Python: whether a reliable rule's outcome in `before` hangs on a hidden state."""
        return False

    # Rules with sequences

    @kernel
    def sequence_of(self, slot: int) -> int:
        return self.population.consequent[slot, SEQUENCE]

    @kernel
    def is_about(self, slot: int, action: int) -> bool:
        return self.sequence_of(slot) == action + 1

    @kernel
    def expects_change(self, slot: int) -> bool:
        return self.effects.anticipates_change(slot)

    @kernel
    def worth(self, slot: int) -> float:
        """q · r."""
        return self.population.rules[slot].quality * self.population.rules[slot].prediction

    @kernel
    def gather(self, matches: RuleSet, sequence: int, niche: RuleSet) -> None:
        """Fill an action set with the rules of one whole sequence."""
        self.population.select(matches, sequences.split(sequence, self.base)[0], niche)
        size = 0
        for place in range(niche.size):
            niche.slots[size] = niche.slots[place]
            size += self.sequence_of(niche.slots[place]) == sequence
        niche.size = size

    # Acting

    @kernel
    def vote(self, slot: int, percept: Percept) -> tuple[float, float]:
        return self.worth(slot), 1.0

    @kernel
    def form_prediction_array(self, episode: SequenceEpisode) -> None:  # type: ignore[override]
        """An action is worth the best of the rules that begin with it and expect a change."""
        values, matches = episode.predictions, episode.match_set
        for action in range(self.actions):
            values[action] = math.nan
        for place in range(matches.size):
            slot = matches.slots[place]
            action = self.population.rules[slot].action
            if self.expects_change(slot) and not self.worth(slot) <= values[action]:
                values[action] = self.worth(slot)

    @kernel
    def best_rule(self, episode: SequenceEpisode, action: int) -> int:
        """The rule behind an action's value, or `NOWHERE`. Of equals, the shortest sequence's."""
        found, matches = NOWHERE, episode.match_set
        for place in range(matches.size):
            slot = matches.slots[place]
            if (
                self.population.rules[slot].action == action
                and self.expects_change(slot)
                and self.worth(slot) == episode.predictions[action]
                and (found == NOWHERE or self.sequence_of(slot) < self.sequence_of(found))
            ):
                found = slot
        return found

    @kernel
    def decide(self, episode: SequenceEpisode, deterministic: bool) -> int:
        self.match_and_predict(episode)
        sequence = episode.resumed = episode.sequel()
        if sequence:
            episode.match_set.size = 0  # no rule has a say, so no action has a value
            self.form_prediction_array(episode)
        elif not deterministic and self.sampler.chance(self.epsilon()):
            sequence = any_legal(episode.legal, self.sampler) + 1
        else:
            action = best(episode.predictions, episode.legal)
            slot = self.best_rule(episode, action)
            sequence = action + 1 if slot == NOWHERE else self.sequence_of(slot)
        episode.follow(sequence)
        return sequences.split(sequence, self.base)[0]

    @kernel
    def choose(self, episode: SequenceEpisode) -> int:  # type: ignore[override]
        if episode.sequel():
            return sequences.split(episode.sequel(), self.base)[0]
        if not episode.exploring:
            action = best(episode.predictions, episode.legal)
        elif self.random.chance(self.exploration_rate):
            action, self.picked = explore(self, episode)
            return action
        else:
            action = any_best(episode.predictions, episode.legal, self.random)
        self.picked = self.best_rule(episode, action)
        return action

    @kernel
    def commit(self, episode: SequenceEpisode) -> None:  # type: ignore[override]
        """Go on with a sequence, or begin one. An action that the user gives begins none."""
        if episode.action == sequences.split(episode.sequel(), self.base)[0]:
            episode.follow(episode.sequel())
            return
        if episode.under_way() and not episode.sequel():  # a mask has cut it short
            self.credit(episode, False)
        slot = NOWHERE if episode.forced else self.picked
        sequence = episode.action + 1 if slot == NOWHERE else self.sequence_of(slot)
        self.bins.take(episode.inputs, episode.now, self.after)
        episode.open_decision(self.after, slot, self.population.rules[slot].birth)
        episode.follow(sequence)
        self.gather(episode.match_set, sequence, episode.action_set)

    # Learning

    @kernel
    def learn(  # type: ignore[override]
        self, episode: SequenceEpisode, reward: float, terminated: bool, truncated: bool
    ) -> None:
        niche = episode.action_set
        self.recall_step(episode)
        if episode.arrive(self.after) and not self.payoffs_only:
            self.penalise_loop(niche)
        if self.discount_each_step:
            episode.earned += episode.discounting * reward
            episode.discounting *= self.discount
        else:
            episode.earned, episode.discounting = reward, self.discount
        if episode.under_way() and not (terminated or truncated):
            return
        self.imagine(episode.trail[0])
        if episode.under_way():  # the episode has ended midway
            if terminated:
                self.credit(episode, terminated)
            self.population.match(self.before, self.elsewhere)
            self.gather(self.elsewhere, episode.done, niche)
        self.note_application(niche)
        if not self.payoffs_only:
            self.learn_effect(episode, reward, terminated)
        self.population.match(self.after, episode.match_set)
        self.credit(episode, terminated)
        if self.genetic_generalization and episode.exploring and not self.payoffs_only:
            self.generalise(niche)

    @kernel
    def credit(self, episode: SequenceEpisode, terminated: bool) -> None:
        """Teach the action set its payoff. The match set is that of where it has led."""
        niche = episode.action_set
        self.population.prune(niche)
        self.reinforce_all(episode, 0.0 if terminated else episode.discounting)
        for place in range(niche.size):
            rule = self.population.rules[niche.slots[place]]
            rule.immediate_reward += self.learning_rate * (episode.earned - rule.immediate_reward)

    @kernel
    def reinforce_all(self, episode: SequenceEpisode, discount: float) -> None:
        self.form_prediction_array(episode)
        value = episode.predictions[best(episode.predictions, episode.legal)]
        payoff = episode.earned + discount * (value if value == value else 0.0)
        for place in range(episode.action_set.size):
            self.reinforce(episode.action_set.slots[place], payoff)

    @kernel
    def generalise(self, niche: RuleSet) -> None:
        if self.learning < self.base:
            generalise(self, niche)

    # The anticipatory learning process

    @kernel
    def learn_effect(self, episode: SequenceEpisode, reward: float, terminated: bool) -> None:
        self.learning, self.earlier = episode.done, self.fit_to_begin(episode)
        self.detectors.size, self.detectors.births = 0, self.population.births
        self.effects.witness(self.before, self.after, reward, terminated)
        self.judge(episode)
        self.population.prune(self.detectors)
        if self.detectors.size:
            self.imagine(episode.earlier_situation)
            self.effects.witness(self.before, self.after, reward, terminated)
        for place in range(self.detectors.size):
            slot = self.detectors.slots[place]
            self.earlier = self.fit_to_begin(episode)  # a full population may have dropped either
            if not self.is_gone(slot, self.detectors) and self.can_chunk(slot):
                self.chunk(slot)

    @kernel
    def judge(self, episode: SequenceEpisode) -> None:
        """Compare the action set with `effects.seen`. A sequence that goes nowhere is useless."""
        niche = episode.action_set
        if self.learning < self.base or not self.effects.stayed():
            self.learn_model(niche, sequences.split(self.learning, self.base)[0])
            return
        for place in range(niche.size - 1, -1, -1):
            slot = niche.slots[place]
            self.population.rules[slot].experience += 1
            self.update_quality(slot, 0.0)
            self.remove_if_inadequate(slot, niche)

    @kernel
    def penalise_loop(self, niche: RuleSet) -> None:
        for place in range(niche.size):
            self.update_quality(niche.slots[place], 0.0)

    usual_expected_case = ACS2Learner.expected_case
    usual_covering = ACS2Learner.cover_effect

    @kernel
    def expected_case(self, slot: int, niche: RuleSet) -> None:
        """A rule that is right where alone it has failed shows that the situation is aliased."""
        if self.learning < self.base and self.marks.is_only_here(slot) and self.can_chunk(slot):
            self.detectors.append(slot)
        else:
            self.usual_expected_case(slot, niche)

    @kernel
    def cover_effect(self, niche: RuleSet, action: int) -> None:
        if self.learning < self.base:
            self.usual_covering(niche, action)

    @kernel
    def new_draft(self, action: int) -> None:
        self.population.clear(DRAFT)
        self.population.rules[DRAFT].action = action
        self.population.consequent[DRAFT, SEQUENCE] = action + 1
        self.initialise(DRAFT)

    # Action chunking

    @kernel
    def fit_to_begin(self, episode: SequenceEpisode) -> int:
        """The rule of the decision before, if it lives, expects a change and is unmarked."""
        slot = episode.earlier_rule
        rule = self.population.rules[slot]
        lives = slot >= DRAFTS and rule.numerosity > 0 and rule.birth == episode.earlier_birth
        fit = lives and self.expects_change(slot) and not self.marks.is_marked(slot)
        return slot if fit else NOWHERE

    @kernel
    def can_chunk(self, last: int) -> bool:
        actions = sequences.length(self.sequence_of(self.earlier), self.base)
        actions += sequences.length(self.learning, self.base)
        return (
            self.earlier != NOWHERE
            and actions <= self.sequence_length
            and self.expects_change(last)
        )

    @kernel
    def chunk(self, last: int) -> None:
        """Join the rule that led into an aliased situation and one that led out of it. The child
        has the first's condition, and as its effect `effects.seen`: what the two changed.
        """
        population, first = self.population, self.earlier
        self.new_draft(population.rules[first].action)
        population.conditions.copy(first, DRAFT)
        sequence = sequences.joined(self.sequence_of(first), self.learning, self.base)
        population.consequent[DRAFT, SEQUENCE] = sequence
        self.effects.write_seen(DRAFT, 0)
        self.endow_chunk(first, last)
        self.add_at(self.before)

    @kernel
    def endow_chunk(self, first: int, last: int) -> None:
        rules = self.population.rules
        rules[DRAFT].quality = max(rules[first].quality, INITIAL_QUALITY)

    @kernel
    def add_at(self, situation: Percept) -> None:
        """As `add_anticipation`, for a draft that belongs to another situation's action set."""
        self.population.match(situation, self.elsewhere)
        self.gather(self.elsewhere, self.sequence_of(DRAFT), self.elsewhere)
        self.add_anticipation(self.elsewhere)
