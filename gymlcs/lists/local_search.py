"""A local search for the list that the teacher likes best, less a price for its rules and tests."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gymlcs.compiled import Floats, Floats2D, Ints, Ints2D, kernel
from gymlcs.compiled.bits import lowest_one, without_lowest_one
from gymlcs.lists.draft import Draft

MOST_TESTS = 5
_NOISE = 0.15
"""Shakes the ranking of tests, so that repeated moves try different ones."""
_TIDY_EVERY = 50
_TRIFLE = 1e-9
"""A threshold moves only for more than this, or it could move to and fro for ever."""
Flags = NDArray[np.bool_]


@kernel
def _add_up_gains(bits: Ints2D, rows: Ints, gains: Floats, common: Ints, sums: Floats2D) -> None:
    """For each test, the gains and the losses of the rows that differ from `common` in it."""
    for place in range(len(rows)):
        side, size = int(gains[place] < 0.0), abs(gains[place])
        for word in range(len(common)):
            differing = bits[rows[place], word] ^ common[word]
            while differing:
                sums[side, np.uint64(64 * word + lowest_one(differing))] += size
                differing = without_lowest_one(differing)


def _unpacked(words: NDArray[np.int64]) -> Flags:
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little").view(bool)


class LocalSearch:
    """A list ends with a rule that has no tests. `worth` goes by situation and action."""

    def __init__(
        self,
        situations: tuple[Ints2D, Flags, Floats2D],
        costs: Floats,
        price: float,
        most_rules: int,
        random: np.random.Generator,
        most_tests: int = MOST_TESTS,
        notches: Callable[[int], list[int]] = lambda _: [],
    ) -> None:
        """`costs` has a literal's price as a multiple of a rule's. `notches` gives the literals
        that tidying tries in place of one.
        """
        self.most_tests, self.notches = most_tests, notches
        self.bits, legal, worth = situations
        self.costs, self.price, self.most_rules, self.random = costs, price, most_rules, random
        self.legal, self.worth = legal.T.copy(), worth.T.copy()
        self.best_action = np.where(legal, worth, -np.inf).argmax(axis=1)
        rows = np.arange(len(worth))
        self.best, self.unmatched = worth[rows, self.best_action], worth[rows, legal.argmax(axis=1)]
        some = self.bits[:: len(rows) // 100 + 1, : self.bits.shape[1] // 2].copy()
        self.usual = _unpacked(some).mean(axis=0) > 0.5
        self.common = np.packbits(self.usual, bitorder="little").view(np.int64)
        self.column = functools.cache(self._column)

    def _column(self, literal: int) -> Flags:
        return (self.bits[:, literal >> 6] >> (literal & 63) & 1).astype(bool)

    def fires(self, rule: Draft) -> Flags:
        return functools.reduce(
            np.logical_and, map(self.column, rule.tests), self.legal[rule.action]
        )

    def cost(self, rule: Draft) -> float:
        return self.price * (1 + sum(self.costs[literal] for literal in rule.tests))

    def outcome(self, rules: list[Draft]) -> tuple[NDArray[np.int16], Floats]:
        """By situation, the place of the rule that decides, and what its action is worth."""
        places = np.full(len(self.best), len(rules), np.int16)
        for place in reversed(range(len(rules))):
            places -= (places - place) * self.fires(rules[place])
        actions = np.array([*(rule.action for rule in rules), 0])[places]
        earned = self.worth[actions, np.arange(len(places))]
        return places, np.where(places == len(rules), self.unmatched, earned)

    def score(self, rules: list[Draft]) -> float:
        return self.outcome(rules)[1].sum() - sum(map(self.cost, rules))

    def improved(self, rules: list[Draft], moves: int) -> list[Draft]:
        rules = self.tidied(rules)
        score = self.score(rules)
        for move in range(1, moves + 1):
            covering = len(rules) <= 2 or self.random.random() < 1 / 3
            changed = self.covered(rules) if covering else self.regrown(rules)
            if len(changed) > self.most_rules or move % _TIDY_EVERY == 0:
                changed = self.tidied(changed)
            if changed != rules and (new_score := self.score(changed)) >= score:
                rules, score = changed, new_score
        return self.tidied(rules)

    # Moves

    def covered(self, rules: list[Draft]) -> list[Draft]:
        """With a new rule for a situation that the list gets wrong."""
        places, earned = self.outcome(rules)
        if (seed := self.drawn(self.best - earned)) is None:
            return rules
        place = min(int(places[seed]), len(rules) - 1)
        place = place if self.random.random() < 0.5 else int(self.random.integers(place + 1))
        bare = Draft[int]((), int(self.best_action[seed]))
        return self.with_grown(bare, seed, place, rules, (places, earned))

    def regrown(self, rules: list[Draft]) -> list[Draft]:
        """With one rule grown anew, from none or half of its tests."""
        place = int(self.random.integers(len(rules) - 1))
        old, rest = rules[place], rules[:place] + rules[place + 1 :]
        outcome = places, _ = self.outcome(rest)
        if (
            seed := self.drawn((places >= place) * self.fires(old) * self.worth[old.action])
        ) is None:
            return rest
        if self.random.random() < 0.5:
            place = int(self.random.integers(min(places[seed] + 1, len(rest))))
        keeping = self.random.choice([0, 0.5])
        kept = tuple(literal for literal in old.tests if self.random.random() < keeping)
        return self.with_grown(Draft(kept, old.action), seed, place, rest, outcome)

    def edited(self, rules: list[Draft]) -> list[Draft]:
        """With one change of any kind, whether or not the teacher likes it."""
        return self.ended(self._changed(rules))

    def _changed(self, rules: list[Draft]) -> list[Draft]:
        move = self.random.integers(6)
        if move == 0 or len(rules) == 1:
            return self.tidied(self.covered(rules))
        place = int(self.random.integers(len(rules) - 1))
        rule, rest = rules[place], rules[:place] + rules[place + 1 :]
        if move < 3:
            return rest if move == 1 else self.regrown(rules)
        if move == 3:
            place = int(self.random.integers(len(rest)))
        elif variants := self.variants(rule):
            rule = variants[self.random.integers(len(variants))]
        return [*rest[:place], rule, *rest[place:]]

    def ended(self, rules: list[Draft]) -> list[Draft]:
        """Without the rules that an edit has put out of reach, or that only repeat the ELSE."""
        end = next((at for at, it in enumerate(rules) if self.is_always_taken(it)), len(rules) - 1)
        last = rules[end]
        while end and rules[end - 1].action == last.action:
            end -= 1
        return [*rules[:end], last]

    def is_always_taken(self, rule: Draft) -> bool:
        return not rule.tests and bool(self.legal[rule.action].all())

    def variants(self, rule: Draft) -> list[Draft]:
        """Without one of its tests, or with its threshold moved by a notch."""
        return [
            Draft((*rule.tests[:at], *instead, *rule.tests[at + 1 :]), rule.action)
            for at, literal in enumerate(rule.tests)
            for instead in [(), *zip(self.notches(literal))]
        ]

    def drawn(self, weights: Floats) -> int | None:
        totals = np.maximum(weights, 0).cumsum()
        return (
            int(totals.searchsorted(totals[-1] * (1 - self.random.random())))
            if totals[-1]
            else None
        )

    def with_grown(
        self,
        rule: Draft,
        seed: int,
        place: int,
        rules: list[Draft],
        outcome: tuple[NDArray[np.int16], Floats],
    ) -> list[Draft]:
        """Add tests that the seed passes, and insert the stage that gains most, where it does."""
        (places, earned), best, best_gain = outcome, rules, 0.0
        gains = self.worth[rule.action] - earned
        rows, by_odds = np.flatnonzero(self.fires(rule) & (gains != 0)), self.random.random() < 0.5
        while True:
            from_each_place = np.bincount(places[rows], gains[rows], len(rules) + 1)[::-1].cumsum()
            before = len(rules) - 1 - int(from_each_place[1:].argmax())
            if (gain := from_each_place[1:].max() - self.cost(rule)) > best_gain:
                best, best_gain = [*rules[:before], rule, *rules[before:]], gain
            reaching = rows[places[rows] >= place]
            if len(rule.tests) == self.most_tests:
                return best
            if (literal := self.best_literal(reaching, gains[reaching], seed, by_odds)) is None:
                return best
            rule = Draft((*rule.tests, literal), rule.action)
            rows = rows[self.column(literal)[rows]]

    def best_literal(self, rows: Ints, gains: Floats, seed: int, by_odds: bool) -> int | None:
        """The one that best keeps the gains and sheds the losses; `by_odds` as in FOIL."""
        totals = np.array([[gains[gains > 0].sum()], [-gains[gains < 0].sum()]])
        if totals[0, 0] < self.price or totals[1, 0] < self.price / 2:
            return None
        sums = np.zeros((2, len(self.usual)))
        _add_up_gains(self.bits, rows, gains, self.common, sums)
        literals = np.flatnonzero(_unpacked(self.bits[seed]) & np.isfinite(self.costs))
        if not len(literals):
            return None
        negated, tests = np.divmod(literals, len(self.usual))
        kept = np.where(self.usual[tests] == negated, sums[:, tests], totals - sums[:, tests])
        won, lost = np.maximum(kept, 1e-12)
        purity, before = won / (won + lost), totals[0, 0] / totals.sum()
        merit = won * (np.log(purity / before) if by_odds else purity - before)
        merit *= (1 + _NOISE * self.random.random(len(merit))) / self.costs[literals] ** 0.5
        return int(literals[merit.argmax()]) if merit.max() > 1e-9 else None

    # Tidying

    def tidied(self, rules: list[Draft]) -> list[Draft]:
        """Without the rules and tests that do not pay their price, and with the best ELSE."""
        while True:
            places, earned = self.outcome(rules[:-1])
            left = places == len(rules) - 1
            endings = np.where(self.legal[:, left], self.worth[:, left], earned[left]).sum(axis=1)
            rules = [*rules[:-1], Draft((), int(endings.argmax()))]
            too_long = len(rules) > self.most_rules
            gain, simpler = max(self.simplifications(rules, too_long), default=(-1.0, rules))
            if gain < 0 and not too_long:
                return rules
            rules = simpler

    def simplifications(
        self, rules: list[Draft], only_rules: bool
    ) -> list[tuple[float, list[Draft]]]:
        """Each list that lacks one rule or test, or has one threshold moved, with what it gains."""
        places, _ = self.outcome(rules)
        later, found = self.outcome(rules[-1:])[1], []
        for place in reversed(range(len(rules) - 1)):
            rule, fires = rules[place], self.fires(rules[place])
            lead = self.worth[rule.action] - later
            gains = lead * (places >= place)
            own = gains @ fires - self.cost(rule)
            found.append((-own, rules[:place] + rules[place + 1 :]))
            for other in () if only_rules else self.variants(rule):
                gain = gains @ self.fires(other) - self.cost(other) - own
                gain -= _TRIFLE * (len(other.tests) == len(rule.tests))
                found.append((gain, [*rules[:place], other, *rules[place + 1 :]]))
            later = later + lead * fires
        return found
