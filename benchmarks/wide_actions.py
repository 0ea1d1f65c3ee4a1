"""What a step costs default XCS as the actions multiply: python benchmarks/wide_actions.py"""

import argparse
import itertools

import gymnasium as gym
import numpy as np
from loop import microseconds_per_step, print_table

import gymlcs
from gymlcs.agents import XCS

ACTIONS, SEED = (50, 500, 4096), 201
TASKS = {
    "20 bits": (gym.spaces.MultiBinary(20), 1),
    "20 bits, 10 steps": (gym.spaces.MultiBinary(20), 10),
    "6 bits, 10 steps": (gym.spaces.MultiBinary(6), 10),
    "4 reals": (gym.spaces.Box(0.0, 1.0, (4,)), 1),
    "4 reals, 10 steps": (gym.spaces.Box(0.0, 1.0, (4,)), 10),
}


class Dial(gym.Env):
    """The actions are the marks of a dial, and the first two random inputs say where to set it.

    A step pays 1 there, and less with the distance. A random action gets 0.67 on average.
    """

    def __init__(self, observations, length, actions):
        self.observation_space, self.length = observations, length
        self.action_space = gym.spaces.Discrete(actions)

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            space = self.observation_space
            rows = np.random.default_rng(seed).random((50_000, *space.shape))
            rows = rows if isinstance(space, gym.spaces.Box) else rows.round()
            self.inputs = itertools.cycle(rows.astype(space.dtype))
        self.input, self.steps = next(self.inputs), 0
        return self.input, {}

    def step(self, action):
        first, second = self.input[:2].tolist()
        target = (2 * (first > 0.5) + (second > 0.5) + 0.5) / 4
        reward = 1 - abs((action + 0.5) / self.action_space.n - target)
        self.input, self.steps = next(self.inputs), self.steps + 1
        return self.input, reward, self.steps == self.length, False, {}


def run(task, actions, steps, cover_all=False):
    env = Dial(*TASKS[task], actions)
    agent = XCS(env.observation_space, env.action_space, seed=SEED)
    if cover_all:
        agent._learner.covers_late = False
    cost = microseconds_per_step(agent, env, steps, SEED)
    learned = gymlcs.evaluate(agent, env, episodes=500 // env.length, seed=0)
    return agent.method, f"{cost:,.0f}", f"{learned.mean_return / env.length:.2f}"


def row(task, actions, options):
    run(task, actions, steps=2)  # to compile
    return task, f"{actions:,}", *run(task, actions, options.steps, options.cover_all)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--actions", type=int, nargs="+", default=ACTIONS)
    parser.add_argument("--cover-all", action="store_true", help="as with few actions")
    options = parser.parse_args()
    rows = (row(task, actions, options) for task in TASKS for actions in options.actions)
    print_table(["Observations", "Actions", "Method", "µs a step", "Reward a step"], rows)
