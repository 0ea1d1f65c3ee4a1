"""The systems that fit lists of cell rules to examples, and the parts that they share."""

import math
import pickle

import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from benchmarks import miners as checks
from gymlcs.agents import MOLCS, agent_class
from gymlcs.agents.pittsburgh.batch import cogin, gale, gaminer, gil, ls2, molcs, molecs, nax, regal
from gymlcs.agents.pittsburgh.batch.grid import neighbours_on_torus
from gymlcs.agents.pittsburgh.batch.list_pool import ListPool
from gymlcs.agents.pittsburgh.batch.objectives import pareto_ranks
from gymlcs.agents.pittsburgh.batch.rule_pool import Breeder
from gymlcs.lists.rows import Sample
from gymlcs.sklearn import RuleClassifier
from tests.agents.test_batch_lists import GAPPY, PLANE, gappy_sample, patients
from tests.agents.worlds import records

NAMES = ["nax", "gil", "cogin", "regal", "molcs", "molecs", "ls2", "gale", "gaminer"]
on = pytest.mark.xdist_group
each = pytest.mark.parametrize("name", [pytest.param(it, marks=on(it)) for it in NAMES])
A = np.array


# Equations


@on("molcs")
def test_equations_worked_by_hand():
    gains = cogin.information_gain(A([[4, 0], [2, 2], [2, 0]]), A([4, 4]))
    assert gains == pytest.approx([1, 0, 1 - 0.75 * (math.log2(3) - 2 / 3)])
    assert regal.fitness(A([0.5, 0]), A([0, 2])) == pytest.approx([1.05, math.exp(-2)])
    assert nax.fitness(30, 40, 50, 100, 2.0) == pytest.approx(0.7 * 0.75**2)
    assert gil.leanings(0.25, 1.0) == (1.25 * 1.5, 0.75 * 0.5)
    scores = ls2.class_scores(A([[6, 1]]), A([[7, 3]]), A([8, 2]))
    assert scores == pytest.approx(A([[6 / 8 - 1 / 2, 1 / 2 - 2 / 8]]))
    assert molcs.shared_costs(A([0, 0, 0, 1]), A([2, 2, 3, 2])).tolist() == [0.5, 0.5, 0, 1]
    assert gaminer.interest(A([13]), A([25]), A([20]), 100) == pytest.approx([8 / 2])
    needed = gale.survival_thresholds(A([[0.2, 0.6, 9.0]]), A([[True, True, False]]), 0.25)
    assert needed == pytest.approx([0.4 - 0.25 * 0.2])


def test_luck_is_the_chance_of_drawing_only_cases():
    two_cases, counts = A([True, False]), A([2, 3])
    assert gaminer.chance_of_luck(two_cases, two_cases, counts) == pytest.approx(2 / 5 * 1 / 4)
    assert gaminer.chance_of_luck(two_cases, two_cases, A([0, 3])) == 1


def test_balanced_classes_weigh_alike_and_add_no_evidence():
    weights = Sample(np.zeros((3, 1)), A([0, 0, 1]), A([4, 4, 2])).balanced().counts
    assert weights == pytest.approx([1.6, 1.6, 3.2])  # 2² / (8 / 8² + 2 / 2²) in all


def test_a_voter_elects_only_its_own_rules_and_by_their_fitness():
    support = np.tile([[0.0, 0], [1, 0], [3, 0]], 2000)
    choices = regal.elected(support, np.random.default_rng(0))
    assert set(choices[1::2]) == {-1} and set(choices[::2]) == {1, 2}
    assert np.mean(choices[::2] == 2) == pytest.approx(0.75, abs=0.03)


def test_a_child_competes_with_the_parent_that_it_is_like():
    parents, mates = A([[1, 1, 1], [2, 2, 2]]), A([1, 0])
    assert molecs.nearer_parents(A([[1, 1, 2], [2, 2, 1]]), parents, mates).tolist() == [0, 1]
    assert molecs.nearer_parents(A([[1, 2, 2], [2, 1, 1]]), parents, mates).tolist() == [1, 0]


