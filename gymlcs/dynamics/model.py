"""An ensemble that has learned from a log what follows each step."""

import math

import numpy as np

from gymlcs.compiled import Floats2D, Ints, Struct, kernel
from gymlcs.dynamics.columns import Columns
from gymlcs.dynamics.curves import Curves
from gymlcs.dynamics.heads import Heads
from gymlcs.dynamics.log import Steps
from gymlcs.dynamics.network import BATCH, Ensemble, unseen_among
from gymlcs.dynamics.potential import Potential
from gymlcs.dynamics.senses import Senses, contexts_of
from gymlcs.model.language import Language

MEMBERS = 4
REWARD, LAST_REWARD, FIRST_CHANGE = range(3)
"""The real heads. One for each real value of the state comes last."""
ENDING, FIRST_SYMBOL = range(2)
"""The symbols' heads."""
_PASSES, _LEAST_UPDATES = 150, 200
_ENDINGS_SHARE, _MOST_COPIES = 0.04, 20
"""Endings are drawn more often than they come, to be this share of a batch."""
_NOISES, _LARGEST_NOISE = 4_096, 4.0
_CLEARLY = 0.93
"""A loss is clearly less than another if it is under this share of it."""


class Model(Struct):
    senses: Senses
    heads: Heads
    networks: Ensemble
    potential: Potential
    curves: Curves
    ending_bias: float
    """What the log odds of an ending are too high by. Infinite if none has been seen."""
    noises: Floats2D
    """Errors of real steps, in deviations. Drawn whole, they keep their shape and correlation."""

    def __init__(
        self, steps: Steps, language: Language, lags: int, updates: int, seed: int
    ) -> None:
        """It is told so many earlier actions. Each network gets at most so many `updates`."""
        random, self.steps = np.random.default_rng(seed), (steps := _filled_in(steps))
        self.language, self.lags, goes_on = language, lags, ~steps.ended
        columns = self.columns = Columns(steps, language)
        self.contexts = contexts_of(steps, language, lags)
        self.senses = Senses(self.contexts, columns, language, lags)
        inputs = self.senses.inputs_of(self.contexts)
        updates = min(_PASSES * len(goes_on) // BATCH + _LEAST_UPDATES, updates)

        self._take_out_what_is_simple(inputs[1][goes_on], updates // 2, random)

        counts = [2, *(len(columns.values[at]) for at in columns.symbols)]
        heads = Heads(inputs, self._targets(), self._labels(), counts, int(random.integers(2**62)))
        self.heads, endings = heads, np.flatnonzero(steps.ended)
        copies = int(np.clip(_ENDINGS_SHARE * len(goes_on) / (len(endings) or 1), 1, _MOST_COPIES))
        heads.rows = np.append(heads.rows, np.repeat(endings, copies - 1))
        self.ending_bias = math.log(copies) if len(endings) else math.inf
        self.networks = Ensemble(MEMBERS, self.senses.size, heads.outputs, random)
        self.networks.train(heads, _before_overfitting(heads, updates, random))

        rows = np.flatnonzero(goes_on)
        self.noisy_rows = random.permutation(rows[len(rows) // 3 :])[:_NOISES]
        errors = self._errors_in(self.noisy_rows if len(rows) else np.zeros(1, np.int64))[0]
        errors = errors.clip(-_LARGEST_NOISE, _LARGEST_NOISE)
        self.noises = errors - errors.mean(axis=0)

    def _take_out_what_is_simple(
        self, inputs: np.ndarray, updates: int, random: np.random.Generator
    ) -> None:
        """From the `rewards` of the steps that go on: first any potential, and then any curves."""
        steps, columns, goes_on = self.steps, self.columns, ~self.steps.ended
        before, whole = self.contexts[goes_on], steps.rewards[goes_on]
        after = before.copy()
        after[:, : len(columns.values)] = steps.next_states[goes_on]
        outputs = len(columns.values) + np.arange(len(self.language.actions.outputs))
        positions = [np.append(columns.reals, outputs), columns.reals]
        self.curves, self.potential = Curves(), Potential(self.senses, random)
        self._left = self.curves.take_out(before, after, positions, whole)
        pairs = inputs, self.senses.inputs_of(after)[1]
        self.rewards = self.potential.take_out(*pairs, whole, self._left, updates)
        if self.potential.unit:
            self.curves = Curves()
            self._left = self.curves.take_out(before, after, positions, self.rewards)

    def _targets(self) -> np.ndarray:
        steps, reals = self.steps, self.columns.reals
        changes = steps.next_states[:, reals] - steps.states[:, reals] * ~self.columns.is_derived
        targets = np.full((len(changes), FIRST_CHANGE + len(reals)), math.nan)
        targets[~steps.ended, REWARD] = self._left
        targets[steps.ended, LAST_REWARD] = steps.rewards[steps.ended]
        targets[~steps.ended, FIRST_CHANGE:] = changes[~steps.ended]
        return targets

    def _labels(self) -> np.ndarray:
        steps, columns = self.steps, self.columns
        codes = (
            columns.values[at].searchsorted(steps.next_states[:, at]) for at in columns.symbols
        )
        labels = np.column_stack([steps.ended, *codes]).astype(np.int64)
        labels[steps.ended, FIRST_SYMBOL:] = -1
        return labels

    def misses_in(self, rows: np.ndarray) -> np.ndarray:
        """What each head fell short by in these steps, in the plant's own units."""
        return np.prod(self._errors_in(rows), axis=0) * self.heads.unit

    def _errors_in(self, rows: np.ndarray) -> np.ndarray:
        """Each in the deviation that was expected; and those deviations."""
        found = np.zeros((2, len(rows), self.heads.reals))
        self.find_errors(rows, *found)
        return np.nan_to_num(found)

    @kernel
    def find_errors(self, rows: Ints, errors: Floats2D, deviations: Floats2D) -> None:
        networks, heads, answer = self.networks, self.heads, self.networks.last.sums[0]
        for number in range(len(rows)):
            heads.ask(networks, number % networks.members, rows[number])
            for head in range(heads.reals):
                errors[number, head] = -heads.error(answer, rows[number], head)
                deviations[number, head] = heads.deviation(answer, head)


def _before_overfitting(heads: Heads, updates: int, random: np.random.Generator) -> int:
    """A ninth, if a third does clearly worse on steps that it has not seen. Where chance decides,
    long training learns the luck of each step, and so finds good places where there are none.
    """
    rows, is_unseen = heads.rows, unseen_among(len(heads.inputs))
    heads.rows, losses = rows[~is_unseen[rows]], []
    for count in updates // 9, updates // 3:
        (probe := Ensemble(1, heads.inputs.shape[1], heads.outputs, random)).train(heads, count)
        losses.append(heads.loss(probe, np.flatnonzero(is_unseen)))
    heads.rows = rows
    return updates // 9 if losses[0] < _CLEARLY * losses[1] else updates


def _filled_in(steps: Steps) -> Steps:
    """A missing value is taken to be a usual one."""
    if not (np.isnan(steps.states).any() or np.isnan(steps.next_states).any()):
        return steps
    ordered = np.sort(steps.states, axis=0)
    middle = (~np.isnan(ordered)).sum(axis=0) // 2
    usual = np.nan_to_num(ordered[middle, np.arange(len(middle))])
    states, next_states = (np.where(np.isnan(it), usual, it) for it in steps[:4:3])
    return steps._replace(states=states, next_states=next_states)
