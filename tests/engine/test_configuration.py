"""No setting is taken and then ignored."""

import inspect
import re
import sys

import pytest
from gymnasium import spaces

from gymlcs.agents import AGENTS, XCS, agent_class
from gymlcs.agents.accuracy.xcs.learner import XCSLearner
from gymlcs.compiled import Struct
from gymlcs.engine.settings import SpaceSettings
from gymlcs.model.language import SETTINGS

SPACES = spaces.MultiBinary(3), spaces.Discrete(2)


class OwnXCS(XCS):
    def _learner_class(self):
        return XCSLearner


def test_a_setting_left_to_experience_needs_a_learner_that_sets_it():
    with pytest.raises(ValueError, match=r"nothing from experience for discount, .*classic"):
        OwnXCS(*SPACES)
    with pytest.raises(ValueError, match="experience for mutation_rate, which"):
        OwnXCS(*SPACES, preset="classic", mutation_rate=None)
    assert OwnXCS(*SPACES, preset="classic").settings_in_use()["learning_rate"] == 0.2


def classes_in(struct):
    yield from type(struct).__mro__
    for name in struct.fields:
        if isinstance(part := getattr(struct, name, None), Struct):
            yield from classes_in(part)


def unread_settings(agent):
    """Those that no code of the agent, its learner, their parts or their neighbours reads."""
    modules = {kind.__module__ for kind in (*type(agent).__mro__, *classes_in(agent._learner))}
    families = tuple(it.rpartition(".")[0] for it in modules if it.count(".") > 2)
    modules |= {name for name in sys.modules if name.startswith(families)}
    code = "".join(inspect.getsource(sys.modules[it]) for it in modules if it.startswith("gymlcs"))
    read = {name for pair in re.findall(r'\.(\w+)|config, "(\w+)"', code) for name in pair}
    read |= {name for kind in classes_in(agent._learner) for name in getattr(kind, "fields", ())}
    return {*type(agent.config).model_fields} - read - {*SpaceSettings.model_fields, *SETTINGS}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in AGENTS]
)
def test_every_setting_is_read(name):
    assert unread_settings(agent_class(name)(*SPACES)) == set()


def test_a_setting_that_nothing_reads_is_noticed():
    class Levied(XCS):
        class Settings(XCS.Settings):
            levy: float = 0.01

    assert unread_settings(Levied(*SPACES)) == {"levy"}
