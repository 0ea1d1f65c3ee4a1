"""Arguments that several commands take, and how their text is read."""

import ast
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

INTERRUPTED, TERMINATED = 130, 143
DEFAULT_STEPS = 200_000


def whole_number(text: str) -> int:
    """Read a positive count, as in 50000, 50_000 or 5e4."""
    with suppress(ValueError):
        if (number := float(text)).is_integer() and number > 0:
            return int(number)
    raise BadParameter(f"{text!r} is not a whole number above 0")


def count_option(*names: str, help: str) -> Any:
    """An option that takes a `whole_number`."""
    return Option(*names, parser=whole_number, metavar="N", help=help)


def value_of(text: str) -> Any:
    """Read a value as TOML or Python would write it. Anything else is a string."""
    with suppress(ValueError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text.strip())
    return text


def assignments(texts: list[str] | None) -> dict[str, str]:
    """Split each `name=value`."""
    pairs = {}
    for text in texts or []:
        name, equals, value = text.partition("=")
        if not (equals and name.strip()):
            raise ValueError(f"expected NAME=VALUE, not {text!r}")
        pairs[name.strip()] = value
    return pairs


def values(texts: list[str] | None) -> dict[str, Any]:
    """Read each `name=value`."""
    return {name: value_of(text) for name, text in assignments(texts).items()}


AgentName = Annotated[
    str, Argument(metavar="AGENT", help="A name from `gymlcs list`, or module:Class.")
]
EnvId = Annotated[
    str, Argument(metavar="ENV", help="Any Gymnasium or MiniGrid id, or module:Id-v0.")
]
AgentFile = Annotated[
    Path, Argument(metavar="FILE", help="A saved agent, or a text file of rules.")
]
Steps = Annotated[int, count_option(help="Environment steps to train for.")]
Seed = Annotated[int, Option(min=0, metavar="S", help="The random seed.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A setting of the agent.")
]
Constraints = Annotated[
    list[str] | None,
    Option("--constraint", metavar="SENTENCE", help="A NEVER or ALWAYS sentence; repeatable."),
]
EnvArguments = Annotated[
    list[str] | None,
    Option("--env-set", metavar="NAME=VALUE", help="An argument of the environment."),
]
Wrappers = Annotated[
    list[str] | None,
    Option("--wrapper", metavar="MODULE:NAME", help="Wrap the environment in this; repeatable."),
]
Jobs = Annotated[int | None, Option(metavar="N", help="Processes to use. [default: one a core]")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Send the runs to this Dask scheduler.")
]
