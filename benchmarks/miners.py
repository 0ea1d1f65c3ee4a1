"""What each of the data miners claims, on a generated task whose answer is known.

    python benchmarks/miners.py [CHECK ...] [--seeds N]

A seed draws the table and seeds the learners. The tests run the same checks with one seed.
"""

import argparse
import itertools
import time
from typing import Any

import numpy as np
from gymnasium import spaces
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split

import gymlcs
from gymlcs import agents
from gymlcs.agents.pittsburgh.batch import gassist
from gymlcs.agents.pittsburgh.batch.rule_pool import Breeder
from gymlcs.lists.rows import Sample
from gymlcs.sklearn import RuleClassifier
from gymlcs.tables.answers import decisions, from_votes

FIRST_SEED = 401
Figures = dict[str, float]
SEGMENTS = "1110111 0010010 1011101 1011011 0111010 1101011 1101111 1010010 1111111 1111011"


def truth_table(bits: int) -> np.ndarray:
    return np.array(list(itertools.product((0, 1), repeat=bits)))


def multiplexer(bits: np.ndarray) -> np.ndarray:
    places = {6: [2, 1], 11: [4, 2, 1]}[bits.shape[1]]
    return bits[np.arange(len(bits)), len(places) + bits[:, : len(places)] @ places]


