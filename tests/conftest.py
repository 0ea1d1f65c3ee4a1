import gc

import pytest

from gymlcs.agents import AGENTS

# Numba leaves millions of objects that live for good, and the collector would keep visiting them.
gc.set_threshold(200_000, 20, 100)

MAIN_AGENTS = {"xcs", "zcs", "acs2", "xcsmh", "q-learning", "pgcs", "escs", "exstracs"}
"""Compiling takes most of the suite's time, so `make test` keeps to these, whatever is added."""


def pytest_itemcollected(item):
    """A test names the agent that it compiles as its group, which also keeps it in one process."""
    groups = {mark.args[0] for mark in item.iter_markers("xdist_group")}
    if groups & AGENTS.keys() - MAIN_AGENTS:
        item.add_marker(pytest.mark.slow)
