"""What the control recipes import: disguised environments, and XCS with one mechanism off."""

import gymnasium as gym
import numpy as np

from gymlcs.agents import XCS


class Disguised(gym.Env):
    """The observation reversed, and each value with a unit, sign and offset of its own."""

    def __init__(self, original, reward_scale=1.0):
        self.original, self.reward_scale = gym.make(original), reward_scale
        space, self.action_space = self.original.observation_space, self.original.action_space
        self.factors = np.resize([1000.0, -0.001, 30.0], space.shape)
        self.offsets = np.resize([-7000.0, 5.0], space.shape)
        ends = self.disguise(space.low), self.disguise(space.high)
        self.observation_space = gym.spaces.Box(np.minimum(*ends), np.maximum(*ends), dtype=float)

    def disguise(self, observation):
        return observation[::-1] * self.factors + self.offsets

    def reset(self, *, seed=None, options=None):
        observation, info = self.original.reset(seed=seed, options=options)
        return self.disguise(observation), info

    def step(self, action):
        observation, reward, *rest = self.original.step(action)
        return self.disguise(observation), reward * self.reward_scale, *rest


gym.register("Disguised-v0", Disguised)


def _without(**fields):
    class Ablated(XCS):
        def __init__(self, *spaces, **settings):
            super().__init__(*spaces, **settings)
            for name, value in fields.items():
                setattr(self._learner, name, value)

    return Ablated


NoOldSteps = _without(replays_per_step=0)
NoTraces = _without(trace_decay=0.0)
NoWiderGaps = _without(gap_widening=0.0)
NoHolding = _without(holding=False)
NoNarrowing = _without(crowd=np.inf)
NoSlowing = _without(last_pace=1.0)
