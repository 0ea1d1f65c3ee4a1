"""Stable-Baselines3's `VecEnv` in Gymnasium's terms. It is known by its methods, not imported."""

from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate

from gymlcs.training.masks import METHOD, RandomPolicy


def is_vec_env(env: object) -> bool:
    methods = "step_async", "step_wait", "env_method"
    return not isinstance(env, type) and all(hasattr(env, name) for name in methods)


class FromVecEnv(VectorEnv):
    """A `VecEnv` resets a member in the step that ends its episode, and has a list of infos."""

    autoreset_mode = AutoresetMode.SAME_STEP

    def __init__(self, venv: Any) -> None:
        self.venv, self.num_envs = venv, venv.num_envs
        self.single_observation_space = venv.observation_space
        self.single_action_space = venv.action_space
        self.observation_space = batch_space(venv.observation_space, venv.num_envs)
        self.action_space = batch_space(venv.action_space, venv.num_envs)
        if hasattr(venv, "has_attr") and venv.has_attr(METHOD):
            self.action_masks = lambda: venv.env_method(METHOD)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, Any]:
        if seed is not None:
            self.venv.seed(seed)
        if options:
            self.venv.set_options(options)
        return self.venv.reset(), list(self._reset_infos())

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        observations, rewards, dones, infos = self.venv.step(actions)
        dones, infos = np.asarray(dones, bool), list(infos)
        truncated = np.zeros(self.num_envs, bool)
        for member in np.flatnonzero(dones):
            info = infos[member]
            if (last := info.get("terminal_observation")) is None:
                last = member_of(self, observations, member)  # nothing is learned from it
            else:
                truncated[member] = info.get("TimeLimit.truncated", False)
            infos[member] = {**self._reset_infos()[member], "final_obs": last, "final_info": info}
        return observations, rewards, dones & ~truncated, truncated, infos

    def close_extras(self, **_: Any) -> None:
        self.venv.close()

    def _reset_infos(self) -> Any:
        # A wrapper has this attribute too, but never fills it.
        return getattr(self.venv.unwrapped, "reset_infos", [{}] * self.num_envs)


class FirstMember(Env):
    """The first member of a normalised `VecEnv`. The others must move too, and do so at random."""

    def __init__(self, envs: VectorEnv) -> None:
        self.envs = envs
        self.observation_space = envs.single_observation_space
        self.action_space = envs.single_action_space
        self.others: Any = RandomPolicy(self.action_space)
        if hasattr(envs.unwrapped, METHOD):  # MaskablePPO learns only where it finds this method
            self.action_masks = lambda: envs.unwrapped.action_masks()[0]  # type: ignore[attr-defined]

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, Any]:
        self._seen, self._infos = self.envs.reset(seed=seed, options=options)
        return member_of(self.envs, self._seen, 0), _info_of(self._infos, 0)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Any]:
        actions = [action]
        for member in range(1, self.envs.num_envs):
            seen, info = member_of(self.envs, self._seen, member), _info_of(self._infos, member)
            actions.append(self.others.predict(seen, None, info=info)[0])
        observations, rewards, terminated, truncated, self._infos = self.envs.step(
            np.array(actions)
        )
        self._seen = observations
        observation, info = member_of(self.envs, observations, 0), _info_of(self._infos, 0)
        if terminated[0] or truncated[0]:
            observation, info = info["final_obs"], info["final_info"]
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def close(self) -> None:
        self.envs.close()


def member_of(envs: VectorEnv, observations: Any, member: Any) -> Any:
    return list(iterate(envs.observation_space, observations))[member]


def _info_of(infos: dict[str, Any], member: int) -> dict[str, Any]:
    return {
        key: _info_of(values, member) if key == "final_info" else values[member]
        for key, values in infos.items()
        if f"_{key}" in infos and infos[f"_{key}"][member]
    }
