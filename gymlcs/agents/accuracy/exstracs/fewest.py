"""Our own filter: the few rules that explain the table, with votes that are fitted together.

Each test has a price. A rule gets a vote if that raises the log-likelihood of the labels by more
than its tests cost. The most promising rules come first, and each is refined as it comes.
"""

import math

import numpy as np

from gymlcs.agents.accuracy.exstracs.candidates import LAST_RESORT, Candidates, Voters
from gymlcs.agents.accuracy.exstracs.levels import (
    MOST_LEVELS,
    NO_TEST,
    LevelTable,
    attribute_of,
    ends_of,
    new_test,
)
from gymlcs.compiled import Floats, Floats2D, Ints, Ints2D, Struct, kernel
from gymlcs.compiled.bits import lowest_one, without_lowest_one

# Rules whose votes for a class add up to its logit, as in logistic regression.


_RIDGE, _KNEE = 1.5, 2.0
"""A vote v costs `_RIDGE` v² / 2 up to the knee, and then grows in a line. If it stayed a square,
it would pay to split one strong rule into several that say the same."""
_LONGEST_STEP = 2.0
"""Newton's method overshoots where a class is rare."""


@kernel
def promise(slope: float, curve: float) -> float:
    """About how much a new vote would raise the log-likelihood, given its derivatives."""
    return max(slope, 0.0) ** 2 / (2.0 * (curve + _RIDGE))


@kernel
def penalty(vote: float) -> float:
    return _RIDGE * min(vote, _KNEE) * (vote - min(vote, _KNEE) / 2)


class Logits(Struct):
    """The first rules, one for each class, test nothing. No other's vote is ever negative."""

    table: LevelTable
    tests: Ints2D
    labels: Ints
    votes: Floats
    odds: Floats2D
    """For each class and example, e to the sum of the votes."""
    totals: Floats
    """For each example, the sum of its odds."""
    count: int
    examples: Ints
    slopes: Floats
    curves: Floats
    """What `look_at` found: a rule's examples, and the derivatives of each one's log-likelihood."""

    def __init__(self, table: LevelTable, tests: Ints2D, labels: Ints) -> None:
        classes = len(table.shares)
        self.table, self.tests = table, np.pad(tests, ((classes, 0), (0, 0)))
        self.labels = np.append(np.arange(classes), labels)
        self.votes = np.append(np.log(table.shares), np.zeros(len(tests)))
        self.odds = np.repeat(table.shares[:, None], table.size, axis=1)
        self.totals, self.examples = np.ones(table.size), np.zeros(table.size, np.int64)
        self.slopes, self.curves = np.zeros((2, table.size))

    @kernel
    def look_at(self, rule: int) -> tuple[float, float]:
        """The slope and the curvature of the log-likelihood in a rule's vote."""
        table, label = self.table, self.labels[rule]
        table.match(self.tests[rule])
        examples, slopes, curves, odds = self.examples, self.slopes, self.curves, self.odds[label]
        totals, labels = self.totals, table.class_of
        count, slope, curve = 0, 0.0, 0.0
        for word in range(len(table.matched)):
            bits = table.matched[word]
            while bits:
                place, example = np.uint64(count), np.uint64(64 * word + lowest_one(bits))
                chance = odds[example] / totals[example]
                examples[place] = example
                slopes[place] = (labels[example] == label) - chance
                curves[place] = chance * (1.0 - chance)
                slope, curve = slope + slopes[place], curve + curves[place]
                bits, count = without_lowest_one(bits), count + 1
        self.count = count
        return slope, curve

    @kernel
    def improve(self, rule: int) -> None:
        """A step of Newton's method in one vote."""
        (slope, curve), vote = self.look_at(rule), self.votes[rule]
        is_default = rule < len(self.odds)
        step = (slope if is_default else slope - _RIDGE * min(vote, _KNEE)) / (curve + _RIDGE)
        step = min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
        self.shift(rule, step if is_default else max(step, -vote))

    @kernel
    def refit(self, sweeps: int) -> None:
        for _ in range(sweeps):
            for rule in range(len(self.votes)):
                if rule < len(self.odds) or self.votes[rule]:
                    self.improve(rule)

    @kernel
    def shift(self, rule: int, step: float) -> None:
        """Change the vote of the rule that was last looked at."""
        self.votes[rule] += step
        odds, growth = self.odds[self.labels[rule]], math.expm1(step)
        for place in range(self.count):
            example = np.uint64(self.examples[place])
            self.totals[example] += growth * odds[example]
            odds[example] += growth * odds[example]

    @kernel
    def worth(self, rule: int) -> float:
        """How much the log-likelihood would fall without a rule's vote."""
        self.look_at(rule)
        vote, label = self.votes[rule], self.labels[rule]
        worth, shrinking = -penalty(vote), math.expm1(-vote)
        for place in range(self.count):
            example = self.examples[place]
            worth += vote * (self.table.class_of[example] == label)
            worth += math.log1p(shrinking * self.odds[label, example] / self.totals[example])
        return worth


