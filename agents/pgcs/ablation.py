"""PGCS with one mechanism off: thousands of steps until 20 or more episodes in a row do well.

    python agents/pgcs/ablation.py none no-novelty --seeds 1 2 3

With `--final` it gives the mean return and the rules at the end of training instead, and with
`--lists` the score of the distilled list.
A kernel's constants are fixed at its first use, so each variant gets a process of its own.
"""

import argparse
import math
import multiprocessing
import sys

import gymnasium as gym
import numpy as np

import gymlcs
from gymlcs.agents.policy_gradient import settings as constants
from gymlcs.wrappers import FastMiniGrid

TASKS = [f"minigrid:MiniGrid-{name}-v0" for name in ("DoorKey-8x8", "LavaCrossingS9N1")]
TASKS += ["minigrid:MiniGrid-KeyCorridorS3R2-v0", "Acrobot-v1"]
FINAL_TASKS = [TASKS[0], "CartPole-v1", "FrozenLake-v1"]
VARIANTS = {
    "none": {},
    "no-novelty": {"novelty": 0},
    "no-imitation": {"imitation": 0},
    "single-tests": {"max_tests": 1},
    "no-clip": {"CLIP": math.inf},
    "no-pull": {"PULL_TO_UNIFORM": 0.0},
    "no-floor": {"LEAST_SPREAD": 0.0},
    "shorter-trace": {"trace_decay": 0.75},
    "cooling": {"schedule_steps": 200_000},
}
"""Capitals are constants, and the rest are settings."""


class UntilGood:
    """Stops at 95% success in MiniGrid, and at a mean return of -120 on Acrobot."""

    every, judged, reached = 2048, 0, "never"

    def __call__(self, state):
        returns = np.array(state.returns[self.judged :])
        if len(returns) >= 20:
            self.judged = state.episodes
            if np.mean(returns > 0) >= 0.95 or -120 <= returns.mean() < 0:
                self.reached = str(state.steps // 1000)
        return self.reached != "never"


def trained(task, seed, steps, settings, *callbacks):
    env = FastMiniGrid(gym.make(task))
    agent = gymlcs.agents.PGCS(env.observation_space, env.action_space, seed=seed, **settings)
    return agent, gymlcs.train(agent, env, steps=steps, seed=seed, callbacks=callbacks)


def steps_until_good(task, seed, steps, settings):
    trained(task, seed, steps, settings, stop := UntilGood())
    return stop.reached


def at_the_end(task, seed, steps, settings):
    agent, history = trained(task, seed, steps, settings)
    late = np.cumsum(history.lengths) > 0.75 * steps
    return f"{np.mean(np.array(history.returns)[late]):.3g} ({len(agent.rules())})"


def list_score(task, seed, steps, settings):
    import lists  # It imports PGCS, which must wait for the variant's constants.

    agent, _ = trained(task, seed, steps, settings)
    policy = gymlcs.distill(agent, FastMiniGrid(gym.make(task)), seed=seed)
    return lists.score(policy.to_text(), task, seed)


def report(variant, asked):
    assert "gymlcs.agents.policy_gradient.credit" not in sys.modules, "Too late to set constants."
    settings = {name: value for name, value in VARIANTS[variant].items() if name.islower()}
    vars(constants).update({name: it for name, it in VARIANTS[variant].items() if name.isupper()})
    measure, tasks = (at_the_end, FINAL_TASKS) if asked.final else (steps_until_good, TASKS)
    if asked.lists:
        measure, tasks = list_score, ["FrozenLake-v1"]
    cells = [
        ", ".join(measure(task, seed, asked.steps, settings) for seed in asked.seeds)
        for task in asked.tasks or tasks
    ]
    print("|", " | ".join([variant, *cells]), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("variants", nargs="*", default=list(VARIANTS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--tasks", nargs="+", metavar="ID")
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--final", action="store_true")
    parser.add_argument("--lists", action="store_true")
    asked = parser.parse_args()
    for name in asked.variants:
        process = multiprocessing.get_context("spawn").Process(target=report, args=(name, asked))
        process.start()
        process.join()
