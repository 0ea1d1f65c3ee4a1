"""Takes the variables of the user's modules to workers, which import those modules afresh and so
would miss what the script has set in them."""

import pickle
from collections.abc import Iterable
from contextlib import suppress
from pkgutil import resolve_name

import cloudpickle

from gymlcs.experiments.fingerprint import Fingerprint

Variables = dict[tuple[str, str], bytes]
"""By the `module:` or `module:Class` that holds each, and its name there."""


def sealed(places: Iterable[tuple[str, str]]) -> Variables:
    """Each by itself. One that cannot travel, such as a connection, is made anew by the import."""
    variables = {}
    for holder, name in places:
        with suppress(Exception):
            variables[holder, name] = cloudpickle.dumps(vars(resolve_name(holder))[name])
    return variables


def adopt(variables: Variables) -> None:
    """In a worker. An equal value is left in place, since other objects may share it."""
    for (holder, name), content in variables.items():
        with suppress(Exception):  # a module that cannot be imported is for the run to report
            owner, value = resolve_name(holder), pickle.loads(content)
            if Fingerprint(value).digest != Fingerprint(vars(owner).get(name)).digest:
                setattr(owner, name, value)
