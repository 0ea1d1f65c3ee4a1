"""Stand-ins for Stable-Baselines3 2.9's DummyVecEnv and VecNormalize, for array observations."""

import numpy as np
from gymnasium.wrappers.utils import RunningMeanStd


class VecEnv:
    def __init__(self, *members):
        self.members, self.num_envs = members, len(members)
        self.observation_space = members[0].observation_space
        self.action_space = members[0].action_space
        self.reset_infos = [{} for _ in members]
        self.unwrapped, self._seed = self, None

    def seed(self, seed):
        self._seed = seed

    def reset(self):
        seed, self._seed = self._seed, None
        return np.array([self._restart(i, seed and seed + i) for i in range(self.num_envs)])

    def step(self, actions):
        self.step_async(actions)
        return self.step_wait()

    def step_async(self, actions):
        self._actions = actions

    def step_wait(self):
        *arrays, infos = zip(*map(self._move, range(self.num_envs)), strict=True)
        return *map(np.array, arrays), list(infos)

    def has_attr(self, name):
        return self.members[0].has_wrapper_attr(name)

    def env_method(self, name):
        return [member.get_wrapper_attr(name)() for member in self.members]

    def close(self):
        pass

    def _move(self, i):
        observation, reward, terminated, truncated, info = self.members[i].step(self._actions[i])
        info = info | {"TimeLimit.truncated": truncated and not terminated}
        if terminated or truncated:
            info["terminal_observation"], observation = observation, self._restart(i, None)
        return observation, reward, terminated or truncated, info

    def _restart(self, i, seed):
        observation, self.reset_infos[i] = self.members[i].reset(seed=seed)
        return observation


class VecEnvWrapper:
    def __init__(self, venv):
        self.venv, self.num_envs, self.unwrapped = venv, venv.num_envs, venv.unwrapped
        self.observation_space, self.action_space = venv.observation_space, venv.action_space

    def __getattr__(self, name):
        return getattr(vars(self)["venv"], name)

    def reset(self):
        return self.venv.reset()

    def step(self, actions):
        self.step_async(actions)
        return self.step_wait()

    def step_wait(self):
        return self.venv.step_wait()


class VecNormalize(VecEnvWrapper):
    def __init__(self, venv, clip_obs=10.0):
        super().__init__(venv)
        self.obs_rms = RunningMeanStd(shape=self.observation_space.shape)
        self.ret_rms, self.clip_obs = RunningMeanStd(), clip_obs
        self.training = self.norm_obs = True

    def normalize_obs(self, observation):
        scaled = (observation - self.obs_rms.mean) / np.sqrt(self.obs_rms.var + 1e-8)
        return scaled.clip(-self.clip_obs, self.clip_obs).astype(np.float32)

    def reset(self):
        return self._watched(self.venv.reset())

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        if self.training:
            self.ret_rms.update(rewards)
        observations = self._watched(observations)
        for info in infos:
            if "terminal_observation" in info:
                info["terminal_observation"] = self.normalize_obs(info["terminal_observation"])
        return observations, rewards / np.sqrt(self.ret_rms.var + 1e-8), dones, infos

    def _watched(self, observations):
        if self.training:
            self.obs_rms.update(observations)
        return self.normalize_obs(observations)
