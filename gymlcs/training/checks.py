"""Checks on the arguments of the loops, and on whether an agent fits an environment."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from gymnasium.vector import VectorEnv

from gymlcs.training.units import check_real_units

# Whether an environment's spaces mean what an agent's own do.


_SYMBOLIC = spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary
_NUMERIC = *_SYMBOLIC, spaces.Box


def check_fit(agent: Any, env: Any) -> None:
    """Refuse an environment that `agent` would misread. A policy without spaces fits any."""
    actions = getattr(agent, "action_space", None)
    if isinstance(env, VectorEnv) and actions == env.action_space != env.single_action_space:
        raise ValueError(
            "the agent has the spaces of the whole batch: "
            "build it from envs.single_observation_space and envs.single_action_space"
        )
    if cause := misfit(agent, env):
        raise ValueError(f"the agent was made for another kind of environment: {cause}")
    check_real_units(agent, env)


def misfit(agent: Any, env: Any) -> str | None:
    """Why the spaces do not fit. Real values may have other bounds, and `env` further actions."""
    single = "single_" if isinstance(env, VectorEnv) else ""
    for kind, compare in ("observation", _observation_misfit), ("action", _action_misfit):
        own = getattr(agent, f"{kind}_space", None)
        given = getattr(env, f"{single}{kind}_space", None)
        if own is not given and (cause := compare(own, given)):
            return f"its {kind} space is {own}, the environment's is {given}, and {cause}"
    return None


def _observation_misfit(own: Any, given: Any) -> str | None:
    if isinstance(own, spaces.Dict) and isinstance(given, spaces.Dict):
        if lacking := [key for key in own if key not in given.spaces]:
            return f"that lacks {lacking[0]!r}"
        return next(filter(None, (_observation_misfit(own[key], given[key]) for key in own)), None)
    if isinstance(own, spaces.Tuple) and isinstance(given, spaces.Tuple):
        if len(own) != len(given):
            return "they differ in size"
        return next(filter(None, map(_observation_misfit, own, given)), None)
    if not (isinstance(own, _NUMERIC) and isinstance(given, _NUMERIC)):
        kinds = *_NUMERIC, spaces.Dict
        return (
            "they differ in kind" if isinstance(own, kinds) and isinstance(given, kinds) else None
        )
    if math.prod(own.shape or ()) != math.prod(given.shape or ()):
        return "they differ in size"
    features, given_features = (_names(space, "feature_names") for space in (own, given))
    shared, pairs = {*features} & {*given_features}, zip(features, given_features, strict=False)
    if any(one != other and (one in shared or other in shared) for one, other in pairs):
        return f"the features {features} come as {given_features}"
    if not (isinstance(own, _SYMBOLIC) and isinstance(given, _SYMBOLIC)):
        return None
    words, given_words = _words(own), _words(given)
    for feature in words.keys() & given_words.keys():
        if cause := _shifted(words[feature], given_words[feature]):
            return cause
    (low, high), (given_low, given_high) = _ends(own), _ends(given)
    # Without names, nothing says that symbol 5 of 16 is symbol 5 of 64.
    named = words and given_words
    covered = np.all(given_high <= high) if named else np.array_equal(given_high, high)
    return None if covered and np.array_equal(low, given_low) else "their symbols differ"


def _action_misfit(own: Any, given: Any) -> str | None:
    if not (isinstance(own, _NUMERIC) and isinstance(given, _NUMERIC)):
        return None
    if math.prod(own.shape or ()) != math.prod(given.shape or ()):
        return "they differ in size"
    if isinstance(given, _SYMBOLIC):
        (low, high), (given_low, given_high) = _ends(own), _ends(given)
        if np.any(low < given_low) or np.any(high > given_high):
            return "that lacks some of the agent's actions"
    return _shifted(_names(own, "action_names"), _names(given, "action_names"))


def _ends(space: Any) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest value of each component."""
    if isinstance(space, spaces.Box):
        return space.low.ravel(), space.high.ravel()
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape).ravel(), np.ones(space.shape).ravel()
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return np.ravel(space.start), np.ravel(space.start + counts - 1)


def _names(space: Any, attribute: str) -> list[str]:
    names = getattr(space, attribute, None)
    return [] if names is None else [str(name) for name in names]


def _words(space: Any) -> Mapping[str, Sequence[str]]:
    """The names of the symbols, by feature; under "" if all features share them."""
    words = getattr(space, "value_names", None)
    if isinstance(words, Mapping):
        return {str(feature): [str(word) for word in its] for feature, its in words.items()}
    return {} if words is None else {"": _names(space, "value_names")}


def _shifted(own: Sequence[str], given: Sequence[str]) -> str | None:
    """Lists with no word in common are taken for two ways to name the same codes."""
    if set(own) & set(given):
        for code, (word, given_word) in enumerate(zip(own, given, strict=False)):
            if word != given_word:
                return (
                    f"code {code} means {word!r} to the one and {given_word!r} to the other "
                    "(to split a Dataset, give both the whole table and choose with rows=)"
                )
    return None


# Checks on the arguments of the loops.


def count(name: str, value: object, least: int = 1) -> int:
    """Return `value` as an int (1e5 will do), or raise an error that names it."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if number.is_integer() and number >= least:
            return int(number)
    raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_agent(caller: str, agent: object) -> None:
    """Refuse a class or a name where an agent belongs."""
    if isinstance(agent, type | str | Env):
        raise TypeError(
            f"{caller} needs an agent, such as XCS(env.observation_space, env.action_space), "
            f"not {agent!r}"
        )
