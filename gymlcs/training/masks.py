"""Masks from an `action_masks()` method, the convention of sb3-contrib's MaskablePPO."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Env, Space, spaces
from gymnasium.vector import SyncVectorEnv, VectorEnv, VectorWrapper

from gymlcs.encoding.actions import Actions
from gymlcs.encoding.masks import KEYS, observed_mask

METHOD = "action_masks"


def mask_method(env: Env) -> Callable[[], Any] | None:
    """The outermost `action_masks` of an environment and its wrappers, if there is one."""
    method = env.get_wrapper_attr(METHOD) if env.has_wrapper_attr(METHOD) else None
    return method if callable(method) else None


def member_mask_method(envs: Any) -> Callable[[list[int]], dict[int, Any]] | None:
    """A function from members of a vector environment to their flags, if they have any."""
    while isinstance(envs, VectorWrapper) and not hasattr(envs, METHOD):
        envs = envs.env
    if callable(getattr(envs, METHOD, None)):
        return lambda members: _picked(envs.action_masks(), members)
    if isinstance(envs, SyncVectorEnv):  # it alone can spare a member whose episode is over
        methods: list[Any] = [mask_method(env) for env in envs.envs]
        return (lambda members: {m: methods[m]() for m in members}) if all(methods) else None
    if _members_have_masks(envs):
        return lambda members: _picked(envs.call(METHOD), members)
    return None


def _members_have_masks(envs: VectorEnv) -> bool:
    return hasattr(envs, "call") and all(envs.call("has_wrapper_attr", METHOD))


def _picked(flags: Any, members: list[int]) -> dict[int, Any]:
    return {member: flags[member] for member in members}


def with_mask(info: Mapping[str, Any], flags: Any, space: Space) -> dict[str, Any]:
    """`info` with what `action_masks()` returned as its mask.

    A joint action's flags come one component after another, and leave as a tuple of masks.
    """
    flags = np.array(flags, bool).ravel()
    sizes = _component_sizes(space)
    if len(flags) == sum(sizes):
        mask: Any = tuple(map(_allowing_some, np.split(flags, np.cumsum(sizes[:-1]))))
    elif isinstance(space, spaces.Discrete) and len(flags) != space.n:
        raise ValueError(f"action_masks() gave {len(flags)} flags for the actions of {space}")
    else:
        mask = _allowing_some(flags)
        own: Any = info.get("action_mask")
        if np.shape(own) == mask.shape:
            mask &= np.asarray(own, bool)
    return {**info, "action_mask": mask}


def component_flags(mask: Any, space: Any) -> np.ndarray:
    """A mask as MaskablePPO takes it: the flags of the components, one after another."""
    if isinstance(mask, tuple | list) and np.ndim(mask[0]):
        return np.hstack(mask).astype(bool)
    flags, sizes = np.asarray(mask, bool), _component_sizes(space)
    if len(sizes) < 2 or flags.size != math.prod(sizes):
        return flags
    joint, axes = flags.reshape(sizes), set(range(len(sizes)))
    parts = [joint.any(axis=tuple(axes - {axis})) for axis in axes]
    if math.prod(part.sum() for part in parts) != joint.sum():
        raise ValueError(
            "this action_mask forbids combinations of values that it allows one by one, and the "
            "model takes only a mask for each component: make the action space Discrete"
        )
    return np.concatenate(parts)


def _component_sizes(space: Space) -> list[int]:
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    return [2] * int(np.prod(space.shape)) if isinstance(space, spaces.MultiBinary) else []


def _allowing_some(flags: np.ndarray) -> np.ndarray:
    """To MaskablePPO, a mask that allows nothing allows everything."""
    return (flags if flags.any() else ~flags).astype(np.int8)


class RandomPolicy:
    """Takes random legal actions."""

    def __init__(self, actions: Space) -> None:
        self._actions = copy.deepcopy(actions)
        self._actions.seed(0)

    def predict(self, observation: Any, state: Any, *, info: Any) -> tuple[Any, None]:
        space, sizes = self._actions, _component_sizes(self._actions)
        counts = [int(space.n)] if isinstance(space, spaces.Discrete) else sizes
        masks = [(info or {}).get("action_mask"), observed_mask(observation, KEYS, counts)]
        masks = [mask for mask in masks if mask is not None]
        if not (masks and counts):
            return space.sample(), None
        mask: Any = (
            masks[0] if len(masks) == 1 else np.logical_and(*map(Actions(space).legal, masks))
        )
        if not sizes:
            return space.sample(np.asarray(mask, bool).astype(np.int8)), None
        if not isinstance(mask, tuple) and len(mask) == sum(sizes) != math.prod(sizes):
            mask = tuple(np.split(np.asarray(mask), np.cumsum(sizes[:-1])))
        if isinstance(mask, tuple | list) and np.ndim(mask[0]):
            digits = [space.np_random.choice(np.flatnonzero(part)) for part in mask]
        else:
            digits = list(np.unravel_index(space.np_random.choice(np.flatnonzero(mask)), sizes))
        action = np.reshape(digits, space.shape or ()) + getattr(space, "start", 0)
        return action.astype(space.dtype), None
