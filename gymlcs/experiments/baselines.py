"""Lets any policy, and a Stable-Baselines3 algorithm, stand in an experiment as an agent."""

import copy
import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from gymnasium import Env, Space, Wrapper

from gymlcs.engine.agent import Agent, Info
from gymlcs.training.constrained import constrained_language
from gymlcs.training.factories import can_travel, own_copy
from gymlcs.training.known_tasks import layers_of
from gymlcs.training.normalise import plain_reward
from gymlcs.training.policies import as_policy, is_policy
from gymlcs.training.stable_baselines import FirstMember
from gymlcs.training.state import TrainingState

_REAL_REWARD = "gymlcs.reward"


def agent_factory(source: Any) -> Callable[..., Any]:
    """A function that needs one argument is a policy; a factory needs both spaces."""
    kind, settings = (source.func, source.keywords) if isinstance(source, partial) else (source, {})
    if isinstance(kind, type):
        trains_itself = hasattr(kind, "learn") and not hasattr(kind, "observe")
        if trains_itself and isinstance(source, partial) and source.args:
            settings = {"policy": source.args[0], **settings}
        return partial(Algorithm, algorithm=kind, **settings) if trains_itself else source
    if is_policy(source) or _takes_an_observation(source):
        name = getattr(source, "__qualname__", type(source).__name__)
        policy, statistics = _without_training(source)
        return partial(Fixed, policy=policy, name=name, statistics=statistics)
    return source


def _takes_an_observation(function: Callable[..., Any]) -> bool:
    try:
        signature = inspect.signature(function)
    except ValueError:  # a built-in, such as `itemgetter(0)`
        return True
    named = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    needed = [p for p in named if p.default is p.empty]
    if len(needed) == 1 and needed[0].kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD:
        return True
    return _takes(signature, None) and not _takes(signature, None, None, seed=0)


def _takes(signature: inspect.Signature, *arguments: Any, **keywords: Any) -> bool:
    try:
        signature.bind(*arguments, **keywords)
    except TypeError:
        return False
    return True


def _without_training(policy: Any) -> tuple[Any, list[Any]]:
    """Of a Stable-Baselines3 model, only what it saves, and the statistics of its inputs."""
    model: Any = policy.__self__ if isinstance(policy, MethodType) else policy
    if not hasattr(model, "_excluded_save_params"):
        return policy, []
    adapter = as_policy(model := copy.copy(model))
    statistics = [it.obs_rms for it in _scalers(model.env)] if model.env else []
    for name in {"env", "_vec_normalize_env", "replay_buffer", "rollout_buffer", "_logger"}:
        setattr(model, name, None)
    return adapter, statistics


def _separate(policy: Any, cells: dict[int, CellType] | None = None) -> Any:
    """A copy with a memory of its own, be that in an object, a closure or a default argument.

    `cells` has the copies of closures' variables so far, which several functions may share.
    """
    if isinstance(policy, MethodType):
        return MethodType(policy.__func__, _separate(policy.__self__))
    if not isinstance(policy, FunctionType):
        return _copy_of(policy)
    given = *(policy.__defaults__ or ()), *(policy.__kwdefaults__ or {}).values()
    if not (policy.__closure__ or vars(policy) or any(own_copy(it) is not it for it in given)):
        return policy
    cells = {} if cells is None else cells
    for cell in policy.__closure__ or ():
        if id(cell) not in cells:
            cells[id(cell)] = CellType()
            with suppress(ValueError):  # not yet assigned
                cells[id(cell)].cell_contents = _separate(cell.cell_contents, cells)
    closure = tuple(cells[id(cell)] for cell in policy.__closure__ or ())
    twin = FunctionType(policy.__code__, policy.__globals__, None, None, closure)
    twin.__defaults__, twin.__kwdefaults__ = own_copy((policy.__defaults__, policy.__kwdefaults__))
    vars(twin).update({name: _separate(it, cells) for name, it in vars(policy).items()})
    return twin


