"""Small tasks, each made to tempt a judge into one false verdict."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from gymlcs.training.judge import Judge
from gymlcs.training.masks import RandomPolicy
from gymlcs.training.simulator import Simulator


def judge_in(env, steps=10**6, **how):
    return Judge(Simulator(env, steps, 0, **how), RandomPolicy(env.action_space))


class Counted(gym.Wrapper):
    """From step `at` on, it calls `mishap` so many `times`. What that returns is the reward."""

    def __init__(self, env, mishap=None, at=-1, times=1):
        super().__init__(env)
        self.steps, self.mishap, self.at, self.times = 0, mishap, at, times

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        self.steps += 1
        if 0 <= self.steps - self.at < self.times and self.mishap:
            reward = self.mishap() or reward
        return observation, reward, *rest


class Coin(gym.Env):
    """Ten steps, each of which pays 1 for saying whether x[0] is above a threshold."""

    length = 10

    def __init__(self, threshold=0.5):
        self.observation_space, self.action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(2)
        self.threshold = threshold

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.draw(), {}

    def draw(self):
        self.x = self.np_random.random(2, np.float32)
        return self.x

    def pay(self, action):
        return float(action == (self.x[0] > self.threshold))

    def step(self, action):
        reward, self.time = self.pay(action), self.time + 1
        return self.draw(), reward, self.time == self.length, False, {}


class Gamble(Coin):
    """Action 1 nearly always pays 1, and is worth -4. Action 0 pays nothing."""

    length = 1

    def pay(self, action):
        return (-1000.0 if self.np_random.random() < 0.005 else 1.0) if action else 0.0


class Trip(Coin):
    """Each of 50 steps costs 1. Action 1 trips the plant, which costs 10 and ends the episode."""

    def step(self, action):
        self.time += 1
        return self.draw(), -10.0 if action else -1.0, bool(action), self.time == 50, {}


class Year(Coin):
    """It states no time limit. Action 1 pays only in the last tenth of an episode."""

    def __init__(self, length):
        super().__init__(threshold=0.9)
        self.length = length

    def draw(self):
        self.x = np.float32([self.time / self.length, 0])
        return self.x
