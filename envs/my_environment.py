"""A starter environment: copy this file and change the task.

Importing it registers the id, so `gym.make("my_environment:Greenhouse-v0")` works from its folder,
and so does `gymlcs train xcs my_environment:Greenhouse-v0`.
"""

from typing import Any

import gymnasium as gym
import numpy as np

DRY, MOIST, SOAKED = range(3)
CLOUDY, SUNNY = range(2)
WAIT, WATER = range(2)


class Greenhouse(gym.Env):
    """Keep a plant's soil moist. Watering wets it by one level and a sunny day dries it by one."""

    def __init__(self) -> None:
        self.observation_space = gym.spaces.MultiDiscrete([3, 2])
        self.action_space = gym.spaces.Discrete(2)

        # Optional: the words in which an agent's rules are printed.
        self.observation_space.feature_names = ["soil", "sky"]
        self.observation_space.value_names = {
            "soil": ["dry", "moist", "soaked"],
            "sky": ["cloudy", "sunny"],
        }
        self.action_space.action_names = ["wait", "water"]

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        """Start with any soil and any sky."""
        super().reset(seed=seed)  # seeds self.np_random, the source of all chance here
        self.soil = int(self.np_random.integers(3))
        return self._new_day(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict]:
        """Pass a day, which pays 1 if the soil ends up moist."""
        self.soil = min(max(self.soil + int(action == WATER) - (self.sky == SUNNY), DRY), SOAKED)
        reward = float(self.soil == MOIST)
        terminated = False  # True only where the task itself ends; a time limit truncates
        return self._new_day(), reward, terminated, False, {}

    def _new_day(self) -> np.ndarray:
        self.sky = int(self.np_random.integers(2))
        return np.array([self.soil, self.sky])  # a new array each time, since callers keep it


gym.register("Greenhouse-v0", entry_point=Greenhouse, max_episode_steps=30)
