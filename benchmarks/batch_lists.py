"""GABIL, GAssist and BioHEL on tables: python benchmarks/batch_lists.py accuracy|ablation|large

Every figure is five-fold cross-validation, but for `large`, which holds 20,000 more rows out.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import gymlcs
from gymlcs.agents import GABIL, BioHEL, GAssist

SEED, STEPS = 201, 20_000
Learner = Callable[[Any, Any, Any, Any, int], tuple[Any, int]]
"""From X, y, the training rows, the test rows and a seed, to the answers and the rules."""


def mixed() -> tuple[Any, Any]:
    """Text, whole numbers and skewed reals. A tenth of the labels are flipped, and 3% of the
    values are missing.
    """
    random, rows = np.random.default_rng(SEED), 1500
    X = pd.DataFrame({f"dose {n}": random.lognormal(size=rows) for n in range(6)})
    X["age"] = random.integers(18, 90, rows)
    for name in "ward", "diet", "region":
        X[name] = random.choice(list("abcde"), rows)
    y = (X["age"] > 60) & X["ward"].isin(["a", "d"]) | (X["dose 0"] > 3)
    y |= (X["dose 1"] < 0.5) & (X["diet"] != "c")
    return X.mask(random.random(X.shape) < 0.03), (y ^ (random.random(rows) < 0.1)).to_numpy(int)


def multiplexer() -> tuple[Any, Any]:
    bits = np.random.default_rng(SEED).integers(2, size=(1200, 11))
    return bits.astype(bool), bits[np.arange(len(bits)), 3 + bits[:, :3] @ [4, 2, 1]]


TABLES = {
    "Iris": datasets.load_iris(return_X_y=True),
    "Breast cancer": datasets.load_breast_cancer(return_X_y=True),
    "Wine": datasets.load_wine(return_X_y=True),
    "Digits": datasets.load_digits(return_X_y=True),
    "Mixed": mixed(),
    "Multiplexer": multiplexer(),
}


def ours(kind: Any, steps: int = 0, **settings: Any) -> Learner:
    """It fits the table whole, or with `steps` is trained on it as an environment."""

    def learn(X: Any, y: Any, train: Any, test: Any, seed: int) -> tuple[Any, int]:
        env: Any = gym.make("gymlcs/Dataset-v0", X=X, y=y, rows=train)
        agent = kind(env.observation_space, env.action_space, seed=seed, **settings)
        batch = env.unwrapped.encode(X)
        if steps:
            gymlcs.train(agent, env, steps=steps, seed=seed, progress=False)
        else:
            agent.fit_table(agent._observations.numbers(batch, (len(y),))[train], y[train])
        return agent.predict(batch)[0][test], len(agent.rules())

    return learn


def tree(tuned: bool, leaves: int | None = None) -> Learner:
    def learn(X: Any, y: Any, train: Any, test: Any, seed: int) -> tuple[Any, int]:
        X = pd.get_dummies(pd.DataFrame(X)).to_numpy(float)
        model = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=seed)
        if tuned:
            grid = {"max_leaf_nodes": [3, 5, 8, 16, 32, 64, None], "criterion": ["gini", "entropy"]}
            model = GridSearchCV(model, grid, cv=3).fit(X[train], y[train]).best_estimator_
        return model.fit(X[train], y[train]).predict(X[test]), model.get_n_leaves()

    return learn


def cell(learn: Learner, table: str, repeats: int) -> str:
    """Accuracy in %; the mean and the greatest number of rules; CPU seconds for one fit."""
    X, y = TABLES[table]
    right, sizes, seconds = [], [], []
    for seed in range(SEED, SEED + repeats):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
            start = time.process_time()
            answers, size = learn(X, y, train, test, seed)
            seconds.append(time.process_time() - start)
            right += list(answers == y[test])
            sizes.append(size)
    rules = f"{np.mean(sizes):.1f}, {max(sizes)}"
    return f"{100 * np.mean(right):.1f} ({rules}; {np.median(seconds):.1f} s)"


def show(learners: dict[str, Learner], tables: list[str], repeats: int) -> None:
    print(f"\n| Learner | {' | '.join(tables)} |\n|{'---|' * (len(tables) + 1)}")
    for name, learn in learners.items():
        print(f"| {name} | {' | '.join(cell(learn, it, repeats) for it in tables)} |", flush=True)


def accuracy() -> None:
    kinds = GABIL, GAssist, BioHEL
    learners = {"Tree": tree(False), "Tree, tuned": tree(True)}
    learners |= {kind.__name__: ours(kind) for kind in kinds}
    classic = {f"{kind.__name__}, `classic`": ours(kind, preset="classic") for kind in kinds}
    trained = {f"{kind.__name__}, by `train`": ours(kind, STEPS) for kind in kinds}
    show(learners | classic | trained, list(TABLES)[:2], repeats=3)
    show(learners, list(TABLES)[2:], repeats=1)


def ablation() -> None:
    as_published = {"split_probability": 0.05, "merge_probability": 0.05}
    changes: dict[Any, dict[str, dict[str, Any]]] = {
        GABIL: {
            "no seeding": {"seeding": False},
            "no new rules": {"new_rule_probability": 0},
            "no cost for tests": {"test_cost": 0},
        },
        GAssist: {"published interval rates": as_published | {"redraw_probability": 0.03}},
        BioHEL: {
            "breakpoint 0.1": {"coverage_breakpoint": 0.1},
            "no majority default": {"majority_default": False},
        },
    }
    shared = {
        "defaults": {},
        "no pruning": {"pruning": False},
        "equal widths": {"spacing": "width"},
    }
    learners = {
        f"{kind.__name__}, {name}": ours(kind, **settings)
        for kind, own in changes.items()
        for name, settings in (shared | own).items()
    }
    show(learners, ["Breast cancer", "Mixed", "Multiplexer"], repeats=1)
    wide = "GAssist, defaults", "GAssist, published interval rates"
    show({name: learners[name] for name in wide}, ["Digits"], repeats=1)


def large() -> None:
    X, y = datasets.make_classification(
        120_000, 20, n_informative=8, flip_y=0.05, random_state=SEED
    )
    train, test = np.arange(100_000), np.arange(100_000, 120_000)
    learners = {kind.__name__: ours(kind) for kind in (BioHEL, GAssist, GABIL)}
    learners |= {f"Tree, {n} leaves at most": tree(False, n) for n in (80, 500)}
    learners["Tree, unlimited"] = tree(False)
    print("| Learner | Accuracy, % | Rules or leaves | CPU seconds |\n|---|---|---|---|")
    for name, learn in learners.items():
        learn(X[:300], y[:300], train[:200], train[200:300], SEED)  # compiles
        start = time.process_time()
        answers, size = learn(X, y, train, test, SEED)
        right, seconds = 100 * np.mean(answers == y[test]), time.process_time() - start
        print(f"| {name} | {right:.1f} | {size:,} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    {"accuracy": accuracy, "ablation": ablation, "large": large}[sys.argv[1]]()
