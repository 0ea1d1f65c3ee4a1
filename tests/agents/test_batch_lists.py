"""GABIL, GAssist and BioHEL, and the parts that they share."""

import itertools
import math
import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import GABIL, BioHEL, GAssist, agent_class
from gymlcs.agents.pittsburgh.batch import biohel, gassist
from gymlcs.agents.pittsburgh.batch import evolution as mdl
from gymlcs.agents.pittsburgh.batch import gassist as adi
from gymlcs.agents.pittsburgh.batch.columns import columns_of, worth_of_a_sighting
from gymlcs.agents.pittsburgh.batch.family import class_probabilities
from gymlcs.agents.pittsburgh.batch.strata import StratifiedTable
from gymlcs.engine.random import Random
from gymlcs.lists.cuts import ends_between
from gymlcs.lists.description import Pruner, error_bits, surprise
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample, passing
from gymlcs.model.language import Language
from gymlcs.model.tests import Interval, Missing
from tests.agents.worlds import Sampler, make, records, run

TWO = spaces.Discrete(2)
PLANE = spaces.Box(-np.inf, np.inf, (2,), float)
GAPPY = spaces.Dict(
    a=spaces.MultiDiscrete([4, 100]),
    b=spaces.Box(0, 20, (1,), np.int64),
    c=spaces.Box(-np.inf, np.inf, (2,), float),
    missing=spaces.MultiBinary(5),
)
SMALL = {"individuals": 60, "generations": 40}
on_biohel, on_gassist, on_gabil = map(pytest.mark.xdist_group, ("biohel", "gassist", "gabil"))


@pytest.fixture(
    params=[
        pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in ("gabil", "gassist", "biohel")
    ]
)
def kind(request):
    return agent_class(request.param)


def gappy_sample(size=300):
    """Of `GAPPY`. Its last column is always missing."""
    random = np.random.default_rng(0)
    whole = [random.integers(count, size=size) for count in (4, 100, 21)]
    rows = np.column_stack([*whole, random.lognormal(size=size), np.full(size, np.nan)])
    rows[random.random(rows.shape) < 0.1] = np.nan
    return Sample(rows, random.integers(3, size=size), random.integers(1, 12, size))


def in_words(drafts):
    return [(" AND ".join(test.in_words() for test in tests), label) for tests, label in drafts]


# Equations


@on_gassist
def test_gassists_fitness_and_first_weight():
    assert gassist.fitness(0.9, 2.0, 0) == pytest.approx(17)
    assert gassist.fitness(0.9, 2.0, 2) == pytest.approx(17 / 0.9025)
    assert mdl.first_weight(0.2, 12.0, 30.0) == pytest.approx(0.1)  # 3 of a fitness of 15


@on_biohel
@pytest.mark.parametrize(
    ("recall", "breakpoint", "expected"),
    [(0.1, 0.2, 0.45), (0.2, 0.2, 0.9), (0.3, 0.2, 0.9125), (0.9, 0.2, 0.925), (0.4, 1.0, 0.4)],
)
def test_biohels_coverage(recall, breakpoint, expected):
    assert biohel.coverage(recall, breakpoint) == pytest.approx(expected)


def test_bits_worked_by_hand():
    assert [error_bits(errors, 8, 2) for errors in (0, 4, 7)] == [0, 8, 8]
    assert error_bits(4, 8, 3) == 12
    assert (surprise(6, 6, 0.25), surprise(1, 6, 0.25)) == (12, 0)


def test_a_rules_own_class_is_the_likeliest():
    chances = class_probabilities(np.array([[7, 1], [3, 0], [0, 0]]), np.array([0, 1, 1]))
    assert chances == pytest.approx(np.array([[0.8, 0.2], [4 / 8.5, 4.5 / 8.5], [0.4, 0.6]]))


def test_repeats_are_evidence_in_a_truth_table_and_not_among_reals():
    truth_table, reals = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]]), gappy_sample().rows
    assert worth_of_a_sighting(truth_table, np.full(4, 50)) == 1
    assert worth_of_a_sighting(reals, np.full(300, 50)) == pytest.approx(1 / 50, rel=0.05)


