"""Any policy, behind the one `predict(observation, state, *, info)` that our loops call.

They pass `state=None` at an episode's start, and then what the last call returned.
"""

import inspect
import math
import reprlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Env

from gymlcs.training.masks import component_flags
from gymlcs.training.scaling import SCALED, OwnScaling, scaling_in
from gymlcs.training.units import has_scaled_units, may_have_scaled_units

_METHODS = "predict", "act"
_RUNNING = "running"
"""The state of a policy that keeps its memory to itself."""


def is_policy(thing: Any) -> bool:
    """Whether it is an object or a module that acts. A bare function may be anything."""
    is_instance = not isinstance(thing, type | str | Env)
    return is_instance and any(callable(getattr(thing, name, None)) for name in _METHODS)


def as_policy(policy: Any, world: Any = None, *, actions: Any = None) -> Any:
    """One of our agents as it is, and any other policy behind an adapter.

    `world` is the normalised environment in which it will play. Where that is not known yet,
    `actions` is its action space.
    """
    if isinstance(policy, _Adapter):
        return policy
    if isinstance(policy, type | str | Env) or not (is_policy(policy) or callable(policy)):
        raise TypeError(
            "expected a policy: an agent such as XCS(env.observation_space, env.action_space), "
            "a Stable-Baselines3 model, a function of the observation, or an object with "
            f"predict or act, not {policy!r}"
        )
    actions = actions if world is None else world.action_space
    if inspect.ismethod(policy) and policy.__name__ == "predict":
        policy = policy.__self__
    if _has(policy, "predict"):
        return _from_predict(policy, world, actions)
    is_network = _has(policy, "forward") and inspect.ismethod(getattr(policy, "act", None))
    if is_network or not callable(policy):
        return _Function(policy.act, policy, actions)
    return _Function(policy, _owner(policy), actions)


def _from_predict(policy: Any, world: Any, actions: Any) -> Any:
    parameters = _parameters(policy.predict)
    later = [*parameters][1:]
    is_ours = _is_our_call(parameters) and ("info" in later or "deterministic" not in later)
    if not is_ours and "state" in later:
        return _Model(policy.predict, policy)
    if not is_ours:
        return _Estimator(policy.predict, policy, actions)
    if _has(policy, "reset") and not _has(policy, "observe"):
        return _WithReset(policy.predict, policy)
    if may_have_scaled_units(policy):
        scaling = scaling_in(world)
        if world is None or (scaling and has_scaled_units(policy, scaling.moments)):
            return _AgentInItsUnits(policy.predict, policy)
    return policy


def _has(thing: Any, method: str) -> bool:
    return callable(getattr(thing, method, None))


def _parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # a built-in, such as `int`
        return {}


def _is_our_call(parameters: Mapping[str, inspect.Parameter]) -> bool:
    """Whether `predict(observation, state, info=...)` is a call that it takes."""
    kinds = [parameter.kind for parameter in parameters.values()]
    in_order = sum(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)
    takes_two = in_order >= 2 or inspect.Parameter.VAR_POSITIONAL in kinds
    takes_info = "info" in parameters or inspect.Parameter.VAR_KEYWORD in kinds
    return takes_two and takes_info and [*parameters][1:2] != ["info"]


def _owner(function: Any) -> Any:
    """What holds the memory of a function: its object, or the exported module that it is from."""
    if isinstance(function, partial):
        return _owner(function.func)
    if inspect.ismethod(function):
        # A simulator may offer a heuristic for playing it, and its `reset` is not the policy's.
        is_simulator = _has(function.__self__, "step") and function.__name__ not in ("step", "act")
        return function if is_simulator else function.__self__
    names = getattr(function, "__globals__", {})
    return _Exported(names) if names.get("act") is function and _is_exported(names) else function


def _is_exported(names: Mapping[str, Any]) -> bool:
    return {"INPUTS", "RULES", "act"} <= names.keys()


class _Exported:
    """The `reset` that belongs to the `act` of one of our modules."""

    def __init__(self, names: Mapping[str, Any]) -> None:
        self.reset = names.get("reset")


class _Adapter:
    """It has its policy's spaces, so that `check_fit` can be asked about either."""

    def __init__(self, method: Callable[..., Any], owner: Any) -> None:
        self._method, self._parameters = method, frozenset(_parameters(method))
        self._reset = owner.reset if _has(owner, "reset") else None
        for name in "observation_space", "action_space", "language":
            if hasattr(owner, name):
                setattr(self, name, getattr(owner, name))


def _scaled(observation: Any, info: Any) -> Any:
    """The observation as the environment's wrappers give it."""
    if not info or (scaled := info.get(SCALED)) is None:
        return observation
    if scaled.observation is None:
        raise ValueError(
            "a wrapper around VecNormalize or NormalizeObservation changes the observation in a "
            "way that cannot be repeated for this policy: put it inside the one that normalises"
        )
    return scaled.observation


class _WithReset(_Adapter):
    """It has our `predict`, and a memory of its own as well."""

    def predict(self, observation: Any, state: Any, *, info: Any) -> tuple[Any, Any]:
        if state is None and self._reset:
            self._reset()
        action, own = self._method(observation, state and state[0], info=info)
        return action, (own,)


