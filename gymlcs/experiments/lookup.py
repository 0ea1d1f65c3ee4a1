"""From the names that users type to agents and environments."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import gymnasium as gym

from gymlcs.envs.layout import layout_text

OWN_MAZE = "gymlcs/Maze-v0"


def find_agent(name: str) -> Callable[..., Any]:
    """Return the class behind a command-line name, or behind `module:Class`."""
    if ":" not in name:
        from gymlcs.agents import agent_class

        return agent_class(name)
    try:
        return resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot import the agent {name}: {error}") from error


def make_env(name: str, arguments: Mapping[str, Any], folder: Path = Path()) -> gym.Env:
    """`gymnasium.make`, with MiniGrid's ids known and a maze's `layout` read from `folder`."""
    if name.lower().startswith(("minigrid", "babyai")):
        import_module("minigrid")
    if name == OWN_MAZE and "layout" in arguments:
        # The text travels to workers that cannot see the file.
        arguments = {**arguments, "layout": layout_text(arguments["layout"], folder)}
    try:
        return gym.make(name, **arguments)
    except gym.error.NameNotFound as error:
        raise ValueError(_not_found(name) or error) from None
    except TypeError as error:
        # Gymnasium wraps the environment's error in one that repeats every argument.
        raise error.__context__ or error from None


def _not_found(name: str) -> str | None:
    """A better message than Gymnasium's, for the mistakes that it cannot know of."""
    for ours in f"gymlcs/{name}", f"gymlcs/{name}-v0":
        if ours in gym.registry:
            return f"there is no environment {name}: did you mean {ours}?"
    if name.endswith(".py"):
        return f"name the module and the id that it registers, as in {Path(name).stem}:Name-v0"
    if name.endswith(".txt"):
        return f"a maze file is the environment {OWN_MAZE} with the argument layout={name}"
    return None