@pytest.mark.parametrize(
    ("lower", "upper", "whole", "ends"),
    [
        (1.9, 3.0, False, (2.5, 2.5)),
        (-0.9, 1.0, False, (0, 0)),
        (1e-9, 3e-9, False, (2e-9, 2e-9)),
        (-1e308, 1.1e308, False, (0, 0)),
        (1.0, math.nextafter(1, 2), False, (1.0, math.nextafter(1, 2))),
        (4, 5, True, (4, 5)),
        (10, 20, True, (15, 16)),
    ],
)
def test_a_threshold_is_a_round_number_in_the_gap(lower, upper, whole, ends):
    assert ends_between(lower, upper, whole) == ends


# Parts


@on_biohel
@pytest.mark.parametrize("spacing", ["width", "frequency"])
def test_bitsets_cells_and_tests_agree_with_a_plain_count(spacing):
    sample, language = gappy_sample(), Language(GAPPY, spaces.Discrete(3), {})
    attributes, random = enumerate(language.attributes), np.random.default_rng(1)
    columns = [columns_of(it, place, sample.rows, (7,), spacing) for place, it in attributes]
    table, chosen = StratifiedTable(columns, sample, 3, Random(0)), random.random(300) < 0.7
    table.leave(chosen)
    assert table.strata == 3
    for number, (column,) in list(enumerate(columns)) * 10:
        excluded, codes = int(random.integers(1, 2**column.cells)), column.codes(sample.rows)
        passes = np.array([code >= 0 and not excluded >> int(code) & 1 for code in codes])
        weights = np.zeros(4, int)
        for stratum in range(3):
            table.turn_to(stratum)
            table.exclude(number, excluded)
            weights += [table.weight(of_class) for of_class in range(4)]
        expected = np.bincount(sample.labels, sample.counts * (passes & chosen))
        assert weights.tolist() == [*expected, expected.sum()]
        tests, known = column.tests(~excluded), codes >= 0
        matched = np.zeros(300, bool) if tests is None else passing(tests, sample.rows, language)
        assert (matched == passes)[known if tests == [] else slice(None)].all()
        example = table.any_example(1, Random(excluded))
        row = table.order[example]
        assert (chosen[row], sample.labels[row]) == (True, 1)
        assert table.cell_of(number, example) == codes[row]


@on_gassist
def test_intervals_stay_whole_through_splits_and_merges():
    random = Random(0)
    for cells in [1, 2, 4, 25] * 10:
        gene = adi.drawn(8, cells, cells // 2, 0.5, random)
        assert not adi.excluded_by(gene) >> cells // 2 & 1
        for change in adi.split, adi.merged, adi.split, adi.split, adi.split, adi.merged:
            before, gene = gene, change(gene, cells, random)
            parts = [adi.interval(gene, cells, n) for n in range(adi.starts_of(gene).bit_count())]
            assert (sum(parts), adi.grid_of(gene)) == (2**cells - 1, 8)
            assert len(parts) <= adi.MAX_INTERVALS
            assert all(gene & part in (0, part) for part in parts)
            assert change is adi.merged or adi.excluded_by(gene) == adi.excluded_by(before)


@on_gassist
def test_a_merge_keeps_the_bit_of_the_larger_interval():
    gene = adi.gene_of(0, starts := 0b1001, 0b0111)
    assert (adi.starts_of(gene), adi.theory_length(gene, 4)) == (starts, 4)
    assert adi.merged(gene, 4, Random(0)) == adi.gene_of(0, 0b0001, 0b1111)


def test_pruning_drops_what_does_not_pay_and_moves_a_threshold():
    rows = np.column_stack([np.arange(100.0), np.arange(100.0) * 37 % 100])
    labels = np.where((rows[:, 0] >= 60) | (rows[:, 0] == 7), 1, 0)
    pruner = Pruner(Sample(rows, labels, np.ones(100, int)), Language(PLANE, TWO, {}))
    drafts = [
        Draft((Interval("x[0]", low=6.5, high=7.5),), 1),
        Draft((Interval("x[0]", low=55.5, high=200), Interval("x[1]", low=0.5)), 1),
        Draft((), 0),
    ]
    assert in_words(pruner.pruned(drafts)) == [("x[0] >= 59.5", 1), ("", 0)]


# Learning


def patients(size, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"ward": random.choice(list("abcde"), size), "dose": random.random(size)})
    X["age"], X["noise"] = random.integers(20, 90, size), random.normal(size=size)
    X = X.mask(random.random(X.shape) < 0.05)
    ill = X["ward"].isin(["a", "d"]) & (X["age"] > 50)
    return X, np.where(ill, "ill", np.where(X["dose"] > 0.7, "watch", "well"))