def _copy_of(thing: Any, by_parts: bool = True) -> Any:
    """Of an object that holds, say, a connection, all the rest is copied."""
    if can_travel(thing):  # half a copy of a pipe would close it
        return own_copy(thing)
    if by_parts and not isinstance(thing, type | ModuleType):
        with suppress(TypeError):  # it is itself the connection
            held = {name: _copy_of(it, by_parts=False) for name, it in vars(thing).items()}
            vars(thing := copy.copy(thing)).update(held)
    return thing


class Fixed(Agent):
    """A policy that learns nothing."""

    def __init__(
        self,
        observations: Space,
        actions: Space,
        *,
        seed: int,
        policy: Any,
        name: str,
        statistics: list[Any],
    ) -> None:
        spaces = (
            getattr(policy, "observation_space", observations),
            getattr(policy, "action_space", actions),
        )
        super().__init__(*spaces, seed=seed)
        self._source, self._statistics, self._memory = policy, statistics, None
        self._policy = as_policy(_separate(policy), actions=actions)
        self.language = constrained_language(policy)
        self.source = name

    def act(self, observation: Any, info: Info = None, **_: Any) -> Any:
        action, self._memory = self.predict(observation, self._memory, info=info)
        return action

    def observe(
        self, observation: Any, reward: Any, terminated: bool, truncated: bool, info: Info = None
    ) -> None:
        if terminated or truncated:
            self._memory = None

    def for_evaluation(self, env: Env) -> tuple[Any, Any]:
        """Another copy, since an evaluation comes in the middle of this one's episode."""
        return _separate(self._source), _scaled_by(self._statistics, env)

    def predict(self, observation: Any, state: Any = None, *_: Any, **options: Any) -> Any:
        return self._policy.predict(observation, state, info=options.get("info"))


class Algorithm:
    """Stable-Baselines3 steps the environment itself. `settings` go to the algorithm's class."""

    def __init__(
        self, observations: Space, actions: Space, *, seed: int, algorithm: Any, **settings: Any
    ) -> None:
        kind = "MultiInput" if hasattr(observations, "keys") else "Mlp"
        offered = (it for it in getattr(algorithm, "policy_aliases", ()) if it.startswith(kind))
        self.config = {"policy": next(offered, f"{kind}Policy")} | settings
        self.source, self._algorithm, self._seed = algorithm.__name__, algorithm, seed

    def prepare(self, env: Env, steps: int | None) -> None:
        """The model gets the environment as the user made it: all of a `VecEnv`, and scaled."""
        if steps is None:
            raise ValueError(f"{self.source} needs a budget in steps, not in episodes")
        self._budget = _Budget(TrainingState(self, env), steps)  # type: ignore[arg-type]
        self._env = self._budget.metered(_as_made(env))
        self._model = self._algorithm(env=self._env, seed=self._seed, **self.config)
        if getattr(self._model, "rollout_buffer", None) is not None:
            self._model.collect_rollouts = partial(self._collect, self._model.collect_rollouts)

    def train(self, record: Callable[[TrainingState, float], None]) -> None:
        """`record` gets the state before each step, and the count that the step will bring."""
        self._budget.record = record
        with suppress(_Spent):
            self._model.learn(self._budget.steps)
        record(self._budget.state, math.inf)

    def _collect(
        self, collect: Any, env: Any, callback: Any, buffer: Any, n_rollout_steps: int, *more: Any
    ) -> Any:
        """Shorten the last rollout to what is left of the budget, so that it is learned from."""
        left = (self._budget.steps - self._budget.state.steps) // env.num_envs
        if left * env.num_envs % (getattr(self._model, "batch_size", None) or math.inf) == 1:
            left -= 1  # a minibatch of one has no deviation to normalise by
        if 0 < left < n_rollout_steps:
            n_rollout_steps = buffer.buffer_size = left
            if hasattr(buffer, "hidden_state_shape"):
                buffer.hidden_state_shape = left, *buffer.hidden_state_shape[1:]
        return collect(env, callback, buffer, n_rollout_steps, *more)

    def for_evaluation(self, env: Env) -> tuple[Any, Any]:
        return self._model, _scaled_by([it.obs_rms for it in _scalers(self._env)], env)

    def population_figures(self) -> dict[str, float]:
        return {}


