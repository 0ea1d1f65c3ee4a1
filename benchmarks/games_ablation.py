"""PGCS on a game, or its lists, with one mechanism off. It needs what `games.py` does.

    python benchmarks/games_ablation.py all no-contact --games Breakout Asterix --seeds 1 2 3
    python benchmarks/games_ablation.py all no-blame --lists --teachers some/folder

A cell has the greedy return of each seed's population, or with `--lists` that of its list.
A kernel's constants are fixed at its first use, so each variant gets a process of its own.
"""

import argparse
import dataclasses
import importlib
import multiprocessing
import re
from pathlib import Path
from typing import Any

import gymlcs
from gymlcs.agents.policy_gradient import settings

OBJECTS = {
    "Breakout": {"me": "paddle", "single": ["ball", "trail"]},
    "Asterix": "player",
    "SpaceInvaders": "cannon",
    "Freeway": "chicken",
    "Pong": {"me": "player", "size": [4, 15], "field": [8, 157, 32, 194]},
}
FAMILIES = {
    "no-passing": r"my (row|column)$",
    "no-contact": r"reaches (me|the place)",
    "no-tracking": r"^(steps|velocity|my velocity)| at my ",
}
"""The names of the attributes that are not offered."""
CONSTANTS = {
    "no-floor": {"LEAST_SPREAD": 0.0},
    "no-cooling": {"COOLEST": 1.0},
    "no-haste": {"MOST_HASTE": 1},
}
SETTINGS: dict[str, Any] = {"no-novelty": {"novelty": 0}, "longer-trace": {"trace_decay": 0.9}}
OF_LISTS: dict[str, Any] = {
    "no-blame": ("blame", "blame_of", lambda rewards, *_: 0 * rewards),
    "no-polish": ("games", "GENERATION", 10**9),
    "no-race": ("games.GameDistiller", "race", lambda _: None),
    "no-notches": ("literals.Literals", "notches", lambda *_: []),
}
SCORED_STEPS = 40_000


def switch_off(variant: str) -> None:
    vars(settings).update(CONSTANTS.get(variant, {}))
    if pattern := FAMILIES.get(variant):
        language = importlib.import_module("gymlcs.model.language")
        whole = language.relations
        vars(language)["relations"] = lambda scene: [
            dataclasses.replace(it, cuts=()) if re.search(pattern, it.name) else it
            for it in whole(scene)
        ]
    if variant in OF_LISTS:
        place, name, value = OF_LISTS[variant]
        module, _, inner = place.partition(".")
        owner = importlib.import_module(f"gymlcs.solving.distillation.{module}")
        setattr(getattr(owner, inner) if inner else owner, name, value)


def earned(variant: str, game: str, seed: int, asked: argparse.Namespace) -> float:
    from games import SCORING_SEED, TASKS  # it imports PGCS, which must wait for the constants

    env, file = TASKS[game].make(), asked.teachers and asked.teachers / f"{game}{seed}.lcs"
    if file and file.exists():
        policy = gymlcs.load(file)
    else:
        own = {"objects": OBJECTS[game], "schedule_steps": asked.steps} | SETTINGS.get(variant, {})
        policy = gymlcs.agents.PGCS(env.observation_space, env.action_space, seed=seed, **own)
        gymlcs.train(policy, env, steps=asked.steps, seed=seed, progress=False)
        if file:
            policy.save(file)
    if asked.lists:
        most = asked.rules or TASKS[game].max_rules
        policy = gymlcs.distill(policy, env, max_rules=most, steps=asked.lists, seed=seed)
    length = gymlcs.evaluate(policy, env, episodes=5, seed=0).mean_length
    episodes = max(int(SCORED_STEPS / length), 10)
    return gymlcs.evaluate(policy, env, episodes=episodes, seed=SCORING_SEED).mean_return


def report(variant: str, asked: argparse.Namespace) -> None:
    switch_off(variant)
    cells = [
        ", ".join(f"{earned(variant, game, seed, asked):.0f}" for seed in asked.seeds)
        for game in asked.games
    ]
    print("|", " | ".join([variant, *cells]), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "variants", nargs="+", choices=["all", *FAMILIES, *CONSTANTS, *SETTINGS, *OF_LISTS]
    )
    parser.add_argument("--games", nargs="+", choices=OBJECTS, default=["Breakout", "Asterix"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--steps", type=int, default=150_000)
    parser.add_argument("--lists", type=int, nargs="?", const=900_000, metavar="STEPS")
    parser.add_argument("--rules", type=int, help="the most, in place of the game's own limit")
    parser.add_argument("--teachers", type=Path, help="a folder that keeps them between variants")
    asked = parser.parse_args()
    for name in asked.variants:
        process = multiprocessing.get_context("spawn").Process(target=report, args=(name, asked))
        process.start()
        process.join()
