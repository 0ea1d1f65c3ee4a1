import signal

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv

import gymlcs
from gymlcs.agents import QLearning
from gymlcs.training import Checkpoint
from tests.toys import Countdown, Tabular, make


class Failing(gym.Wrapper):
    def __init__(self, fault, at=8):
        super().__init__(Countdown())
        self.fault, self.left = fault, at

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.left -= 1
        if not self.left and self.fault is not np.nan:
            raise self.fault
        return observation, reward if self.left else np.nan, *rest


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize("fault", [OSError, KeyboardInterrupt, np.nan])
def test_what_was_learned_is_saved_and_can_train_on(fault, vector, tmp_path):
    agent, path = make(QLearning, Countdown()), tmp_path / "agent.lcs"
    env = SyncVectorEnv([lambda: Failing(fault)]) if vector else Failing(fault)
    with pytest.raises(ValueError if fault is np.nan else fault):
        gymlcs.train(agent, env, steps=100, callbacks=[Checkpoint(path)])
    for kept in gymlcs.load(path), agent:
        assert kept._learner.steps == 7
        kept.act(0)


def test_a_run_that_learns_nothing_keeps_the_earlier_checkpoint(tmp_path):
    (path := tmp_path / "agent.lcs").write_text("earlier")
    agent, env = make(QLearning, Countdown()), Failing(OSError, at=1)
    with pytest.raises(OSError):
        gymlcs.train(agent, env, steps=9, callbacks=[Checkpoint(path)])
    assert path.read_text() == "earlier"


class TwoHalves(Tabular):
    halves = 0

    def observe(self, *outcome):
        self.halves += 1
        if self.halves == 9:
            self.between()
        self.halves += 1

    def save(self, path):
        path.write_text(str(self.halves))


def test_an_agent_that_fails_in_mid_update_is_not_saved(tmp_path):
    agent, path = make(TwoHalves, Countdown()), tmp_path / "agent"
    agent.between = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        gymlcs.train(agent, Countdown(), steps=100, callbacks=[Checkpoint(path, every=3)])
    assert path.read_text() == "6"


def test_ctrl_c_waits_for_the_update(tmp_path):
    agent, path = make(TwoHalves, Countdown()), tmp_path / "agent"
    agent.between = lambda: signal.raise_signal(signal.SIGINT)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            gymlcs.train(agent, Countdown(), steps=10_000, callbacks=[Checkpoint(path)])
    finally:
        assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert int(path.read_text()) == agent.halves == 500