class _AgentInItsUnits(_Adapter):
    """One of ours, which may have learned from scaled observations."""

    def __init__(self, method: Callable[..., Any], owner: Any) -> None:
        super().__init__(method, owner)
        self._agent, self._is_scaled = owner, False

    def predict(self, observation: Any, state: Any, *, info: Any) -> tuple[Any, Any]:
        if state is None:
            scaled = info.get(SCALED) if info else None
            self._is_scaled = scaled is not None and has_scaled_units(self._agent, scaled.moments)
        seen = _scaled(observation, info) if self._is_scaled else observation
        return self._method(seen, state, info=info)


class _Function(_Adapter):
    """A function of the observation, or an `act`. It gets `info` or the mask if it names them."""

    def __init__(self, method: Callable[..., Any], owner: Any, actions: Any) -> None:
        super().__init__(method, owner)
        self._actions = actions
        self._is_ours = _is_exported(getattr(method, "__globals__", {}))
        later = [*_parameters(method)][1:]
        self._asked = [name for name in ("info", "action_mask", "action_masks") if name in later]
        may_sample = inspect.ismethod(method) and "deterministic" in later
        self._fixed = {"deterministic": True} if may_sample else {}

    def predict(self, observation: Any, state: Any, *, info: Any) -> tuple[Any, Any]:
        if state is None and self._reset:
            self._reset()
        seen = observation if self._is_ours else _scaled(observation, info)
        keywords = self._fixed
        if self._asked:
            keywords = keywords | {name: self._argument(name, info or {}) for name in self._asked}
        return self._answer(seen, keywords), _RUNNING

    def _argument(self, name: str, info: Any) -> Any:
        if name == "info":
            return info
        mask = info.get("action_mask")
        is_flat = name == "action_masks" and mask is not None
        return component_flags(mask, self._actions) if is_flat else mask

    def _answer(self, seen: Any, keywords: dict[str, Any]) -> Any:
        return _without_state(self._method(seen, **keywords))


class _Estimator(_Function):
    """A `predict` without a state. Only a trial shows whether it takes nothing but batches."""

    def __init__(self, method: Callable[..., Any], owner: Any, actions: Any) -> None:
        super().__init__(method, owner, actions)
        self._forms: list[Any] = [None, _batch_of]
        if hasattr(owner, "n_features_in_"):  # scikit-learn's
            self._forms = [_row_of]
        elif _has(owner, "fit") and not self._reset:  # d3rlpy's, for one
            self._forms.reverse()

    def _answer(self, seen: Any, keywords: dict[str, Any]) -> Any:
        if len(self._forms) == 1:
            return self._answer_to(self._forms[0], seen, keywords)
        errors = []
        for form in self._forms:
            try:
                action = self._answer_to(form, seen, keywords)
            except Exception as error:
                errors.append(error)
                if self._reset:
                    self._reset()
            else:
                self._forms = [form]
                return action
        raise errors[0]

    def _answer_to(self, form: Any, seen: Any, keywords: dict[str, Any]) -> Any:
        answer = super()._answer(form(seen) if form else seen, keywords)
        shape = getattr(self._actions, "shape", None)
        if (form and np.shape(answer)[:1] != (1,)) or (
            shape is not None and np.size(answer) != math.prod(shape)
        ):
            raise ValueError(f"predict gave {reprlib.repr(answer)}, which is not one action")
        if shape is None:
            return _plain(answer[0] if form else answer)
        action = np.reshape(answer, shape)
        exact = action.astype(self._actions.dtype)  # a classifier may have learned 1.0 for 1
        return _plain(exact if exact.dtype.kind == "f" or (exact == action).all() else action)


def _row_of(observation: Any) -> Any:
    return np.ravel(observation)[None]


def _batch_of(observation: Any) -> Any:
    if isinstance(observation, Mapping):
        return {key: _batch_of(part) for key, part in observation.items()}
    return np.asarray(observation)[None]


def _without_state(answer: Any) -> Any:
    """Many a `predict` answers `(action, None)`, after Stable-Baselines3's."""
    return answer[0] if type(answer) is tuple and len(answer) == 2 and answer[1] is None else answer


def _plain(action: Any) -> Any:
    return action.item() if getattr(action, "shape", None) == () else action


class _Model(_Adapter):
    """Stable-Baselines3's `predict` samples unless told not to, and gives arrays."""

    def __init__(self, method: Callable[..., Any], owner: Any) -> None:
        super().__init__(method, owner)
        env = owner.get_env() if _has(owner, "get_env") else None
        if env is None and _has(owner, "get_vec_normalize_env"):
            env = owner.get_vec_normalize_env()
        self._scaling = None if env is None else OwnScaling(env)

    def predict(self, observation: Any, state: Any, *, info: Any) -> tuple[Any, Any]:
        if state is None and self._reset:
            self._reset()
        keywords = {"state": state and state[0]}
        if "deterministic" in self._parameters:
            keywords["deterministic"] = True
        if "episode_start" in self._parameters:
            keywords["episode_start"] = np.array([state is None])
        if "action_masks" in self._parameters:
            mask, space = (info or {}).get("action_mask"), getattr(self, "action_space", None)
            keywords["action_masks"] = None if mask is None else component_flags(mask, space)
        action, own = self._method(self._input(observation, info), **keywords)
        return _plain(action), (own,)

    def _input(self, observation: Any, info: Any) -> Any:
        """The statistics with which it learned come before those of the environment."""
        own = self._scaling
        if own and own.is_real:
            return observation
        if own and own.is_usable():
            return own(observation)
        if own and own.exists and SCALED not in (info or {}):
            raise ValueError(
                "the model learned from observations that VecNormalize or NormalizeObservation "
                "had scaled: give it an environment with those wrappers, such as model.get_env()"
            )
        return _scaled(observation, info)
