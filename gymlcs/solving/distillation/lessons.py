"""What the teacher would do in the situations that episodes have met, the list's own above all."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gymlcs.compiled import Floats2D, Ints, Ints2D, entry_point, kernel
from gymlcs.engine.cycle import BAD_OBSERVATION
from gymlcs.engine.episode import Episode, Task
from gymlcs.engine.interface import refusal
from gymlcs.lists.cuts import round_start
from gymlcs.lists.vocabulary import CUTS, Vocabulary
from gymlcs.model.constraints import limits_at
from gymlcs.solving.distillation.teacher import Teacher
from gymlcs.training.rollout import Outcome, Predicts
from gymlcs.training.simulator import Simulator

_MOST_VISITS = 5
"""What one episode can add to a situation's weight, so that no loop drowns out the rest."""
_LOOP = 4
"""So many visits, in an episode that went badly and ran out of time, make a loop."""


@dataclass
class Visit:
    """A situation of one episode."""

    likings: NDArray[np.float64]
    taken: int
    count: int = 0

    def lead_of_another(self) -> float:
        return np.delete(self.likings, self.taken).max(initial=0) - self.likings[self.taken]


class WatchedStep(NamedTuple):
    inputs: NDArray[np.float64]
    legal: bytes
    taken: int
    likings: NDArray[np.float64]
    starts: bool


@kernel
def _read(vocabulary: Vocabulary, episode: Episode, start: bool, bits: Ints) -> int:
    if episode.layout.first_fault(episode.offered) >= 0:
        return BAD_OBSERVATION
    if start:
        episode.begin()
        episode.look()
    else:
        episode.advance()
    vocabulary.read(episode, bits)
    return 0


@kernel
def _read_all(
    vocabulary: Vocabulary, episode: Episode, rows: Floats2D, taken: Ints, bits: Ints2D
) -> None:
    for step in range(len(rows)):
        episode.replay(rows[step], step == 0)
        vocabulary.read(episode, bits[step])
        episode.action = taken[step]


class Lessons:
    """A situation is the literals that hold in it, and its legal actions."""

    def __init__(self, teacher: Teacher, simulator: Simulator) -> None:
        self.teacher, self.simulator, language = teacher, simulator, teacher.language
        self.vocabulary = Vocabulary(
            language,
            last_action=teacher.recalls_action,
            earlier=teacher.recalls_sights,
            counts=True,
        )
        self._episode = Episode(Task.of(language), notes=self.vocabulary.notes)
        self._offer_plain = language.observations.writer(self._episode.offered)
        self._bits = np.zeros(2 * self.vocabulary.words, np.int64)
        self._read = entry_point(_read, self.vocabulary, self._episode, True, self._bits)
        self._table: dict[bytes, NDArray[np.float64]] = {}
        """For each situation, its weight and then what each action is worth there."""

    def watch(self, player: Predicts, seed: int, steps: list[WatchedStep]) -> Outcome:
        """Play an episode, and add to `steps` what the teacher says at each."""
        language, offered = self.teacher.language, self._episode.offered
        states, of_units = dict[int, Any](), defaultdict[int, list[WatchedStep]](list)

        def watch(*step: Any) -> None:
            for unit, (observation, info, action) in enumerate(self.teacher.moments(*step)):
                if not self._offer_plain(observation):
                    offered[:] = language.observations.numbers(observation)
                taken, own = language.actions.index(action), of_units[unit]
                legal = limits_at(language, observation, info).legal.tobytes()
                likings, states[unit] = self.teacher.likings(
                    observation, states.get(unit), info, taken
                )
                own.append(WatchedStep(offered.copy(), legal, taken, likings, not own))

        try:
            return self.simulator.play(player, seed, watch)
        finally:
            steps += chain.from_iterable(of_units.values())

    def _look(self, step: WatchedStep) -> None:
        episode = self._episode
        episode.offered[:] = step.inputs
        if code := self._read(self.vocabulary.address, episode.address, step.starts, self._bits):
            raise refusal(code, episode)
        episode.action = step.taken

    def bits_along(self, rows: NDArray[np.float64], taken: NDArray[np.int64]) -> NDArray[np.int64]:
        """The literals at each step of an episode that one of our own policies has played."""
        bits = np.zeros((len(rows), len(self._bits)), np.int64)
        _read_all(self.vocabulary, self._episode, rows, taken, bits)
        return bits

    def place_thresholds(self, episodes: list[list[WatchedStep]]) -> None:
        """At round numbers between the quantiles of what the teacher met in these episodes."""
        vocabulary, seen = self.vocabulary, []
        movable = [d for d in range(vocabulary.dimensions) if not vocabulary.has_every_cut(d)]
        for steps in episodes if movable else ():
            for step in steps:
                self._look(step)
                seen.append(vocabulary.values.copy())
        columns = np.transpose(seen)
        for dimension in movable:
            values = columns[dimension][~np.isnan(columns[dimension])]
            shares = np.linspace(0, 1, CUTS + 1)
            marks = np.unique(np.quantile(values if len(values) else [0.0], shares, method="lower"))
            cuts = [round_start(*gap) for gap in pairwise(marks.tolist())]
            whole = vocabulary.ordered[dimension].integer
            vocabulary.cuts[dimension, : len(cuts)] = np.ceil(cuts) if whole else cuts

    def learn(self, steps: list[WatchedStep], *, stuck: bool = False) -> None:
        """From one episode. Where a list was `stuck`, the teacher's favourite actions may loop too.

        So one step of the loop is blamed: that with the best alternative. Blaming all would teach
        nonsense.
        """
        visits: dict[bytes, Visit] = {}
        for step in steps:
            self._look(step)
            situation = self._bits.tobytes() + step.legal
            visits.setdefault(situation, Visit(step.likings, step.taken)).count += 1
        loop = [visit for visit in visits.values() if stuck and visit.count >= _LOOP]
        culprit = max(loop, key=Visit.lead_of_another, default=None)
        for situation, visit in visits.items():
            weight = min(visit.count, _MOST_VISITS)
            row = self._table.setdefault(situation, np.zeros(1 + len(visit.likings)))
            row[0] += weight
            row[1:] += weight * visit.likings
            row[1 + visit.taken] -= weight * (visit is culprit)

    def arrays(self) -> tuple[NDArray[np.int64], NDArray[np.bool_], NDArray[np.float64]]:
        """By situation: its bits, its legal actions, and their worth as a share of all weight."""
        keys = np.frombuffer(b"".join(self._table), np.uint8).reshape(len(self._table), -1)
        bits, legal = np.split(keys, [self._bits.nbytes], axis=1)
        table = np.array(list(self._table.values()))
        return bits.copy().view(np.int64), legal != 0, table[:, 1:] / table[:, 0].sum()
