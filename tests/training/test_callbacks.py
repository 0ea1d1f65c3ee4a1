import struct
from contextlib import suppress

import gymnasium as gym
import pytest

import gymlcs
from gymlcs.training import Checkpoint, PeriodicEvaluation, TensorBoard
from tests.toys import Countdown, Tabular, make


def corridor():
    return gym.make("gymlcs/Corridor-v0", length=3)


def test_the_best_agent_outlives_a_collapse():
    def forget(state):
        state.agent.values.clear()

    forget.every = 200
    agent = make(Tabular, corridor())
    keeper = PeriodicEvaluation(corridor(), every=100, episodes=3)
    gymlcs.train(agent, corridor(), steps=200, seed=0, callbacks=[forget, keeper])
    assert {steps: it.mean_return for steps, it in keeper.evaluations.items()} == {
        100: 1000,
        200: 0,
    }
    assert keeper.best is keeper.evaluations[100]
    assert gymlcs.evaluate(keeper.best_agent, corridor(), episodes=3).mean_return == 1000


def test_training_stops_at_the_threshold():
    stop = PeriodicEvaluation(corridor(), every=100, episodes=3, stop_at=1000)
    agent = make(Tabular, corridor())
    assert gymlcs.train(agent, corridor(), steps=9_999, seed=0, callbacks=[stop]).steps == 100


def test_evaluating_on_the_training_environment_is_refused():
    env = corridor()
    with pytest.raises(ValueError, match="of its own"):
        gymlcs.train(make(Tabular, env), env, steps=1, callbacks=[PeriodicEvaluation(env)])


def test_an_id_is_refused_before_training():
    with pytest.raises(TypeError, match=r"gymnasium\.make"):
        PeriodicEvaluation("CartPole-v1")


def test_a_checkpoint_makes_its_folder(tmp_path):
    Checkpoint(tmp_path / "new/deep/agent.lcs")
    assert (tmp_path / "new/deep").is_dir()


@pytest.mark.parametrize("fails", [False, True])
def test_a_checkpoint_keeps_one_copy_of_an_earlier_run(tmp_path, fails):
    class Saving(Tabular):
        def save(self, path):
            path.write_text("new")

    (path := tmp_path / "agent.lcs").write_text("old")
    divisors = iter([1, 1, not fails, *[1] * 6])
    env = gym.wrappers.TransformReward(Countdown(), lambda reward: reward / next(divisors))
    with suppress(ZeroDivisionError):
        gymlcs.train(make(Saving, env), env, steps=9, callbacks=[Checkpoint(path, every=4)])
    found = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert found == {"agent.lcs": "new", "agent.lcs.bak": "old"}


def test_checkpoints_are_periodic_and_final():
    saves = []

    class Saving(Tabular):
        def save(self, path):
            saves.append((path, len(self.transitions)))

    callbacks = [Checkpoint("agent.lcs", every=4)]
    gymlcs.train(make(Saving, Countdown()), Countdown(), steps=9, callbacks=callbacks)
    assert saves == [("agent.lcs", 4), ("agent.lcs", 8), ("agent.lcs", 9)]


def test_tensorboard_gets_the_episode_means(tmp_path):
    from tensorboardX.proto.event_pb2 import Event

    callbacks = [TensorBoard(tmp_path, every=6)]
    gymlcs.train(make(Tabular, Countdown()), Countdown(3), steps=13, callbacks=callbacks)
    (file,) = tmp_path.iterdir()
    content, logged = file.read_bytes(), []
    while content:  # each record: its size, a checksum, the event, a checksum
        (size,) = struct.unpack_from("<Q", content)
        event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
        logged += [(event.step, value.tag, value.simple_value) for value in event.summary.value]
    assert logged == [(n, f"episode/{tag}", 3) for n in (6, 12) for tag in ("return", "length")]
