"""Whether one of our agents has learned from scaled observations, as in a loop of its owner's.

No file says so. But an agent keeps the mean and the deviation of each value that it has seen, and
those are either about 0 and 1, or about those of the real values.
"""

from typing import Any

import numpy as np

from gymlcs.engine.compiled_agent import CompiledAgent
from gymlcs.training.scaling import scaling_in

_FEWEST_STEPS = 30
_STANDARD_MISFIT = 0.9
"""Values that were scaled as they came are at most so far from mean 0 and deviation 1."""
_MOST = 0.6
"""Of the values. A flag that is seldom set stays far off, however it is scaled."""
_CLEARLY = 0.6
"""A ratio of two misfits."""
_WRAPPERS = "VecNormalize or NormalizeObservation"


def note_real_units(agent: Any, world: Any) -> None:
    """What `train` has taught needs no guess."""
    if isinstance(agent, CompiledAgent) and (scaling_in(world) or not agent.steps_observed):
        agent.has_real_units = True


def may_have_scaled_units(agent: Any) -> bool:
    return _seen(agent) is not None


def has_scaled_units(agent: Any, moments: Any) -> bool:
    """`moments` are the means and deviations of the real values, if the wrapper knows them yet."""
    if (seen := _seen(agent)) is None:
        return False
    known = moments is not None and seen.shape[1] % moments.shape[1] == 0
    real = np.tile(moments, seen.shape[1] // moments.shape[1]) if known else np.ones_like(seen)
    telling = (seen[1] > 0) & (real[1] > 0)
    if not telling.any():
        return False
    seen, real = seen[:, telling], real[:, telling]
    as_scaled = _misfit(seen, np.array([[0.0], [1.0]]))
    is_standard = np.mean(as_scaled < _STANDARD_MISFIT) >= _MOST
    as_real = _misfit(seen, real).sum()
    if not (as_scaled.sum() < as_real if known else is_standard):
        return False
    if known and (is_standard or as_scaled.sum() < _CLEARLY * as_real):
        return True
    raise ValueError(
        f"the agent may have learned from observations that {_WRAPPERS} had scaled, and this "
        "wrapper's statistics do not tell. If so, give the environment in which it learned, and "
        "play it as a function: lambda seen: agent.predict(seen)[0]. If it learned in real "
        "units, leave the wrapper out"
    )


def check_real_units(agent: Any, world: Any) -> None:
    if (scaling := scaling_in(world)) and has_scaled_units(agent, scaling.moments):
        raise ValueError(
            f"the agent has learned from observations that {_WRAPPERS} had scaled, so its rules "
            "are not in real units: gymlcs.distill(agent, env) gives a list that is, and so does "
            "a new agent in gymlcs.train"
        )


def _seen(agent: Any) -> Any:
    """The means and deviations of its ordered inputs, in two rows; None if they tell nothing."""
    if not isinstance(agent, CompiledAgent) or agent.has_real_units:
        return None
    scale = agent.scale
    count = sum(attribute.ordered for attribute in agent.language.observations.attributes)
    if not count or agent.steps_observed < _FEWEST_STEPS or not scale.counts[:count].all():
        return None
    return np.array([scale.means, np.sqrt(scale.squares / np.maximum(scale.counts, 1))])[:, :count]


def _misfit(seen: Any, expected: Any) -> Any:
    shift = np.abs(seen[0] - expected[0]) / np.maximum(seen[1], expected[1])
    return np.log1p(shift) + np.abs(np.log(seen[1] / expected[1]))
