"""`gymlcs.solve` with no settings: python benchmarks/solve.py [--seeds S ...] [--envs ID ...]

The list is read back from its printed text, and scored on other episodes of the unmodified task.
"""

import argparse
import sys
import time
from pathlib import Path

import gymnasium as gym

import gymlcs
from gymlcs.agents import RuleList

EPISODES = {
    "CartPole-v1": 100,
    "FrozenLake-v1": 2_000,
    "gymlcs/Multiplexer11-v0": 10_000,
    "inventory:Inventory-v0": 500,
    "minigrid:MiniGrid-DoorKey-8x8-v0": 500,
    "Blackjack-v1": 200_000,
    "Taxi-v4": 1_000,
    "MountainCar-v0": 100,
    "Pendulum-v1": 100,
    "LunarLander-v3": 100,
}


def row(name, seed):
    env, began = gym.make(name), time.process_time()
    solution = gymlcs.solve(env, seed=seed)
    seconds = time.process_time() - began
    print(solution, file=sys.stderr)
    policy = RuleList.from_text(str(solution), env.observation_space, env.action_space)
    result = gymlcs.evaluate(policy, env, episodes=EPISODES.get(name, 100), seed=10_000 + seed)
    score = f"{result.successes.mean():.1%}" if "MiniGrid" in name else f"{result.mean_return:.4g}"
    learner, rules = type(solution.agent).__name__, len(policy.rules())
    tests = sum(len(clause.tests) for clause in policy.greedy_policy().clauses)
    cells = name, seed, score, rules, tests, learner, f"{solution.steps:,}", round(seconds)
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--envs", nargs="+", default=list(EPISODES))
    arguments = parser.parse_args()
    sys.path.append(str(Path(__file__).parents[1] / "envs"))
    for seed in arguments.seeds:
        for name in arguments.envs:
            print(row(name, seed), flush=True)