def led(rows: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Digits on seven segments, each wrong one time in ten. No model can exceed 74.0%."""
    digits, shapes = random.integers(10, size=rows), [[*map(int, it)] for it in SEGMENTS.split()]
    return np.array(shapes)[digits] ^ (random.random((rows, 7)) < 0.1), digits


def new_agent(name: str, X: np.ndarray, y: np.ndarray, seed: int, **settings: Any) -> Any:
    """For a table of bits, or of numbers from 0 to 1."""
    is_real = X.dtype.kind == "f"
    space = spaces.Box(0, 1, X.shape[1:], float) if is_real else spaces.MultiBinary(X.shape[1])
    return agents.agent_class(name)(space, spaces.Discrete(y.max() + 1), seed=seed, **settings)


def fitted(name: str, X: np.ndarray, y: np.ndarray, seed: int, **settings: Any) -> Any:
    (agent := new_agent(name, X, y, seed, **settings)).fit_table(X, y)
    return agent


def accuracy(agent: Any, X: np.ndarray, y: np.ndarray) -> float:
    return 100 * float(np.mean(agent.predict(X)[0] == y))


def on_the_multiplexer(name: str, seed: int) -> Figures:
    """All rows of the 11-multiplexer, which takes eight rules and a default."""
    X, figures = truth_table(11), {}
    for preset in "auto", "classic":
        agent = fitted(name, X, y := multiplexer(X), seed, preset=preset)
        figures |= {f"{preset} %": accuracy(agent, X, y), f"{preset} rules": len(agent.rules())}
    return figures


def cogin(seed: int) -> Figures:
    return on_the_multiplexer("COGIN", seed)


def regal(seed: int) -> Figures:
    return on_the_multiplexer("REGAL", seed)


def gil(seed: int) -> Figures:
    return on_the_multiplexer("GIL", seed)


def nax(seed: int, rows: int = 100_000) -> Figures:
    """The real 6-multiplexer, scored on 10,000 other rows."""
    X = np.random.default_rng(seed).random((rows + 10_000, 6))
    y = multiplexer((X > 0.5).astype(int))
    agent = fitted("NAX", X[:rows], y[:rows], seed)
    return {"%": accuracy(agent, X[rows:], y[rows:]), "rules": len(agent.rules())}


def molcs(seed: int) -> Figures:
    """The front on 2,000 rows of LED, scored on those and on 50,000 others."""
    random = np.random.default_rng(seed)
    known, fresh = led(2000, random), led(50_000, random)
    agent, scores = fitted("MOLCS", *known, seed), {}
    for rules in agent.front():
        agent.set_rules(rules)
        scores[len(rules)] = accuracy(agent, *known), accuracy(agent, *fresh)
    within = {size: scores[max(it for it in scores if it <= size)] for size in (5, 10, 15, 99)}
    figures = {f"{size} rules, fresh %": it[1] for size, it in within.items() if size < 99}
    figures |= {
        "longest": max(scores),
        "its training %": within[99][0],
        "its fresh %": within[99][1],
    }
    return figures | {"best fresh %": max(it[1] for it in scores.values())}


def molecs(seed: int) -> Figures:
    """Of the 6-multiplexer's eight optimal rules, those in the last population."""
    X, figures = truth_table(6), {}
    sample = Sample(X.astype(float), y := multiplexer(X), np.ones(64, int))
    optimal = {
        tuple((X[:, :2] @ [2, 1] == at) & (y == label)) for at in range(4) for label in (0, 1)
    }
    for preference in "accuracy", "within-fronts", "none":
        learner = new_agent("MOLeCS", X, y, seed, preset="classic", preference=preference)._learner
        breeder = Breeder(learner.config, table := learner.whole_table(sample), learner.random)
        pool = learner.evolved(breeder, 1.0)
        found = set(map(tuple, pool.matches(np.argsort(table.order)) == 1))
        figures[f"{preference}: optimal"] = len(optimal & found)
        figures[f"{preference}: over-general %"] = 100 * np.mean(pool.right < pool.matched)
    return figures


def ls2(seed: int) -> Figures:
    """The worst recall of five overlapping classes in the shares 80:5:5:5:5."""
    random = np.random.default_rng(seed)
    y = random.choice(5, 22_000, p=[0.8, 0.05, 0.05, 0.05, 0.05])
    X = np.clip(0.3 + 0.25 * np.eye(5)[y, 1:] + 0.1 * random.normal(size=(len(y), 4)), 0, 1)
    figures = {}
    for preset, fitness in itertools.product(("auto", "classic"), ("by-class", "summed")):
        agent = fitted("LS2", X[:2000], y[:2000], seed, preset=preset, fitness=fitness)
        recalls = recall_score(y[2000:], agent.predict(X[2000:])[0], average=None)
        figures[f"{preset}, {fitness} %"] = 100 * recalls.min()
    return figures


def gale(seed: int) -> Figures:
    """Iris in five folds; and after a run on all of it, the different lists that tie for best."""
    X, y = load_iris(return_X_y=True)
    figures = {"%": 100 * cross_val_score(RuleClassifier("GALE", random_state=seed), X, y).mean()}
    sample = Sample(X := X / X.max(), y, np.ones(len(y), int))

    def variety(run: Any, accuracies: np.ndarray) -> int:
        best = np.flatnonzero(np.isclose(accuracies, accuracies.max()))
        return len({tuple(run.drafts(member)) for member in best})

    ours, other = (
        new_agent(it, X, y, seed, individuals=400)._learner for it in ("GALE", "GAssist")
    )
    (grid := ours.grid(sample, 1.0)).run()
    table, whole = other.tables(other.columns(sample, gassist.GRIDS), sample)
    (run := other.evolution(other.config, table, other.longest, other.random, 1.0)).run(whole)
    figures["lists"] = variety(grid.pool, grid.pool.parents.accuracy * grid.occupied)
    return figures | {"GAssist's": variety(run, run.parents.accuracy)}


def gaminer(seed: int) -> Figures:
    """Three subgroups of three tests raise a risk from 5% to 40%, in 5,000 rows of 20 bits."""
    random, planted = np.random.default_rng(seed), [(0, 1, 2), (3, 4, 5), (6, 7, 8)]
    X = random.integers(2, size=(5000, 20))
    at_risk = np.any([X[:, it].all(axis=1) for it in planted], axis=0)
    y = (random.random(len(X)) < np.where(at_risk, 0.4, 0.05)).astype(int)
    found = [dict(rule.condition) for rule in fitted("GAMiner", X, y, seed).rules()]
    return {
        "planted, of the top three": sum({f"x[{n}]": 1 for n in it} in found[:3] for it in planted),
        "patterns": len(found) - 1,
        "when shuffled": len(fitted("GAMiner", X, random.permutation(y), seed).rules()) - 1,
    }


# Systems that learn from one example at a time.


def taught(agent: Any, X: np.ndarray, y: Any, steps: int, seed: int) -> Any:
    for row in np.random.default_rng(seed).integers(len(X), size=steps).tolist():
        reward = 1000.0 * np.array_equal(agent.act(X[row]), y[row])
        agent.observe(X[row], reward, True, False, {"correct_action": y[row]})
    return agent


def votes(agent: Any, X: np.ndarray) -> np.ndarray:
    return decisions(agent, X.astype(float))[1]


def on_the_sine(name: str, seed: int, low: float = 0, width: float = 1, **settings: Any) -> Figures:
    """30,000 payoffs of 0.5 + 0.5 sin 2πx, with 400 rules and ε₀ = 0.01."""
    shares, space = (
        np.random.default_rng(seed).random((31_000, 1)),
        spaces.Box(low, low + width, (1,), float),
    )
    X, y = low + width * shares, 0.5 + 0.5 * np.sin(2 * np.pi * shares[:, 0])
    settings |= {"population_size": 400, "error_threshold": 0.01}
    agent = agents.agent_class(name)(space, spaces.Discrete(1), seed=seed, **settings)
    for observation, payoff in zip(X[1000:], y[1000:], strict=True):
        agent.act(observation)
        agent.observe(observation, payoff, True, False)
    error = np.abs(np.nan_to_num(votes(agent, X[:1000])[:, 0]) - y[:1000]).mean()
    return {"error": error, "generality": agent.population_figures()["generality"]}


def labelled(label: str, figures: Figures) -> Figures:
    return {f"{label} {name}": figure for name, figure in figures.items()}


def xcsf(seed: int) -> Figures:
    """A richer prediction should give wider rules at the same error."""
    runs = (on_the_sine("XCSF", seed, preset="classic", fitting="rls", degree=n) for n in (1, 2))
    return labelled("linear", next(runs)) | labelled("quadratic", next(runs))


def xcsfnn(seed: int) -> Figures:
    return on_the_sine("XCSFNN", seed)


def peer(seed: int) -> Figures:
    """The same sine by the library xcsf, which must be installed."""
    from xcsf import XCS

    X, figures = np.random.default_rng(seed).random((31_000, 1)), {}
    y, trials = 0.5 + 0.5 * np.sin(2 * np.pi * X), {"max_trials": 30_000, "perf_trials": 30_000}
    for kind in "rls_linear", "rls_quadratic", "neural":
        sizes = {"x_dim": 1, "y_dim": 1, "n_actions": 1, "pop_size": 400, "omp_num_threads": 1}
        model = XCS(**sizes, **trials, random_state=seed, e0=0.01, prediction={"type": kind})
        model.fit(X[1000:], y[1000:], verbose=False)
        figures[f"{kind} error"] = np.abs(model.predict(X[:1000]) - y[:1000]).mean()
    return figures


def xcsfg(seed: int) -> Figures:
    far = on_the_sine("XCSFG", seed, low=1000, width=100)
    return on_the_sine("XCSFG", seed) | labelled("from 1000 to 1100:", far)


def xcsca(seed: int) -> Figures:
    """Eight bits moved by one place, which have 256 answers; and the 11-multiplexer."""
    X, bits = truth_table(8), spaces.MultiBinary(8)
    agent = taught(agents.XCSCA(bits, bits, seed=seed), X, y := np.roll(X, 1, axis=1), 20_000, seed)
    agent.set_rules(commonest := agent.rules()[:1])
    figures = {"shift: tests of the commonest rule": len(commonest[0].condition)}
    figures["its % alone"] = 100 * np.mean((agent.predict(X)[0] == y).all(axis=1))
    X, y = (X := truth_table(11)), multiplexer(X)
    agent = taught(new_agent("XCSCA", X, y, seed), X, y, 20_000, seed)
    tests = [name for rule in agent.rules() for name in [*rule.condition] * rule.numerosity]
    on_address = 100 * np.isin(tests, ["x[0]", "x[1]", "x[2]"]).mean()
    return figures | {
        "multiplexer %": accuracy(agent, X, y),
        "its tests on the address %": on_address,
    }


def nlcs(seed: int) -> Figures:
    """Whether x + y > 1 in the unit square."""
    X, figures = np.random.default_rng(seed).random((30_000, 2)), {}
    y = (X.sum(axis=1) > 1).astype(int)
    for name in "NLCS", "UCS":
        agent = taught(new_agent(name, X, y, seed), X[:20_000], y, 20_000, seed)
        figures[f"{name} %"] = accuracy(agent, X[20_000:], y[20_000:])
        figures[f"{name} rules"] = len(agent.rules())
    return figures


def epics(seed: int) -> Figures:
    """The 11-multiplexer, of whose rows one in fifty is a case. All inputs are scored."""
    X, y = (X := truth_table(11)), multiplexer(X)
    rows = np.random.default_rng(seed).choice(len(X), 30_000, p=np.where(y, 0.02, 0.98) / 1024)
    figures = {}
    for label, costs in ("costs:", None), ("equal costs:", [1, 1]):
        agent = taught(new_agent("EpiCS", X, y, seed, costs=costs), X[rows], y[rows], 30_000, seed)
        risks = from_votes(votes(agent, X), np.ones(2))[:, 1]
        figures[f"{label} recall %"] = accuracy(agent, X[y == 1], y[y == 1])
        figures[f"{label} specificity %"] = accuracy(agent, X[y == 0], y[y == 0])
        figures[f"{label} ROC area"] = roc_auc_score(y, risks)
    logistic = LogisticRegression().fit(X[rows], y[rows]).decision_function(X)
    return figures | {"logistic regression's": roc_auc_score(y, logistic)}


def epixcs(seed: int) -> Figures:
    """One rule of two tests raises a risk from 5% to 50%, in 5,000 rows of 20 bits."""
    random = np.random.default_rng(seed)
    X = random.integers(2, size=(5000, 20))
    y = (random.random(len(X)) < np.where(X[:, 3] & X[:, 11], 0.5, 0.05)).astype(int)
    rules = taught(new_agent("EpiXCS", X, y, seed), X, y, 100_000, seed).rules()
    found = [(dict(rule.condition), rule.action) for rule in rules]
    planted = {"x[3]": 1, "x[11]": 1}, 1
    rank = found.index(planted) + 1 if planted in found else np.inf
    return {"its rank": rank, "the first rule's relative risk": rules[0].relative_risk}


def lcse(seed: int) -> Figures:
    """The breast-cancer table, with the same half held out for every seed."""
    X, y = load_breast_cancer(return_X_y=True)
    X, new, y, right = train_test_split(X, y, test_size=0.5, stratify=y, random_state=FIRST_SEED)
    committees = {
        "seven": {},
        "one": {"members": 1},
        "one, on all rows": {"members": 1, "bootstrap": False},
    }
    models = {
        n: RuleClassifier("LCSE", settings=it, random_state=seed) for n, it in committees.items()
    }
    return {f"{name} %": 100 * it.fit(X, y).score(new, right) for name, it in models.items()}


def xcsq(seed: int) -> Figures:
    X, y = (X := truth_table(11)), multiplexer(X)
    agent = taught(new_agent("XCS", X, y, seed, preset="classic"), X, y, 30_000, seed)
    short = gymlcs.compact(agent, X, method="xcsq")
    sizes = {"rules before": len(agent.rules()), "after": len(short.rules())}
    return sizes | {"% before": accuracy(agent, X, y), "% after": accuracy(short, X, y)}


def ablation(seed: int) -> Figures:
    """The accuracy on fresh rows with the default, and with one of our additions taken out."""
    random, figures = np.random.default_rng(seed), {}
    reals = random.random((12_000, 11))
    tasks = {
        "LED": led(12_000, random),
        "real 11-multiplexer": (reals, multiplexer(1 * (reals > 0.5))),
    }
    tasks["slant"] = reals[:, :2], 1 * (reals[:, :2].sum(axis=1) > 1)
    for name, task, change in [
        ("COGIN", "real 11-multiplexer", {"mutation_probability": 0}),
        ("REGAL", "real 11-multiplexer", {"mutation_probability": 0.01}),
        ("GIL", "real 11-multiplexer", {"selection_pressure": 1.5}),
        ("LS2", "LED", {"repair": False}),
        ("GALE", "LED", {"repair": False}),
        ("GALE", "LED", {"crossover_rate": 0.4, "split_probability": 0.5}),
        ("NLCS", "slant", {"negative_correlation": 0.5}),
        ("NLCS", "slant", {"accuracy_threshold": 0.999}),
    ]:
        (X, new), (y, right) = (np.split(part, [2000]) for part in tasks[task])
        for settings in {}, change:
            if (label := f"{name} on {task}, {settings or 'default'}") not in figures:
                agent = new_agent(name, X, y, seed, **settings)
                taught(agent, X, y, 20_000, seed) if name == "NLCS" else agent.fit_table(X, y)
                figures[label] = accuracy(agent, new, right)
    return figures


CHECKS = [cogin, regal, gil, nax, molcs, molecs, ls2, gale, gaminer]
CHECKS += [xcsf, xcsfnn, xcsfg, peer, xcsca, nlcs, epics, epixcs, lcse, xcsq, ablation]


def main() -> None:
    parser, by_name = (
        argparse.ArgumentParser(description=__doc__),
        {it.__name__: it for it in CHECKS},
    )
    parser.add_argument("checks", nargs="*", default=by_name)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    given = parser.parse_args()
    for name in given.checks:
        start = time.process_time()
        runs = [by_name[name](given.first_seed + n) for n in range(given.seeds)]
        print(f"{name}, in {time.process_time() - start:.0f} CPU seconds")
        for figure in runs[0]:
            print(f"  {figure}: {', '.join(f'{run[figure]:.4g}' for run in runs)}", flush=True)


if __name__ == "__main__":
    main()
