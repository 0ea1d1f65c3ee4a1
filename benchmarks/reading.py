"""What it costs to read default XCS's rules: python benchmarks/reading.py"""

import gc
import timeit

import gymnasium as gym
import numpy as np
from loop import print_table

from gymlcs.agents import XCS

SIZES = [(650, 10), (650, 100), (6500, 10), (6500, 100)]


def agent_with(rules, floats):
    """Every rule has both ends and a slope for every float. 100 of them match the centre."""
    space, random = gym.spaces.Box(0.0, 1.0, (floats,)), np.random.default_rng(0)
    names = [f"x{place}" for place in range(floats)]
    agent = XCS(space, gym.spaces.Discrete(2), seed=0, population_size=rules, feature_names=names)
    ends = random.uniform([0.01, 0.6], [0.4, 0.99], (rules, floats, 2))
    ends[100:, 0, 1] = 0.45
    conditions = (dict(zip(names, spans, strict=True)) for spans in ends.tolist())
    slopes = dict(zip(names, random.normal(size=floats).tolist(), strict=True))
    agent.set_rules(
        {"condition": it, "action": n % 2, "slopes": slopes} for n, it in enumerate(conditions)
    )
    return agent


def milliseconds(work, calls):
    seconds = min(timeit.repeat(work, gc.enable, number=calls, repeat=5))
    return f"{seconds / calls * 1e3:.3g}"


def row(rules, floats):
    agent, centre = agent_with(rules, floats), np.full(floats, 0.5, np.float32)
    explaining = milliseconds(lambda: agent.explain(centre), 5)
    return f"{rules:,}", floats, explaining, milliseconds(agent.rules, 1)


if __name__ == "__main__":
    header = ["Rules", "Floats", "`explain`, ms", "`rules()`"]
    print_table(header, (row(*size) for size in SIZES))