@pytest.mark.parametrize("cells", [9, 50, 1024])
def test_neighbours_are_mutual(cells):
    pairs = {(cell, it) for cell, around in enumerate(neighbours_on_torus(cells)) for it in around}
    assert len(pairs) == 8 * cells and pairs == {pair[::-1] for pair in pairs}


# Kernels against plain counts


@on("molcs")
def test_pareto_ranks_are_those_of_peeling():
    costs = np.random.default_rng(0).integers(6, size=(80, 2))
    dominates = (costs[:, None] <= costs).all(axis=2) & (costs[:, None] < costs).any(axis=2)
    expected, left = np.zeros(80, int), np.ones(80, bool)
    while left.any():
        left &= dominates[left].any(axis=0)
        expected += left
    assert pareto_ranks(*costs.T).tolist() == expected.tolist()


def on_gaps(name, **settings):
    learner = agent_class(name)(GAPPY, spaces.Discrete(3), seed=0, **settings)._learner
    return learner, (sample := gappy_sample()), learner.whole_table(sample)


def matched_by(genes, table, rows):
    """From the cells alone."""
    codes = [column.codes(rows) for column in table.columns]
    fails = [
        (own < 0) | (gene >> own.clip(0) & 1 > 0)
        for own, gene in zip(codes, genes, strict=False)
        if gene
    ]
    return ~np.any([np.zeros(len(rows), bool), *fails], axis=0)


@on("cogin")
def test_a_pool_counts_and_shares_out_what_its_rules_match():
    learner, sample, table = on_gaps("cogin", mutation_probability=1)
    breeder, seeds = Breeder(learner.config, table, learner.random), np.arange(0, 300, 10)
    pool = breeder.seeded(seeds)
    assert pool.matches(seeds).diagonal().all()
    for _ in range(5):
        pool = breeder.offspring(breeder.crossed(pool.genes, pool.genes[::-1], 0.5))
    matched = A([matched_by(genes, table, sample.rows) for genes in pool.genes])
    assert (pool.matches(np.argsort(table.order)) == matched).all()
    by_class = np.eye(3, dtype=int)[sample.labels] * sample.counts[:, None]
    assert (pool.counts == matched @ by_class).all()
    winners, won = breeder.winners(pool, -np.arange(30))
    firsts = matched & (np.cumsum(matched, axis=0) == 1)
    assert (winners.genes == pool.genes[firsts.any(axis=1)]).all()
    assert (won == firsts[firsts.any(axis=1)] @ by_class).all()


@on("molcs")
@pytest.mark.parametrize("repair", [False, True])
def test_every_list_of_a_pool_has_its_true_score(repair):
    learner, sample, table = on_gaps("molcs", repair=repair, individuals=30)
    pool = ListPool(learner.config, table, 5, learner.random, 1.0, balanced=False)
    for _ in range(20):
        pool.next_generation(A([3]), pool.generator.integers(30, size=60), 0.5)
    lists = pool.parents
    for member in range(30):
        answers = np.full(300, lists.default[member])
        for rule in lists.genes[member, : lists.length[member]][::-1]:
            answers[matched_by(rule, table, sample.rows)] = rule[-1]
        right = np.bincount(answers, sample.counts * (answers == sample.labels), 3)
        assert pool.right[member].tolist() == right.tolist()
        assert pool.answered[member].tolist() == np.bincount(answers, sample.counts, 3).tolist()
        assert lists.accuracy[member] == pytest.approx(right.sum() / sample.counts.sum())
    assert pool.records.max() >= lists.accuracy.max()


# Learning


@each
def test_text_and_gaps_are_learned(name):
    X, y = patients(1200, 0)
    model = RuleClassifier(name, random_state=0).fit(X[:900], y[:900])
    assert model.score(X[900:], y[900:]) > 0.88  # 0.55 by the commonest class


