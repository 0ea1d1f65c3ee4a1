"""What an observation's form costs Q-learning, whose own step is the cheapest.

python benchmarks/forms.py
"""

from statistics import median

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from loop import microseconds_per_step, print_table

from gymlcs.agents import QLearning

STEPS, ROUNDS = 20_000, 7
CELLS, REALS = spaces.MultiDiscrete([3] * 8), spaces.Box(0.0, 1.0, (8,), np.float32)


def named(row):
    return {"left": row[:4], "right": row[4:7], "last": row[7]}


def named_lists(row):
    return {name: part.tolist() for name, part in named(row).items()}


PARTS = spaces.Dict(
    left=spaces.MultiDiscrete([3] * 4), right=spaces.MultiDiscrete([3] * 3), last=spaces.Discrete(3)
)
FORMS = [
    ("int8, for a `MultiDiscrete`", CELLS, CELLS, np.int8),
    ("float32, for a `MultiDiscrete`", CELLS, CELLS, np.float32),
    ("A list, for a `MultiDiscrete`", CELLS, CELLS, np.ndarray.tolist),
    ("A tuple of NumPy's integers", CELLS, CELLS, tuple),
    ("A strided view", CELLS, CELLS, lambda row: row.repeat(2)[::2]),
    ("A `Dict` of three parts", CELLS, PARTS, named),
    ("A `Dict` of lists", CELLS, PARTS, named_lists),
    ("float64, for a float32 `Box`", REALS, REALS, np.float64),
    ("A list, for a float32 `Box`", REALS, REALS, np.ndarray.tolist),
]
"""A label, the plain space, the space that is declared, and what makes the form of a plain row."""


class Slides(gym.Env):
    """Shows 64 observations that are ready made, so that only the agent pays for their form."""

    action_space = spaces.Discrete(4)

    def __init__(self, plain, declared, form):
        self.observation_space = declared
        plain.seed(0)
        self.slides = [form(plain.sample()) for _ in range(64)]

    def reset(self, *, seed=None, options=None):
        self.shown = 0
        return self.slides[0], {}

    def step(self, action):
        reward, self.shown = float(action == self.shown % 4), (self.shown + 1) % 64
        return self.slides[self.shown], reward, False, False, {}


def run(env):
    agent = QLearning(env.observation_space, env.action_space, seed=0)
    microseconds_per_step(agent, env, 2)  # compiles
    cost = microseconds_per_step(agent, env, STEPS)
    return cost, [agent.predict(slide)[0] for slide in env.slides]


def row(label, plain, declared, form):
    envs = Slides(plain, plain, np.copy), Slides(plain, declared, form)
    rounds = [[run(env) for env in envs] for _ in range(ROUNDS)]
    own, other = (median(pair[side][0] for pair in rounds) for side in (0, 1))
    same = "yes" if rounds[0][0][1] == rounds[0][1][1] else "no"
    return label, f"{own:.1f}", f"{other:.1f}", f"{other / own:.2f}", same


if __name__ == "__main__":
    header = ["Form", "The space's own array, µs", "This form, µs", "Ratio", "Same policy"]
    print_table(header, (row(*form) for form in FORMS))
