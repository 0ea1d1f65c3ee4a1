"""A vector's batch is read in one call, and must fare as its members would singly."""

from contextlib import nullcontext

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from gymlcs.agents import QLearning
from gymlcs.engine import vector
from tests.agents.worlds import records

pytestmark = pytest.mark.xdist_group("q-learning")

ROWS, NOBODY = np.array([[0, 1], [1, 2], [2, 0]]), np.zeros(3, bool)
LAST_IS_BAD = np.array([[0, 1], [1, 2], [2, 3]])


def view_of(space=None, mode=AutoresetMode.DISABLED):
    agent = QLearning(space or spaces.MultiDiscrete([3, 3]), spaces.Discrete(4), seed=0)
    return agent, agent.vectorized(3, mode)


def course(agent, view, disguise=lambda rows: rows):
    random, actions = np.random.default_rng(0), []
    for step in range(20):
        actions.append(view.act(disguise(random.integers(3, size=(3, 2)))).tolist())
        view.observe(disguise(ROWS), [step, 1.5, -1], [step % 3 == 0, False, True], NOBODY)
    return actions, records(agent)


@pytest.mark.parametrize(
    "disguise",
    [np.int8, np.float32, np.float16, np.asfortranarray, np.ndarray.tolist, list],
    ids=lambda disguise: disguise.__name__,
)
def test_the_form_of_a_batch_does_not_matter(disguise):
    assert course(*view_of(), disguise) == course(*view_of())


def test_a_batch_of_dicts_is_its_columns_side_by_side():
    space = spaces.Dict(a=spaces.Discrete(3), b=spaces.Discrete(3))
    actions, _ = course(*view_of(space), lambda rows: {"b": rows[:, 1], "a": rows[:, 0]})
    assert actions == course(*view_of())[0]


REFUSED = [
    (lambda view: view.act(LAST_IS_BAD), "from 0 to 2"),
    (lambda view: view.act(ROWS[:2]), "shape"),
    (lambda view: view.act(ROWS.T), "shape"),
    (lambda view: view.act(ROWS, {"action_mask": np.eye(3, 4, 2, np.int8)}), "action_mask"),
    (lambda view: view.act(ROWS, action=[0, 1, 4]), r"Discrete\(4\)"),
    (lambda view: view.observe(ROWS, [0, 0, 0], NOBODY, NOBODY), r"call act\(\)"),
]
REFUSED_AFTER_ACT = [
    (lambda view: view.act(ROWS), r"call observe\(\)"),
    (lambda view: view.observe(LAST_IS_BAD, [1, 1, 1], NOBODY, NOBODY), "from 0 to 2"),
    (lambda view: view.observe(ROWS, [1, 1, np.nan], NOBODY, NOBODY), "reward"),
    (lambda view: view.observe(ROWS, [1, 1, 1e200], NOBODY, NOBODY), "reward"),
    (lambda view: view.observe(ROWS, [1, 1], NOBODY, NOBODY), "rewards"),
    (lambda view: view.observe(ROWS, np.ones((3, 2)), NOBODY, NOBODY), "rewards"),
    (lambda view: view.observe(ROWS, [1, 1, 1], False, NOBODY), "terminated"),
]


def test_a_fault_in_the_last_member_leaves_the_first_untouched():
    (agent, view), (twin, twins_view) = view_of(), view_of()
    for calls in REFUSED, REFUSED_AFTER_ACT:
        for call, message in calls:
            with pytest.raises((ValueError, RuntimeError), match=message):
                call(view)
        for one in view, twins_view:
            one.act(ROWS) if calls is REFUSED else one.observe(ROWS, [1, 2, 3], NOBODY, NOBODY)
    assert course(agent, view) == course(twin, twins_view)


def test_a_member_that_is_resetting_may_show_anything():
    agent, view = view_of(mode=AutoresetMode.NEXT_STEP)
    view.act(ROWS)
    view.observe(ROWS, [1, 1, 1], [False, False, True], NOBODY)
    view.act(LAST_IS_BAD)
    view.observe(LAST_IS_BAD, [1, 1, np.nan], NOBODY, NOBODY)
    assert sum(rule["experience"] for rule in agent.rules()) == 5


def test_a_first_step_that_was_interrupted_can_be_taken_again(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    agent, view = view_of()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(vector, "entry_point", interrupt)
        view.act(ROWS)
    assert course(agent, view) == course(*view_of())


@pytest.mark.parametrize("with_infos", [True, False])
def test_a_mode_that_is_left_out_is_taken_from_the_infos_or_refused(with_infos):
    envs = gym.make_vec(
        "gymlcs/Multiplexer6-v0", 4, "sync", vector_kwargs={"autoreset_mode": "SameStep"}
    )
    agent = QLearning(envs.single_observation_space, envs.single_action_space, seed=0)
    view, (seen, _) = agent.vectorized(4), envs.reset(seed=0)
    with nullcontext() if with_infos else pytest.raises(ValueError, match="autoreset_mode="):
        for _ in range(5):
            seen, *outcome, infos = envs.step(view.act(seen))
            view.observe(seen, *outcome, infos if with_infos else None)
    assert agent._learner.steps == (20 if with_infos else 4)
