import errno
import io
import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import gymlcs
from gymlcs.cli import main
from gymlcs.training.factories import make_env
from gymlcs.wrappers import FastMiniGrid
from tests.toys import Countdown, Tabular

TRAIN = "train xcs gymlcs/Multiplexer6-v0 --steps 50 --out a.lcs"


class Adaptive(Tabular):
    method = "replay"

    def settings_in_use(self):
        return {"discount": 0.75}


class Noisy(Countdown):
    def step(self, action):
        print("from Python")
        os.write(1, b"from below\n")
        return super().step(action)


def test_the_version(shell):
    assert shell("--version") == f"gymlcs {gymlcs.__version__}\n"


def test_the_method_and_its_settings_are_named(shell):
    printed = shell(f"train {__name__}:Adaptive gymlcs/Multiplexer6-v0 --steps 5")
    assert "Method: replay.\nSettings now in use: discount=0.75.\n" in printed
    assert "Method" not in shell("train tests.toys:Tabular gymlcs/Multiplexer6-v0 --steps 5")


def test_an_environments_prints_go_to_standard_error():
    script = (
        "import gymnasium, gymlcs.cli\n"
        "gymnasium.register('Noisy-v0', 'tests.cli.test_output:Noisy')\n"
        "gymlcs.cli.main('train tests.toys:Tabular Noisy-v0 --steps 5'.split())\n"
        "print('afterwards')"
    )
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=root)
    firsts = [line.split()[0] for line in done.stdout.splitlines()]
    assert firsts == ["Trained", "Greedy", "afterwards"]
    assert set(done.stderr.splitlines()) == {"from Python", "from below"}


@pytest.mark.parametrize("command", ["rules a.lcs --format csv", "export a.lcs"])
def test_redirected_output_on_windows_is_the_file_that_out_writes(shell, monkeypatch, command):
    shell(f"""{TRAIN} --set 'action_names=["θ", "vélocité"]'""")
    shell(f"{command} --out file")
    redirected = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", newline="\r\n")
    monkeypatch.setattr(sys, "stdout", redirected)
    assert main(command.split()) == 0
    assert redirected.buffer.getvalue() == Path("file").read_bytes()
    assert "θ" in Path("file").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("rules a.lcs --out old", "old.bak"),
        ("export a.lcs --out old", "old.bak"),
        (TRAIN, "a.lcs.bak"),
    ],
)
def test_a_failed_write_is_named_and_changes_no_file(shell, monkeypatch, command, named):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left")

    shell(TRAIN)
    Path("old").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    monkeypatch.setattr(os, "fsync", full)
    assert shell(command, status=1) == f"error: {named}: No space left\n"
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_forgotten_env_set_is_refused_with_both_spaces(shell):
    shell("train q-learning FrozenLake-v1 --env-set map_name=8x8 --steps 5 --out a.lcs")
    before = Path("a.lcs").read_bytes()
    for command in "evaluate a.lcs FrozenLake-v1", "train q-learning FrozenLake-v1 --resume a.lcs":
        assert "Discrete(64), the environment's is Discrete(16)" in shell(command, status=1)
    assert Path("a.lcs").read_bytes() == before


def test_the_seed_reaches_an_environment_that_draws_from_numpy(shell, monkeypatch):
    def build():
        return gym.wrappers.TransformReward(Countdown(), lambda _: np.random.rand())

    monkeypatch.setitem(gym.registry, "Own-v0", gym.envs.registration.EnvSpec("Own-v0", build))
    command = "train tests.toys:Tabular Own-v0 --steps 5 --seed"
    assert shell(f"{command} 1") == shell(f"{command} 1") != shell(f"{command} 2")


def test_minigrid_alone_is_wrapped_for_speed():
    assert isinstance(make_env("BabyAI-GoToRedBall-v0", {}), FastMiniGrid)
    assert not isinstance(make_env("CartPole-v1", {}), FastMiniGrid)
