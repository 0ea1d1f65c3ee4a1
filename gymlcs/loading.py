"""`load`: where the names in saved files meet the classes of the systems."""

from os import PathLike
from typing import Any

from gymlcs.agents import AGENTS, agent_class
from gymlcs.agents.rule_list import RuleList
from gymlcs.engine import archive
from gymlcs.engine.agent import Agent
from gymlcs.population.operators.agent import Operators, supply


def load(path: str | PathLike[str], *, operators: Operators | None = None) -> Any:
    """Open an agent, or a `RuleClassifier`, that `save` wrote. An agent's training goes on exactly
    as if never interrupted.

    No code in the file is run. One that is damaged, foreign or too new raises `ValueError`.
    An agent with `operators` of one's own needs them again to train on, but not to predict.
    """
    found = agent_or_model(path)
    if isinstance(found, Agent):
        if operators:
            supply(found, operators)
        return found
    if operators:
        raise ValueError(f"{path} is the model of a table, which trains no further: omit operators")
    from gymlcs.sklearn import RuleClassifier

    return RuleClassifier._of(found)


def agent_or_model(path: str | PathLike[str]) -> Any:
    """As `load`, with a table's model left bare, which needs no scikit-learn."""
    return archive.load(path, _built_in, _model)


def _model(agent: Agent, table: Any) -> Any:
    from gymlcs.tables.model import TableModel

    return TableModel.from_file(agent, table)


def _built_in(name: Any) -> type[Agent] | None:
    """A file names one of these classes, and never a module to import."""
    if name == RuleList.__name__:
        return RuleList
    return agent_class(name) if name in AGENTS.values() else None
