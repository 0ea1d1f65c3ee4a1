"""Rules that each foresee a whole situation, as in YACS and YCSL: what they omit stays the same."""

import math
from typing import Any

import numpy as np

from gymlcs.agents.anticipatory.bins import Bins, as_conditions, unpack
from gymlcs.agents.anticipatory.family import read_signals, signals_in
from gymlcs.agents.anticipatory.latent.family import Effect, LookaheadAgent
from gymlcs.agents.anticipatory.latent.lookahead import SIGNALS, LookaheadLearner
from gymlcs.agents.anticipatory.learner import GAIN, LOSS, UNKNOWN
from gymlcs.compiled import Floats, Ints, Ints2D, kernel, require
from gymlcs.encoding.layout import Percept
from gymlcs.engine.episode import DRAFTS, RuleSet, Task
from gymlcs.population.conditions import Conditions
from gymlcs.population.population import DRAFT, NOWHERE


class WholeEffectLearner(LookaheadLearner):
    """A consequent is the signals, and then for each word its changing fields and their values."""

    changes: Conditions
    """The drafts' effects while they are shaped, since a change is packed as a condition is."""
    weights: Floats

    def __init__(self, task: Task, config: Any) -> None:
        bins = Bins(task.layout, config.observation_bins)
        super().__init__(task, config, bins, 1 + 2 * bins.layout.words)
        self.changes, self.weights = Conditions(bins.layout, DRAFTS), np.zeros(task.actions)

    def restored(self) -> None:
        super().restored()
        effects = self.population.consequent[: self.population.end]
        as_conditions(self.bins.layout, effects[:, 1::2], effects[:, 2::2]).restored()
        require(np.isin(effects[:, SIGNALS], range(GAIN | LOSS)), "an effect has bad signals")

    @kernel
    def weight(self, slot: int) -> float:
        """An action is valued by its weightiest rule; of equals, by the most hopeful."""
        raise NotImplementedError

    @kernel
    def look_ahead(self, situation: Percept, matches: RuleSet, values: Floats) -> None:
        for action in range(self.actions):
            values[action], self.weights[action] = math.nan, -1.0
        for place in range(matches.size):
            slot = matches.slots[place]
            action, weight = self.population.rules[slot].action, self.weight(slot)
            if weight >= self.weights[action]:
                self.foresee(slot, situation)
                value = self.worth(slot)
                if weight > self.weights[action] or value > values[action]:
                    values[action], self.weights[action] = value, weight

    @kernel
    def anticipate(self, codes: Ints, outcomes: Ints2D, signals: Ints) -> None:
        self.imagine(codes)
        self.population.match(self.before, self.matches)
        for action in range(self.actions):
            slot, signals[action] = self.most_reliable(action), UNKNOWN
            if slot != NOWHERE:
                signals[action] = self.population.consequent[slot, SIGNALS]
                self.foresee(slot, self.before)
                unpack(self.foreseen)
                for symbol in range(len(codes)):
                    outcomes[action, symbol] = self.foreseen.codes[symbol]

    @kernel
    def most_reliable(self, action: int) -> int:
        """An action's weightiest reliable rule among `matches`, or `NOWHERE`."""
        found, heaviest = NOWHERE, -1.0
        for place in range(self.matches.size):
            slot = self.matches.slots[place]
            speaks = self.population.rules[slot].action == action and self.is_reliable(slot)
            if speaks and self.weight(slot) > heaviest:
                found, heaviest = slot, self.weight(slot)
        return found

    @kernel
    def foresee(self, slot: int, situation: Percept) -> None:
        """Set the words of `foreseen`, though not its codes."""
        effect = self.population.consequent[slot]
        for word in range(len(situation.bits)):
            fields = effect[1 + 2 * word]
            self.foreseen.bits[word] = situation.bits[word] & ~fields | effect[2 + 2 * word]
            self.foreseen.known[word] = situation.known[word] | fields

    @kernel
    def fetch_changes(self, slot: int, draft: int) -> None:
        effect = self.population.consequent[slot]
        for word in range(self.bins.layout.words):
            self.changes.care[draft, word] = effect[1 + 2 * word]
            self.changes.bits[draft, word] = effect[2 + 2 * word]

    @kernel
    def store_changes(self, draft: int) -> None:
        effect = self.population.consequent[draft]
        for word in range(self.bins.layout.words):
            effect[1 + 2 * word] = self.changes.care[draft, word]
            effect[2 + 2 * word] = self.changes.bits[draft, word]


class WholeEffectAgent(LookaheadAgent):
    def _effect(self, slot: int) -> Effect:
        effect = self._learner.population.consequent[slot]
        changes = as_conditions(self._learner.bins.layout, effect[None, 1::2], effect[None, 2::2])
        signals = read_signals(int(effect[SIGNALS]))
        return {"changes": dict(self._in_real_units(changes, 0)), **signals}

    def _draft_effect(self, effect: Effect) -> None:
        learner = self._learner
        learner.changes.set_ranges(DRAFT, self._in_bins(effect.get("changes", {})))
        learner.store_changes(DRAFT)
        learner.population.consequent[DRAFT, SIGNALS] = signals_in(effect)
