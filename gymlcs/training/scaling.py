"""Wrappers that scale observations or rewards by running statistics, and how to see past them.

Rules must be in real units and returns the task's own. So while we step an environment, such
wrappers are bypassed, and the others work as ever. A foreign policy was made for scaled inputs,
which are worked out beside the real ones, on copies of the statistics.
"""

import copy
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Env, ObservationWrapper, RewardWrapper, Wrapper, spaces
from gymnasium.vector import (
    SyncVectorEnv,
    VectorEnv,
    VectorObservationWrapper,
    VectorRewardWrapper,
    VectorWrapper,
)
from gymnasium.wrappers import DelayObservation, FrameStackObservation

SCALED = "gymlcs.scaled"
"""The key of `info` under which a `Scaled` travels."""
_FEWEST_OBSERVATIONS = 100
"""Statistics that rest on fewer, and are still being gathered, are not yet anybody's units."""
_CALLS = "reset", "step", "step_wait"

Stage = Callable[[Any, bool], Any]
"""What one wrapper makes of one observation, given whether that starts an episode."""


class Scaled(NamedTuple):
    observation: Any
    """As the wrappers would have given it; None if that cannot be worked out."""
    moments: Any
    """The mean and the deviation of each real value, in two rows; None if they are not known."""


class Scaling:
    """The scaling wrappers of any kind of environment, and of the members of a vector."""

    def __init__(self, env: Any) -> None:
        chains = _chains(env)
        layers = _from_first_scaler(chains[0])
        self.scales_observations = bool(layers)
        self.moments = _moments(layers[0]) if layers else None
        self._stages, self._real = _stages(layers, learning=True), None
        keeps_shape = layers and not any(map(_reshapes, layers))
        self.observation_space = _space(_inner(layers[0]) if keeps_shape else env)
        """Of the real observations."""

        shortcuts: dict[int, tuple[Any, dict[str, Any]]] = {}
        for layer in (layer for chain in chains for layer in _bypassed(chain)):
            inner = _inner(layer)
            calls = {name: getattr(inner, name) for name in _CALLS if hasattr(type(layer), name)}
            calls |= shortcuts[id(inner)][1] if id(inner) in shortcuts else {}
            if layers and layer is layers[0]:
                calls = {name: _Noted(self, call, name, layer) for name, call in calls.items()}
            shortcuts.setdefault(id(layer), (layer, calls))
        self._shortcuts = list(shortcuts.values())
        self.is_needed = bool(shortcuts)

    def bypasses(self, layer: Any) -> bool:
        return any(layer is bypassed for bypassed, _ in self._shortcuts)

    def bypassing(self, call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Between two such calls the environment is just as its owner made it."""
        try:
            for layer, calls in self._shortcuts:
                vars(layer).update(calls)
            return call(*arguments, **keywords)
        finally:
            for layer, calls in self._shortcuts:
                for name in calls:
                    vars(layer).pop(name, None)

    def informed(self, info: Any, *, starts: bool) -> Any:
        """`info` with the scaled form of the first member's latest observation."""
        if not self.scales_observations:
            return info
        seen = self._stages and _through(self._stages, self._real, starts)
        return {**(info or {}), SCALED: Scaled(seen, self.moments)}


class _Noted:
    """A call that goes past the first scaler, and leaves what that would have been given."""

    def __init__(self, scaling: Scaling, call: Callable[..., Any], name: str, scaler: Any) -> None:
        self._scaling, self._call = scaling, call
        self._is_vec_env, self._name = "venv" in vars(scaler), name

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        result = self._call(*arguments, **keywords)
        seen = result if self._is_vec_env and self._name == "reset" else result[0]
        self._scaling._real = _each(lambda batch: batch[0], seen) if self._is_vec_env else seen
        return result


class RealUnits(Wrapper):
    """One environment in real units. Its `info` has what a foreign policy should see."""

    def __init__(self, env: Env, scaling: Scaling) -> None:
        super().__init__(env)
        self.scaling, self.observation_space = scaling, scaling.observation_space

    def reset(self, **arguments: Any) -> tuple[Any, Any]:
        observation, info = self.scaling.bypassing(lambda: self.env.reset(**arguments))
        return observation, self.scaling.informed(info, starts=True)

    def step(self, action: Any) -> Any:
        *outcome, info = self.scaling.bypassing(lambda: self.env.step(action))
        return *outcome, self.scaling.informed(info, starts=False)


class RealUnitsVector(VectorWrapper):
    """A vector environment in real units."""

    def __init__(self, env: VectorEnv, scaling: Scaling) -> None:
        super().__init__(env)
        self.scaling, self.single_observation_space = scaling, scaling.observation_space

    def reset(self, **arguments: Any) -> tuple[Any, Any]:
        return self.scaling.bypassing(lambda: self.env.reset(**arguments))

    def step(self, actions: Any) -> Any:
        return self.scaling.bypassing(lambda: self.env.step(actions))


def scaling_in(world: Any) -> Scaling | None:
    """The scaling that a normalised environment bypasses, if observations are scaled."""
    while world is not None and not isinstance(world, RealUnits | RealUnitsVector):
        world = _inner(world)
    return world.scaling if world is not None and world.scaling.scales_observations else None


class OwnScaling:
    """How the inputs of a Stable-Baselines3 model are scaled in the environment that it holds."""

    def __init__(self, env: Any) -> None:
        chain = _chains(env, refusing=False)[0]
        layers = [it for it in _from_first_scaler(chain) if not _transposes(it)]
        self.is_real = not layers and scaling_in(chain[0]) is not None
        """Whether the model learns in a world that we have put into real units."""
        self.exists = bool(layers)
        self._stages = None if any(map(_reshapes, layers)) else _stages(layers, learning=False)
        self._statistics = _statistics(layers[0]) if layers else {}

    def is_usable(self) -> bool:
        """Whether it can be applied to what an environment shows."""
        return bool(self._stages) and all(it.count >= 1 for it in self._statistics.values())

    def __call__(self, observation: Any) -> Any:
        return _through(self._stages or [], observation, False)


def _inner(layer: Any) -> Any:
    if isinstance(layer, Wrapper | VectorWrapper):
        return layer.env
    return vars(layer).get("venv")


def _chains(env: Any, *, refusing: bool = True) -> list[list[Any]]:
    """For each member that can be reached, its layers from the innermost outwards."""
    layers = [env]
    while not isinstance(layers[0], RealUnits | RealUnitsVector):
        if (inner := _inner(layers[0])) is None:
            break
        layers.insert(0, inner)
    core = layers[0]
    is_vec_env = hasattr(core, "step_wait") and hasattr(core, "env_method")
    if isinstance(core, SyncVectorEnv) or (is_vec_env and hasattr(core, "envs")):
        return [_chains(member)[0] + layers for member in core.envs]
    if refusing and any(_remote_members_have(core, it) for it in ("obs_rms", "return_rms")):
        raise ValueError(
            f"the members of this {type(core).__name__} normalise observations or rewards in "
            "other processes, where the real values cannot be read: leave those wrappers out, or "
            "put one around the whole vector, or use SyncVectorEnv or DummyVecEnv"
        )
    return [layers]


def _remote_members_have(core: Any, name: str) -> bool:
    if isinstance(core, VectorEnv):
        return hasattr(core, "call") and any(core.call("has_wrapper_attr", name))
    return hasattr(core, "step_wait") and hasattr(core, "has_attr") and core.has_attr(name)


def _statistics(layer: Any) -> dict[Any, Any]:
    """A wrapper's running statistics of observations: by key of a Dict, or else under None."""
    own = vars(layer)
    if _inner(layer) is None or own.get("obs_rms") is None or not own.get("norm_obs", True):
        return {}
    return own["obs_rms"] if isinstance(own["obs_rms"], dict) else {None: own["obs_rms"]}


def _scales_rewards(layer: Any) -> bool:
    return _inner(layer) is not None and bool({"return_rms", "ret_rms"} & vars(layer).keys())


def _from_first_scaler(chain: list[Any]) -> list[Any]:
    return next((chain[place:] for place, layer in enumerate(chain) if _statistics(layer)), [])


def _bypassed(chain: list[Any]) -> Iterator[Any]:
    """What changes scaled values one by one, as a clip does, is a part of the scaling."""
    observations = rewards = False
    for layer in chain:
        scales = bool(_statistics(layer)), _scales_rewards(layer)
        observations, rewards = observations or scales[0], rewards or scales[1]
        maps = isinstance(layer, ObservationWrapper | VectorObservationWrapper)
        if (
            any(scales)
            or (rewards and isinstance(layer, RewardWrapper | VectorRewardWrapper))
            or (observations and maps and not _reshapes(layer) and not _delays(layer))
        ):
            yield layer


def _space(layer: Any) -> Any:
    return getattr(layer, "single_" * isinstance(layer, VectorEnv) + "observation_space")


def _shape(space: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _shape(part) for key, part in space.items()}
    return space.shape


def _reshapes(layer: Any) -> bool:
    inner = _inner(layer)
    return inner is not None and _shape(_space(layer)) != _shape(_space(inner))


def _delays(layer: Any) -> bool:
    return isinstance(layer, DelayObservation)


def _transposes(layer: Any) -> bool:
    return hasattr(type(layer), "transpose_observations")


def _is_young(layer: Any) -> bool:
    is_gathering = vars(layer).get("training", vars(layer).get("_update_running_mean", True))
    few = any(it.count < _FEWEST_OBSERVATIONS for it in _statistics(layer).values())
    return is_gathering and few


def _moments(scaler: Any) -> Any:
    """They are NaN for the values of a Dict that are left as they are."""
    if _is_young(scaler):
        return None
    statistics, space = _statistics(scaler), _space(_inner(scaler))
    if None in statistics:
        return np.array([np.ravel(statistics[None].mean), np.ravel(statistics[None].var) ** 0.5])
    parts = [
        [np.ravel(statistics[key].mean), np.ravel(statistics[key].var) ** 0.5]
        if key in statistics
        else np.full((2, part.low.size), np.nan)
        for key, part in space.items()
        if isinstance(part, spaces.Box)
    ]
    return np.concatenate(parts, axis=1)


def _through(stages: list[Stage], observation: Any, starts: bool) -> Any:
    for stage in stages:
        observation = stage(observation, starts)
    return observation


def _each(function: Callable[[Any], Any], observation: Any) -> Any:
    if isinstance(observation, dict):
        return {key: function(part) for key, part in observation.items()}
    return function(observation)


def _stages(layers: list[Any], *, learning: bool) -> list[Stage] | None:
    """None if a wrapper does something to observations that cannot be repeated beside it."""
    stages: list[Stage] = []
    for layer in layers:
        if _statistics(layer):
            if not hasattr(type(layer), "normalize_obs") and not hasattr(layer, "observation"):
                return None
            stages.append(_Scaler(layer, learning=learning and _is_young(layer)))
        elif isinstance(layer, FrameStackObservation):
            stages.append(_FrameStack(layer))
        elif _delays(layer):
            stages.append(_Delay(layer))
        elif isinstance(layer, ObservationWrapper):
            stages.append(_Map(layer.observation))
        elif hasattr(vars(layer).get("stacked_obs"), "update"):
            stages.append(_VecFrameStack(layer))
        elif _transposes(layer):
            stages.append(_Map(layer.transpose_observations))
        elif _reshapes(layer):
            return None
    return stages


class _Map:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __call__(self, observation: Any, starts: bool) -> Any:
        return self._function(observation)


class _Scaler:
    """It reads the wrapper's statistics. If they must still be gathered, it does so on a copy."""

    def __init__(self, layer: Any, *, learning: bool) -> None:
        self._kind = type(layer)
        detached = dict.fromkeys(["env", "venv", "class_attributes", "_update_running_mean"])
        self._attributes = vars(layer) | detached
        self._learned = copy.deepcopy(_statistics(layer)) if learning else {}
        if learning:
            self._attributes["obs_rms"] = self._learned.get(None, self._learned)

    def __call__(self, observation: Any, starts: bool) -> Any:
        for key, statistics in self._learned.items():
            statistics.update(np.array([observation if key is None else observation[key]]))
        scaler = object.__new__(self._kind)  # not kept, since VecNormalize pickles only once
        scaler.__dict__ = self._attributes
        if hasattr(self._kind, "normalize_obs"):
            return scaler.normalize_obs(observation)
        return scaler.observation(observation)


class _FrameStack:
    def __init__(self, layer: Any) -> None:
        self._frames: deque[Any] = deque(maxlen=layer.stack_size)
        self._padding = None if layer.padding_type == "reset" else layer.padding_value

    def __call__(self, observation: Any, starts: bool) -> Any:
        if starts:
            padding = observation if self._padding is None else self._padding
            self._frames.extend([padding] * (self._frames.maxlen or 0))
        self._frames.append(observation)
        return np.array(self._frames)


class _Delay:
    def __init__(self, layer: Any) -> None:
        self._layer = copy.copy(layer)

    def __call__(self, observation: Any, starts: bool) -> Any:
        if starts:
            self._layer.observation_queue = deque()
        return self._layer.observation(observation)


class _VecFrameStack:
    def __init__(self, layer: Any) -> None:
        self._stack = copy.deepcopy(layer.stacked_obs)

    def __call__(self, observation: Any, starts: bool) -> Any:
        batch = _each(lambda part: part[None], observation)
        batch = self._stack.reset(batch) if starts else self._stack.update(batch, [False], [{}])[0]
        return _each(lambda part: part[0].copy(), batch)