def _as_made(env: Any) -> Any:
    """The `VecEnv` of which `env` is the first member, or else `env`."""
    is_member = isinstance(env.unwrapped, FirstMember)
    return env.unwrapped.envs.unwrapped.venv if is_member else env


def _scaled_by(statistics: list[Any], env: Env) -> Any:
    """`env`, with a model's statistics from training in place of its wrappers' new ones."""
    if not statistics:
        return env
    for scaler, trained in zip(_scalers(_as_made(env)), statistics, strict=False):
        vars(scaler).update(obs_rms=trained, training=False, _update_running_mean=False)
    return _as_made(env)


def _scalers(env: Any) -> list[Any]:
    """The wrappers that keep statistics of observations, down through a vector's first member."""
    held = vars(env)
    inner = env.env if isinstance(env, Wrapper) else held.get("venv")
    if not isinstance(env, Env) and "envs" in held:
        inner = held["envs"][0]
    return [] if inner is None else [env] * ("obs_rms" in held) + _scalers(inner)


class _Spent(Exception):
    """The next step would exceed the budget."""


class _Budget:
    """Counts steps at the environment. A callback would come too early, before the update that
    a step completes, and not every algorithm heeds one."""

    def __init__(self, state: TrainingState, steps: int) -> None:
        self.state, self.steps = state, steps
        self.record: Callable[[TrainingState, float], None]

    def metered(self, env: Any) -> Any:
        """The environment belongs to this run alone, so its own methods can be replaced."""
        is_vector = not isinstance(env, Env)
        members = env.num_envs if is_vector else 1
        self._returns, self._lengths = np.zeros(members), np.zeros(members, int)
        for member in getattr(env.unwrapped, "envs", ()) if is_vector else [env]:
            scalers: list[Any] = [it for it in layers_of(member) if "return_rms" in vars(it)]
            if scalers:
                scalers[-1].env = _TellingReward(scalers[-1].env)
        if not is_vector:
            return _Metered(env, self)
        env.step = partial(self._vector_step, env, env.step)
        return env

    def _vector_step(self, env: Any, step: Any, actions: Any) -> Any:
        self.before_step()
        observations, rewards, dones, infos = step(actions)
        real = env.get_original_reward() if hasattr(env, "get_original_reward") else rewards
        self.after_step(real, dones, infos)
        return observations, rewards, dones, infos

    def before_step(self) -> None:
        if (after := self.state.steps + len(self._returns)) > self.steps:
            raise _Spent
        self.record(self.state, after)

    def after_step(self, rewards: Any, dones: Any, infos: Any) -> None:
        self.state.steps += len(self._returns)
        for member, (reward, done, info) in enumerate(zip(rewards, dones, infos, strict=True)):
            self._returns[member] += plain_reward(info.get(_REAL_REWARD, reward))
            self._lengths[member] += 1
            if done:
                self.state.returns.append(self._returns[member])
                self.state.lengths.append(self._lengths[member])
                self._returns[member] = self._lengths[member] = 0


class _Metered(Wrapper):
    def __init__(self, env: Env, budget: _Budget) -> None:
        super().__init__(env)
        self._budget = budget

    def reset(self, **arguments: Any) -> Any:
        return self.env.reset(**arguments)

    def step(self, action: Any) -> Any:
        self._budget.before_step()
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._budget.after_step([reward], [terminated or truncated], [info])
        return observation, reward, terminated, truncated, info


class _TellingReward(Wrapper):
    """Goes beneath a wrapper that scales rewards."""

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, {**info, _REAL_REWARD: reward}