_NEAR_THE_BEST = 0.7
"""One round admits the rules that gain this share of the most. More rounds cost more time."""
_RUNNERS_UP = 100
"""When no rule pays as it is, so many are refined to see if they then do."""
_MOSTLY = 0.8
"""A rule drops a test only if it keeps this share of its own promise. Else it would lean on others
to mend its mistakes, and mislead whoever reads it."""
_SOUGHT = -1


def fewest(candidates: Candidates, most_tests: int, rule_cost: float, floor: float) -> Voters:
    """`floor` is the least of the classes' starting votes."""
    table, slots = candidates.table, candidates.living()
    classes = len(table.shares)
    logits = Logits(table, candidates.tests[slots, :most_tests], candidates.rules["action"][slots])
    judge, votes = Appraiser(logits, rule_cost * price_of_a_test(table)), logits.votes
    untried = np.flatnonzero([judge.stands_alone(rule) for rule in range(len(votes))])
    while len(untried):
        gains = np.zeros(len(untried))
        judge.appraise(untried, gains)
        enough = max(_NEAR_THE_BEST * gains.max(), 0.0)
        count = int(np.sum(gains >= enough)) if enough else _RUNNERS_UP
        room = candidates.limit - classes - int(np.count_nonzero(votes[classes:]))
        for rule in untried[np.argsort(-gains, kind="stable")[: min(count, room)]].tolist():
            judge.consider(rule, enough)
        if not votes[untried].any():
            break
        untried = untried[votes[untried] == 0]
        logits.refit(2)
        judge.dismiss()
    logits.refit(10)
    judge.dismiss()
    logits.refit(10)
    votes[:classes] += floor - votes[:classes].min()
    leader = votes[:classes].argmax()
    votes[leader] = max(votes[leader], LAST_RESORT)
    kept = votes > 0
    return Voters(logits.tests[kept], logits.labels[kept], votes[kept], np.ones(kept.sum(), int))


def price_of_a_test(table: LevelTable) -> float:
    """In nats. A larger table offers more tests, so chance makes the best of them look better,
    and its reader has no more patience. In a tiny one, one example may be all the evidence.
    """
    price = max(0.15 * math.log(table.width * table.size), 0.015 * math.sqrt(table.size))
    information = -table.size * float(table.shares @ np.log(table.shares))
    return min(price, information * min(0.02, table.size / 1000))


