"""Evaluation over every start of an environment, which leaves no sampling error."""

import math
from typing import Any

from gymnasium import Env

Starts = list[dict[str, Any]] | None


def exhaustive_starts(env: Env) -> Starts:
    """The reset options of every start, where the environment lists them."""
    return getattr(env.unwrapped, "exhaustive_starts", lambda: None)()


def whole_passes(episodes: int, starts: Starts) -> int:
    """`episodes`, rounded up so that every start counts equally."""
    return len(starts) * math.ceil(episodes / len(starts)) if starts else episodes