def test_text_and_gaps_are_learned_from_an_environment(kind):
    X, y = patients(900, 0)
    env = gym.make("gymlcs/Dataset-v0", X=X, y=y, rows=range(600))
    agent = make(kind, env)
    gymlcs.train(agent, env, steps=2048, seed=0, progress=False)
    answers = np.array(env.unwrapped.classes)[agent.predict(env.unwrapped.encode(X[600:]))[0]]
    assert np.mean(answers == y[600:]) > 0.93  # 0.55 by the commonest class
    assert len(agent.rules()) <= 6
    assert sum(rule.share for rule in agent.rules()) == pytest.approx(1)


def test_the_classic_preset_learns_the_multiplexer(kind):
    bits = np.array(list(itertools.product((0, 1), repeat=6)))
    labels = bits[np.arange(64), 2 + bits[:, :2] @ [2, 1]]
    agent = kind(spaces.MultiBinary(6), TWO, seed=0, preset="classic", individuals=100)
    agent.fit_table(bits, labels)
    assert np.mean(agent.predict(bits)[0] == labels) > 0.85


def test_repeated_rows_keep_their_weight(kind):
    rows = np.repeat([[0], [0], [1], [1]], [900, 100, 30, 170], axis=0)
    agent = kind(spaces.MultiBinary(1), TWO, seed=0, **SMALL)
    agent.fit_table(rows, np.repeat([0, 1, 0, 1], [900, 100, 30, 170]))
    chances = agent.class_probabilities(np.array([[0.0], [1.0]]))
    assert chances == pytest.approx(np.array([[0.9, 0.1], [0.15, 0.85]]), abs=0.01)
    assert agent.explain([1]).values.tolist() == chances[1].tolist()


def test_whole_numbers_get_whole_thresholds(kind):
    ages = np.arange(10, 91, 2).repeat(3)[:, None]
    agent = kind(spaces.Box(0, 120, (1,), np.int64), TWO, seed=0, **SMALL)
    agent.fit_table(ages, (ages[:, 0] > 64).astype(int))
    assert dict(agent.rules()[0].condition) in ({"x[0]": [66, None]}, {"x[0]": [None, 65]})


def test_noise_gives_no_rules(kind):
    random, agent = np.random.default_rng(0), kind(PLANE, TWO, seed=0, **SMALL)
    agent.fit_table(random.random((400, 2)), (random.random(400) < 0.3).astype(int))
    assert [(dict(rule.condition), rule.action) for rule in agent.rules()] == [({}, 0)]


@pytest.mark.parametrize("preset", ["auto", "classic"])
def test_an_awkward_table_fits_within_the_population_size(kind, preset):
    rows, labels, *_ = gappy_sample()
    agent = kind(GAPPY, spaces.Discrete(4), seed=0, preset=preset, population_size=4, **SMALL)
    agent.fit_table(rows, np.where(rows[:, 0] > 1, labels, 3))
    assert 1 <= len(agent.rules()) <= 4
    assert records(pickle.loads(pickle.dumps(agent))) == records(agent)


