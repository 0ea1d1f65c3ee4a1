"""The compiled population against a naive list of rules."""

import math
from collections import Counter
from typing import Annotated

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gymlcs.encoding.attributes import Attribute
from gymlcs.encoding.layout import Layout, Percept
from gymlcs.engine.random import Random
from gymlcs.population.key_table import ABSENT, KeyTable
from gymlcs.population.learner import ActionSets
from gymlcs.population.population import DRAFT, NOWHERE, TWIN, Population, rule_record
from gymlcs.population.selection import Roulette, by_roulette, by_tournament
from gymlcs.population.variation import ONE_POINT, TWO_POINT, UNIFORM, Variation

pytestmark = pytest.mark.xdist_group("rules")
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)

KINDS = [
    *(Attribute("", 0, count - 1) for count in (1, 2, 3, 16, 17, 500, 2**32)),
    Attribute("", -3, 4),
    Attribute("", 0, 9, ordered=True),
    Attribute("", -1, 1, ordered=True, integer=False),
    Attribute("", -math.inf, math.inf, ordered=True, integer=False),
]
inputs = st.lists(st.sampled_from(KINDS), min_size=1, max_size=70)
seeds = st.integers(0, 2**32)


def some_value(attribute, random):
    if not attribute.integer:
        return float(random.choice([-2, -1, 0, 0.3, 1, random.normal()]))
    return float(
        random.choice([attribute.low, attribute.high, (attribute.low + attribute.high) // 2])
    )


def some_condition(attributes, random):
    ranges = {}
    for position in random.permutation(len(attributes))[: random.integers(4)].tolist():
        one, other = (some_value(attributes[position], random) for _ in range(2))
        ranges[position] = (
            tuple(sorted([one, other])) if attributes[position].ordered else (one, one)
        )
    return ranges


def percept_of(layout, row):
    percept = Percept(layout)
    percept.load(np.array(row, float))
    return percept


def add(population, ranges, action=0, **estimates):
    population.clear(DRAFT)
    population.conditions.set_ranges(DRAFT, ranges)
    for name, value in {"action": action, **estimates}.items():
        population.rules[name][DRAFT] = value
    return population.add(DRAFT)


def read(population, slot):
    return population.conditions.ranges(slot)


def members(rule_set):
    return rule_set.slots[: rule_set.size].tolist()


def naive_match(ranges, row):
    return all(math.isnan(row[at]) or low <= row[at] <= high for at, (low, high) in ranges.items())


def naive_contains(general, specific):
    spans = [(span, specific.get(at, (-math.inf, math.inf))) for at, span in general.items()]
    return all(outer[0] <= inner[0] and inner[1] <= outer[1] for outer, inner in spans)


@quick
@given(inputs, seeds)
def test_matching_finding_and_containing_agree_with_a_list(attributes, seed):
    random, layout = np.random.default_rng(seed), Layout(attributes, allows_missing=True)
    population, oracle = Population(layout, 2, 150), {}
    for _ in range(200):
        if len(oracle) > 1 and random.random() < 0.3:
            slot = int(random.choice(list(oracle)))
            population.change_numerosity(slot, -1)
            del oracle[slot]
        elif len(oracle) < 150:
            ranges = some_condition(attributes, random)
            population.clear(DRAFT)
            population.conditions.set_ranges(DRAFT, ranges)
            twins = [slot for slot, other in oracle.items() if other == ranges]
            assert population.find(DRAFT) == (twins[0] if twins else NOWHERE)
            if not twins:
                oracle[population.add(DRAFT)] = ranges
    assert {slot: read(population, slot) for slot in population.living().tolist()} == oracle
    found = population.new_set()
    for _ in range(20):
        row = [math.nan if random.random() < 0.1 else some_value(a, random) for a in attributes]
        percept = percept_of(layout, row)
        if layout.scale.watch(percept.values):
            population.reindex()
        population.match(percept, found)
        expected = sorted(slot for slot, ranges in oracle.items() if naive_match(ranges, row))
        assert members(found) == expected
        one, other = random.choice(list(oracle), 2).tolist()
        contained = naive_contains(oracle[one], oracle[other])
        assert population.conditions.contains(one, other) == contained


def test_a_set_drops_a_rule_whose_slot_was_reused():
    layout = Layout([KINDS[1]])
    population = Population(layout, 1, 4)
    first, second = add(population, {}), add(population, {0: (1, 1)})
    found = population.new_set()
    population.match(percept_of(layout, [1]), found)
    population.change_numerosity(first, -1)
    assert add(population, {0: (0, 0)}) == first
    population.prune(found)
    assert members(found) == [second]


def test_covered_rules_join_a_set_once_and_only_if_they_live():
    layout = Layout([KINDS[1]])
    population = Population(layout, 5, 9)
    found, old = population.new_set(), add(population, {}, action=0)
    population.match(percept_of(layout, [1]), found)
    displaced, deleted = add(population, {}, action=1), add(population, {}, action=2)
    population.change_numerosity(displaced, -1)
    new = add(population, {}, action=3)
    assert new == displaced
    population.change_numerosity(deleted, -1)
    population.join_each(found, np.int32([old, displaced, deleted, new, NOWHERE]))
    assert members(found) == [old, new]


@quick
@given(st.lists(st.integers(0, 3), min_size=1, max_size=16), st.integers(0, 15))
def test_a_split_match_set_gives_the_action_sets_that_a_search_does(actions, doomed):
    layout = Layout([Attribute("", 0, 99, ordered=True)])
    population = Population(layout, 5, 16)
    slots = [add(population, {0: (0, end)}, action) for end, action in enumerate(actions)]
    found, searched, split = (population.new_set() for _ in range(3))
    population.match(percept_of(layout, [2]), found)
    niches = ActionSets(population)
    niches.split(found)
    population.change_numerosity(slots[doomed % len(slots)], -1)
    add(population, {0: (50, 60)}, actions[doomed % len(slots)])  # in the same slot
    for action in range(5):
        population.select(found, action, searched)
        niches.select(action, split)
        assert members(split) == members(searched)


@quick
@given(inputs, seeds, st.sampled_from([ONE_POINT, TWO_POINT, UNIFORM]))
def test_variation_keeps_the_niche_and_the_alleles(attributes, seed, crossover):
    random, layout = np.random.default_rng(seed), Layout(attributes)
    population = Population(layout, 1, 2)
    variation = Variation(population.conditions, Random(seed))
    variation.wildcard_probability, variation.cover_spread = 0.5, 0.4
    variation.crossover, variation.mutation_rate, variation.mutation_spread = crossover, 0.5, 0.2
    row = [some_value(attribute, random) for attribute in attributes]
    percept = percept_of(layout, row)

    def alleles():
        both = read(population, DRAFT), read(population, TWIN)
        return Counter(
            (at, end, span[end])
            for one in both
            for at, span in one.items()
            for end in (0, 1)
            if math.isfinite(span[end])
        )

    for draft in DRAFT, TWIN:
        variation.cover(draft, percept)
    before = alleles()
    variation.cross(DRAFT, TWIN)
    assert alleles() == before
    assert naive_match(read(population, DRAFT), row)
    variation.mutate_in_niche(DRAFT, percept)
    symbols = {at: s for at, s in read(population, DRAFT).items() if not attributes[at].ordered}
    assert naive_match(symbols, row)
    variation.mutate_freely(TWIN)
    population.conditions.restored()


def test_mutation_happens_at_its_rate():
    layout = Layout([KINDS[1]] * 1000)
    population = Population(layout, 1, 2)
    variation = Variation(population.conditions, Random(0))
    variation.mutation_rate, mutated = 0.04, 0
    for _ in range(50):
        population.clear(DRAFT)
        variation.mutate_in_niche(DRAFT, percept_of(layout, [1] * 1000))
        mutated += len(read(population, DRAFT))
    assert mutated == pytest.approx(2000, rel=0.07)


class Bidders(Population):
    rules: Annotated[np.ndarray, rule_record(bid=float, wins=int)]


def test_a_system_declares_its_own_record():
    population = Bidders(Layout([KINDS[1]]), 1, 2)
    assert population.rules.dtype.names == ("action", "numerosity", "bid", "wins", "birth")
    slot = add(population, {}, bid=2.5, wins=3)
    population.clear(DRAFT)
    assert population.rules[[DRAFT, slot]].tolist() == [(0, 1, 0.0, 0, 0), (0, 1, 2.5, 3, 1)]
    population.rules["wins"][slot] = -1
    with pytest.raises(ValueError, match="wins is absurd"):
        population.restored()


def share_won(select, copies_and_fitness, counted):
    layout = Layout([KINDS[1]])
    population, random = Population(layout, 1, 50), Random(0)
    slots = [add(population, {}, numerosity=n, fitness=n * f) for n, f in copies_and_fitness]
    niche = population.new_set()
    population.match(percept_of(layout, [0]), niche)
    return np.mean([select(population, niche, random) in slots[counted] for _ in range(8000)])


@pytest.mark.parametrize(
    ("rival", "expected"),
    # It enters with 1 - 0.9⁹ = 0.613. With no entrant (0.9¹⁰), 9 copies of 10 are its own.
    [(0.25, 0.613 + 0.9 * 0.9**10), (0.5, 0.9), (1.0, 0.9 * 0.613 + 0.9 * 0.9**10)],
)
def test_nine_copies_win_a_tournament_as_often_as_a_rule_of_numerosity_nine(rival, expected):
    def select(population, niche, random):
        return by_tournament(population, niche, 0.1, random)

    as_one = share_won(select, [(1, rival), (9, 0.5)], slice(1, None))
    as_nine = share_won(select, [(1, rival)] + [(1, 0.5)] * 9, slice(1, None))
    assert as_one == pytest.approx(expected, abs=0.015)
    assert as_nine == pytest.approx(expected, abs=0.015)


def test_roulette_selection_follows_fitness():
    assert share_won(by_roulette, [(1, 0.1), (3, 0.1)], slice(1, 2)) == pytest.approx(
        0.75, abs=0.02
    )


def test_the_wheel_follows_its_tickets_through_changes():
    wheel, random = Roulette(5000), Random(0)
    for slot, tickets in [(0, 7), (17, 1), (300, 9), (4999, 3), (300, 6), (0, 0)]:
        wheel.set(slot, tickets)
    shares = {
        slot: n / 5000 for slot, n in Counter(wheel.spin(random) for _ in range(5000)).items()
    }
    assert shares == pytest.approx({17: 0.1, 300: 0.6, 4999: 0.3}, abs=0.02)


def test_a_key_table_numbers_keys_until_it_is_full():
    table, keys = KeyTable(2, 2), np.array([[1, 2], [2, 1], [0, 0]])
    assert [table.enter(key) for key in (*keys, keys[1])] == [0, 1, ABSENT, 1]
    assert [table.find(key) for key in keys] == [0, 1, ABSENT]


def test_the_random_stream_is_splitmix64():
    random = Random(0)
    random.state[0] = 0
    assert [random.word() % 2**64 for _ in range(2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
