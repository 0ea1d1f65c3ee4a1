"""How the time to make and to read a list grows: python benchmarks/list_growth.py"""

import time

import gymnasium as gym
import numpy as np
from loop import print_table

import gymlcs
from gymlcs.agents import RuleList


class Needles(gym.Env):
    """Ten steps, each of which pays for telling whether two of many floats are both high."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, floats):
        self.observation_space = gym.spaces.Box(0, 1, (floats,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.draw(), {}

    def draw(self):
        self.x = self.np_random.random(self.observation_space.shape, np.float32)
        return self.x

    def step(self, action):
        reward, self.time = float(action == answer(self.x)), self.time + 1
        return self.draw(), reward, self.time == 10, False, {}


def answer(x):
    return int(x[0] > 0.3 and x[1] > 0.4)


def seconds(work, *arguments, **how):
    began = time.process_time()
    work(*arguments, **how)
    return time.process_time() - began


def distilling(floats):
    return seconds(gymlcs.distill, answer, Needles(floats), steps=50_000, seed=0)


def reading(rules):
    """Each rule has two ends on three of ten floats."""
    random, env = np.random.default_rng(0), Needles(10)
    lines = []
    for number in range(rules):
        lows = zip(random.permutation(10)[:3], random.uniform(0, 0.9, 3), strict=True)
        tests = (f"{low:.4f} <= x[{place}] <= {low + 0.1:.4f}" for place, low in lows)
        lines.append(f"IF {' AND '.join(tests)} THEN action {number % 2}")
    text = "\n".join([*lines, "ELSE action 0"])
    return seconds(RuleList.from_text, text, env.observation_space, env.action_space)


def row(label, work, size):
    work(10)  # compiles
    small, large = work(size), work(10 * size)
    return label, f"{size:,}", f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"


if __name__ == "__main__":
    works = [("`distill`, by attributes", distilling, size) for size in (10,)]
    works += [("`from_text`, by rules", reading, size) for size in (200,)]
    header = ["Work", "Size", "CPU s", "At ten times the size", "Ratio"]
    print_table(header, (row(*work) for work in works))
