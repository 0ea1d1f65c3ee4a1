"""The public names and signatures. Whatever is listed in public.txt must keep working."""

import ast
import inspect
from pathlib import Path

import gymnasium as gym
import typer

import gymlcs
import gymlcs.agents
import gymlcs.training
from gymlcs.agents.core.rule import Rule, Rules
from gymlcs.analysis import pictures
from gymlcs.cli import _app
from gymlcs.experiments.recipe import AgentEntry, EnvEntry, Recipe

PINNED = Path(__file__).with_name("public.txt")
MODULES = [gymlcs, gymlcs.agents, gymlcs.training, pictures]


def public_objects():
    for module in MODULES:
        for name in module.__all__:
            found = getattr(module, name)
            yield f"{module.__name__}.{name}", found
            for member, method in inspect.getmembers(found, inspect.isfunction):
                inherited = module is gymlcs.agents and hasattr(gymlcs.Agent, member)
                if inspect.isclass(found) and not member.startswith("_") and not inherited:
                    yield f"{module.__name__}.{name}.{member}", method
    for returned in Rule, Rules:
        for member, method in inspect.getmembers(returned, inspect.isfunction):
            if not member.startswith("_"):
                yield f"{returned.__name__}.{member}", method


def bare_signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in parameters])


def surface():
    for name, found in public_objects():
        yield f"{name}{bare_signature(found)}"
        for setting in getattr(getattr(found, "Settings", None), "model_fields", ()):
            yield f"{name} setting {setting}"
    for name, command in typer.main.get_command(_app).commands.items():
        for parameter in command.params:
            yield f"gymlcs {name} {' '.join(parameter.opts)}"
    for table, model in ("", Recipe), ("agents.LABEL.", AgentEntry), ("envs.LABEL.", EnvEntry):
        yield from (f"recipe {table}{key}" for key in model.model_fields)
    for name, spec in gym.registry.items():
        if name.startswith("gymlcs/"):
            yield name + str(
                bare_signature(gym.envs.registration.load_env_creator(spec.entry_point))
            )


def test_the_surface_is_the_pinned_one():
    assert sorted(surface()) == PINNED.read_text(encoding="utf-8").splitlines()


def test_every_public_name_has_a_docstring():
    assert [name for name, found in public_objects() if not inspect.getdoc(found)] == []


def test_editors_see_the_names_that_load_lazily():
    for module in gymlcs, gymlcs.agents:
        nodes = ast.walk(ast.parse(inspect.getsource(module)))
        imported = {node.asname for node in nodes if isinstance(node, ast.alias)}
        assert set(module.__all__) <= imported & set(dir(module))


if __name__ == "__main__":  # after an addition: python -m tests.test_public
    PINNED.write_text("".join(f"{line}\n" for line in sorted(surface())), encoding="utf-8")
