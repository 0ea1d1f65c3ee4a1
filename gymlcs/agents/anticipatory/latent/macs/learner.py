"""How MACS acts: several rules make one anticipation, and it seeks information before reward."""

import math
from typing import Any

import numpy as np

from gymlcs.agents.anticipatory.latent.macs.model import VALUE, ModularLearner
from gymlcs.agents.anticipatory.learner import ENDS, UNKNOWN
from gymlcs.compiled import Floats, Ints, Ints2D, kernel
from gymlcs.encoding.layout import Percept
from gymlcs.engine.episode import Episode, Task
from gymlcs.engine.learner import any_best, any_legal, best
from gymlcs.engine.rules.key_table import ABSENT
from gymlcs.engine.rules.population import NOWHERE
from gymlcs.engine.rules.rule_set import RuleSet

_FAINT = 0.01
"""Less information is ignored: value iteration makes a stale value fade, but never vanish."""


class MACSLearner(ModularLearner):
    active_exploration: bool

    speakers: Ints2D
    """For each action and attribute, the matching rule that is believed."""
    information: Floats
    """For each situation, from 0 to 1: how soon it leads to something little tested."""
    action_information: Floats
    """The same for each action, in the situation of the latest `look_ahead`."""

    saved = ["information"]

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        self.speakers = np.zeros((task.actions, len(self.outcome)), np.int64)
        self.information = np.zeros(config.table_size)
        self.action_information = np.zeros(task.actions)

    @kernel
    def choose(self, episode: Episode) -> int:
        information, legal = self.action_information, episode.legal
        if not episode.exploring:
            return best(episode.predictions, legal)
        if self.random.chance(self.exploration_rate):
            return any_legal(legal, self.random)
        curious = self.active_exploration and information[best(information, legal)] > _FAINT
        return any_best(information if curious else episode.predictions, legal, self.random)

    usual_forget = ModularLearner.forget

    @kernel
    def forget(self) -> None:
        self.usual_forget()
        for row in range(len(self.information)):
            self.information[row] = 0.0

    @kernel
    def back_up(self, row: int) -> None:
        self.back_up_payoff(row)
        self.information[row] = self.situations.highest(row, self.action_information)

    @kernel
    def look_ahead(self, situation: Percept, matches: RuleSet, values: Floats) -> None:
        self.find_speakers(matches)
        for action in range(self.actions):
            slot, ahead = self.speakers[action, len(situation.codes)], 1.0
            values[action] = math.nan
            if slot != NOWHERE:
                complete = self.foresee(action, situation)
                values[action], row = self.worth(slot), self.foreseen_row(slot)
                if complete and row != ABSENT:
                    ahead = self.discount * self.information[row]
                elif complete and self.population.consequent[slot, VALUE] & ENDS:
                    ahead = 0.0
            self.action_information[action] = max(self.action_information[action], ahead)

    @kernel
    def find_speakers(self, matches: RuleSet) -> None:
        """Also note how little each action's least tested rule has been tested."""
        information, speakers = self.action_information, self.speakers
        for action in range(self.actions):
            information[action] = 0.0
            for attribute in range(speakers.shape[1]):
                speakers[action, attribute] = NOWHERE
        for place in range(matches.size):
            slot = matches.slots[place]
            rule, attribute = self.population.rules[slot], self.attribute(slot)
            held = speakers[rule.action, attribute]
            if held == NOWHERE or self.rank(slot) > self.rank(held):
                speakers[rule.action, attribute] = slot
            untested = 1.0 - (rule.good + rule.bad) / self.evaluations
            information[rule.action] = max(information[rule.action], untested)

    @kernel
    def rank(self, slot: int) -> tuple[float, float, int]:
        """By the chance of being right. The rest breaks ties, whatever the order of the rules."""
        rule = self.population.rules[slot]
        chance = (rule.good + 1.0) / (rule.good + rule.bad + 2.0)
        return chance, rule.immediate_reward, self.population.consequent[slot, VALUE]

    @kernel
    def foresee(self, action: int, situation: Percept) -> bool:
        """Set the words of `foreseen`. Returns False if an attribute stays for want of a rule."""
        layout, foreseen, complete = self.bins.layout, self.foreseen, True
        for word in range(layout.words):
            foreseen.bits[word], foreseen.known[word] = situation.bits[word], situation.known[word]
        for symbol in range(layout.symbols):
            slot = self.speakers[action, symbol]
            complete &= slot != NOWHERE
            if slot != NOWHERE:
                word, mask = layout.symbol_word[symbol], layout.symbol_mask[symbol]
                value = self.population.consequent[slot, VALUE] << layout.symbol_shift[symbol]
                foreseen.bits[word] = foreseen.bits[word] & ~mask | value
                foreseen.known[word] |= mask
        return complete

    @kernel
    def anticipate(self, codes: Ints, outcomes: Ints2D, signals: Ints) -> None:
        """An outcome is known if the accurate rules give each attribute exactly one value."""
        population, outcome, niche = self.population, self.outcome, self.niche
        self.imagine(codes)
        population.match(self.before, self.matches)
        for action in range(self.actions):
            population.select(self.matches, action, niche)
            known = True
            for attribute in range(len(outcome)):
                outcome[attribute] = UNKNOWN
            for place in range(niche.size):
                slot = niche.slots[place]
                if self.is_reliable(slot):
                    known &= outcome[self.attribute(slot)] == UNKNOWN or self.is_right(slot)
                    outcome[self.attribute(slot)] = population.consequent[slot, VALUE]
            for symbol in range(len(codes)):
                outcomes[action, symbol] = outcome[symbol]
                known &= outcome[symbol] != UNKNOWN
            signals[action] = outcome[len(codes)] if known else UNKNOWN