@each
@pytest.mark.parametrize("preset", ["auto", "classic"])
def test_an_awkward_table_fits_within_the_population_size(name, preset):
    rows, labels, *_ = gappy_sample()
    settings = {"preset": preset, "population_size": 4, "generations": 20}
    agent = agent_class(name)(GAPPY, spaces.Discrete(4), seed=0, **settings)
    agent.fit_table(rows, np.where(rows[:, 0] > 1, labels, 3))
    assert 1 <= len(agent.rules()) <= 4
    assert records(pickle.loads(pickle.dumps(agent))) == records(agent)


@on("molcs")
def test_a_front_is_ever_longer_and_better_and_is_kept_in_a_file(tmp_path):
    X, y = patients(600, 0)
    y = np.where(np.random.default_rng(0).random(600) < 0.1, "well", y)
    (model := RuleClassifier("molcs", random_state=0).fit(X, y)).save(tmp_path / "model.lcs")
    accuracies = [sum(rule.share * rule.accuracy for rule in rules) for rules in model.front_]
    assert len(accuracies) > 3 and (np.diff(accuracies) > 0).all()
    assert (np.diff([*map(len, model.front_)]) > 0).all()
    assert [rule.action for rule in model.front_[0]] == ["well"]
    assert gymlcs.load(tmp_path / "model.lcs").front_ == model.front_
    with pytest.raises(AttributeError, match="without max_rules"):
        _ = RuleClassifier("molcs", max_rules=3, random_state=0).fit(X, y).front_


@on("molcs")
def test_a_rule_that_is_not_wanted_leaves_the_front_too():
    rows = np.random.default_rng(0).random((200, 2))
    agent = MOLCS(PLANE, spaces.Discrete(3), seed=0)
    agent.fit_table(rows, np.where(rows[:, 0] > 0.6, 2, rows[:, 1] > 0.3))
    assert "x[1]" in str(agent.front())
    agent.keep_only(lambda clause: all(test.attribute != "x[1]" for test in clause.tests))
    assert "x[0]" in str(agent.front()) and "x[1]" not in str(agent.front())


@pytest.mark.parametrize("name", [pytest.param(it, marks=on(it)) for it in ("regal", "gil")])
def test_the_multiplexer_takes_eight_rules_and_a_default(name):
    figures = getattr(checks, name)(0)
    assert (figures["auto %"], figures["auto rules"]) == (100, 9)


@on("cogin")
def test_cogin_covers_the_multiplexer_with_either_preset():
    figures = checks.cogin(0)
    assert figures["auto %"] == figures["classic %"] == 100 and figures["auto rules"] <= 17


@on("nax")
def test_nax_finds_the_real_multiplexer():
    figures = checks.nax(0, rows=10_000)
    assert figures["%"] >= 97 and figures["rules"] <= 15


@on("molcs")
def test_the_front_of_led_bends_near_ten_rules():
    figures = checks.molcs(0)
    assert figures["10 rules, fresh %"] > figures["5 rules, fresh %"] + 25
    assert figures["10 rules, fresh %"] + 5 > figures["best fresh %"] < 74.6


@on("molecs")
def test_without_a_preference_for_accuracy_over_general_rules_prevail():
    figures = checks.molecs(0)
    assert figures["accuracy: optimal"] == 8
    assert figures["accuracy: over-general %"] < 5 < 50 < figures["none: over-general %"]


@on("ls2")
def test_a_score_for_each_class_raises_the_worst_recall():
    figures = checks.ls2(0)
    assert figures["auto, by-class %"] > figures["auto, summed %"] + 5


@on("gale")
def test_a_grid_ends_with_many_good_lists():
    figures = checks.gale(0)
    assert figures["%"] >= 93 and figures["lists"] > figures["GAssist's"]


@on("gaminer")
def test_planted_subgroups_lead_and_none_survives_shuffling():
    figures = checks.gaminer(0)
    assert (figures["planted, of the top three"], figures["when shuffled"]) == (3, 0)