class Appraiser(Struct):
    """Weighs what rules promise against what they cost, and refines their tests."""

    logits: Logits
    table: LevelTable
    price: float
    slopes: Floats
    curves: Floats
    """Sums over a rule's examples below each level of one attribute."""

    def __init__(self, logits: Logits, price: float) -> None:
        self.logits, self.table, self.price = logits, logits.table, price
        self.slopes, self.curves = np.zeros((2, MOST_LEVELS + 1))

    @kernel
    def price_of(self, test: int) -> float:
        """An interval with two ends counts as two tests."""
        if test == NO_TEST:
            return 0.0
        attribute, (low, high) = attribute_of(test), ends_of(test)
        two_ends = self.table.ordered[attribute] and low > 0 and high < self.table.top[attribute]
        return self.price * (1 + two_ends)

    @kernel
    def cost(self, rule: int) -> float:
        total = 0.0
        for place in range(self.logits.tests.shape[1]):
            total += self.price_of(self.logits.tests[rule, place])
        return total

    @kernel
    def gain(self, rule: int) -> float:
        slope, curve = self.logits.look_at(rule)
        return promise(slope, curve) - self.cost(rule)

    @kernel
    def appraise(self, rules: Ints, gains: Floats) -> None:
        for place in range(len(rules)):
            gains[place] = self.gain(rules[place])

    @kernel
    def own_promise(self, rule: int) -> float:
        """If no other rule had a vote."""
        label = self.logits.labels[rule]
        matches, correct = self.table.count(self.logits.tests[rule], label)
        share = self.table.shares[label]
        return promise(correct - share * matches, share * (1 - share) * matches)

    @kernel
    def stands_alone(self, rule: int) -> bool:
        """Whether it tests something, and would be worth its cost as the only rule."""
        return 0 < self.cost(rule) <= self.own_promise(rule)

    @kernel
    def consider(self, rule: int, enough: float) -> None:
        """Refine a rule that still gains enough, and give it a vote if it then pays."""
        if enough and self.gain(rule) < enough:
            return
        for _ in range(self.logits.tests.shape[1]):
            self.trim(rule)
            if not self.grow(rule):
                break
        if self.gain(rule) > 0:
            for _ in range(3):
                self.logits.improve(rule)

    @kernel
    def dismiss(self) -> None:
        """Take the vote from each rule that others have made needless."""
        logits = self.logits
        for rule in range(len(logits.odds), len(logits.votes)):
            if logits.votes[rule] and logits.worth(rule) < self.cost(rule):
                logits.shift(rule, -logits.votes[rule])

    @kernel
    def trim(self, rule: int) -> None:
        """Put the best test of the same attribute, or none, in the place of each."""
        tests = self.logits.tests[rule]
        for place in range(len(tests)):
            test = tests[place]
            if test != NO_TEST:
                before, tests[place] = self.own_promise(rule), NO_TEST
                slope, curve = self.logits.look_at(rule)
                better, net = self.best_like(test)
                if net > promise(slope, curve):
                    tests[place] = better
                elif self.own_promise(rule) < _MOSTLY * before:
                    tests[place] = test
                if not self.stands_alone(rule):
                    tests[place] = test

    @kernel
    def grow(self, rule: int) -> bool:
        """Add the best test of another attribute, if there is room and it pays."""
        tests, (slope, curve) = self.logits.tests[rule], self.logits.look_at(rule)
        free = place_of(tests, attribute_of(NO_TEST))
        if free == len(tests):
            return False
        chosen, best = NO_TEST, promise(slope, curve)
        for attribute in range(self.table.width):
            if place_of(tests, attribute) == len(tests):
                test, net = self.best_like(new_test(attribute, 0, self.table.top[attribute]))
                if net > best:
                    chosen, best = test, net
        tests[free] = chosen
        if not self.stands_alone(rule):
            tests[free] = NO_TEST
        return tests[free] != NO_TEST

    @kernel
    def best_like(self, test: int) -> tuple[int, float]:
        """For the examples last looked at: the best test of the same attribute, and its promise
        less its price. The ends of an interval move in turn.
        """
        attribute, (low, high) = attribute_of(test), ends_of(test)
        self.sum_by_level(attribute)
        if self.table.ordered[attribute]:
            low = self.best_level(attribute, 0, high, _SOUGHT, high)
            high = self.best_level(attribute, low, self.table.top[attribute], low, _SOUGHT)
        else:
            low = high = self.best_level(attribute, 0, self.table.top[attribute], _SOUGHT, _SOUGHT)
        if high - low == self.table.top[attribute]:
            return NO_TEST, -math.inf
        return new_test(attribute, low, high), self.net_promise(attribute, low, high)

    @kernel
    def best_level(self, attribute: int, start: int, stop: int, low: int, high: int) -> int:
        """From `start` to `stop`, for the end that is sought. Of a run of equals, the middle."""
        first, last, best = start, start, -math.inf
        for level in range(start, stop + 1):
            net = self.net_promise(
                attribute, level if low == _SOUGHT else low, level if high == _SOUGHT else high
            )
            if net > best:
                first, last, best = level, level, net
            elif net == best and last == level - 1:
                last = level
        return (first + last) // 2

    @kernel
    def net_promise(self, attribute: int, low: int, high: int) -> float:
        slope = self.slopes[high + 1] - self.slopes[low]
        curve = self.curves[high + 1] - self.curves[low]
        is_test = high - low < self.table.top[attribute]
        price = self.price_of(new_test(attribute, low, high)) if is_test else 0.0
        return promise(slope, curve) - price

    @kernel
    def sum_by_level(self, attribute: int) -> None:
        logits, levels, top = self.logits, self.table.levels[attribute], self.table.top[attribute]
        slopes, curves = self.slopes, self.curves
        for level in range(top + 2):
            slopes[level] = curves[level] = 0.0
        for place in range(logits.count):
            above = np.uint64(levels[np.uint64(logits.examples[place])] + 1)
            slopes[above] += logits.slopes[place]
            curves[above] += logits.curves[place]
        slopes[0] = curves[0] = 0.0  # the missing values
        for level in range(top + 1):
            slopes[level + 1] += slopes[level]
            curves[level + 1] += curves[level]


@kernel
def place_of(tests: Ints, attribute: int) -> int:
    """Of the attribute's test, or past the last place if it has none."""
    for place in range(len(tests)):
        if attribute_of(tests[place]) == attribute:
            return place
    return len(tests)