def test_a_copy_goes_on_to_the_same_fit(kind):
    X, y = patients(200, 0)
    env = gym.make("gymlcs/Dataset-v0", X=X, y=y)
    agent = make(kind, env)
    run(agent, env, 100)
    before, twin = records(agent), pickle.loads(pickle.dumps(agent))
    assert run(twin, env, 200, seed=1) == run(agent, env, 200, seed=1)
    assert records(twin) == records(agent) != before


@on_biohel
def test_biohel_lowers_its_breakpoint_until_the_rules_fit():
    bits = np.random.default_rng(0).integers(2, size=(1000, 11))
    labels = bits[np.arange(1000), 3 + bits[:, :3] @ [4, 2, 1]]
    agent = BioHEL(spaces.MultiBinary(11), TWO, seed=0)
    agent.fit_table(bits[:800], labels[:800])
    assert (agent.predict(bits[800:])[0] == labels[800:]).all()


@on_gabil
def test_gabil_keeps_a_list_until_it_is_wrong():
    agent, text = (
        GABIL(PLANE, TWO, seed=0, **SMALL),
        "IF x[0] + x[1] > 1 THEN action 1\nELSE action 0",
    )
    agent.set_rules(text)
    rows = np.random.default_rng(0).random((100, 2))
    agent.fit_table(rows, (rows.sum(axis=1) > 1).astype(int))
    assert "+" in str(agent.rules())
    agent.fit_table(np.array([[5.0, 5.0]]), np.array([0]))
    assert "+" not in str(agent.rules())


# Limits


@on_biohel
@pytest.mark.parametrize("constraints", [None, ["NEVER action 0 IF x[0] > 100"]])
def test_passing_the_bound_is_said_once(constraints):
    agent = make(BioHEL, env := Sampler(PLANE), max_examples=20, constraints=constraints)
    run(agent, env, 20)
    with pytest.warns(UserWarning, match="more than 20 different examples.*max_examples") as said:
        run(agent, env, 50, seed=1)
    assert (len(said), agent._learner.examples.size) == (1, 20)
    with pytest.warns(UserWarning, match="max_examples"):
        BioHEL(PLANE, TWO, max_examples=2).fit_table(np.eye(3)[:, :2], np.zeros(3, int))


@on_biohel
def test_without_labels_a_wrong_answer_teaches_only_between_two_classes():
    for actions, expected in (2, {(0, 1), (1, 1)}), (3, {(0, 1)}):
        agent = BioHEL(TWO, spaces.Discrete(actions))
        for observation, action, reward in (1, 0, 0), (0, 1, 1), (1, 0, 0):
            agent.act(observation, action=action)
            agent.observe(0, reward, True, False)
        rows, labels, _ = agent._learner.examples.held()
        assert set(zip(rows[:, 0], labels, strict=True)) == expected


@on_gassist
def test_what_cannot_be_held_is_refused():
    with pytest.raises(ValueError, match=r"genes.*lower individuals"):
        GAssist(spaces.MultiBinary(30_000), TWO)
    with pytest.raises(ValueError, match="max_examples=60,000,000"):
        GAssist(spaces.MultiBinary(10), TWO, max_examples=60_000_000)
    with pytest.raises(ValueError, match="no past"):
        GAssist(PLANE, TWO).set_rules("IF earlier: x[0] > 1 THEN action 1")
    with pytest.raises(ValueError, match="no rows"):
        GAssist(PLANE, TWO).fit_table(np.zeros((0, 2)), np.zeros(0))


def test_a_gene_that_excludes_only_an_empty_cell_still_shuts_out_gaps():
    language = Language(PLANE, TWO, {})
    rows = np.array([[0.0, 0], [9, 9], [np.nan, 9]])
    gappy, whole = (
        columns_of(language.attributes[at], at, rows, (3,), "width")[0] for at in (0, 1)
    )
    assert gappy.tests(0b101) == [~Missing(language.attributes[0].name)]
    assert passing(gappy.tests(0b101), rows, language).tolist() == [True, True, False]
    assert gappy.tests(0b111) == whole.tests(0b101) == []
