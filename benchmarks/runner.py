"""What the experiment runner costs, and what a second core gains. Needs an idle machine.

Usage: python benchmarks/runner.py [loop] [cost] [cores] [--steps N] [--runs N]
"""

import argparse
import time
from statistics import median
from tempfile import TemporaryDirectory

import gymnasium as gym
from loop import Idle, microseconds_per_step

import gymlcs
from gymlcs.agents import XCS

ENV = "gymlcs/Multiplexer11-v0"


class IdleAgent(Idle, gymlcs.Agent):
    """The same, for `train`."""


def loop_cost(env_id: str, steps: int = 10_000) -> None:
    """`train` against the plain loop, with an agent that does nothing."""

    env = gym.make(env_id)
    agent = IdleAgent(env.observation_space, env.action_space)

    def train() -> float:
        began = time.process_time()
        gymlcs.train(agent, env, steps=steps, seed=0, progress=False)
        return (time.process_time() - began) / steps * 1e6

    rounds = [(microseconds_per_step(agent, env, steps), train()) for _ in range(30)]
    base = median(first for first, _ in rounds)
    added = median(second - first for first, second in rounds)
    print(f"{env_id}: the plain loop takes {base:.2f} µs a step, and train adds {added:.2f}")


def experiment(runs: int, steps: int, jobs: int) -> tuple[float, float, list[float]]:
    """Wall and own CPU seconds of a whole experiment, and each run's training and evaluation."""
    options = {
        "steps": steps,
        "seeds": runs,
        "jobs": jobs,
        "exhaustive": False,
        "evaluation_episodes": 1,
    }
    with TemporaryDirectory() as folder:
        wall, cpu = time.perf_counter(), time.process_time()
        result = gymlcs.compare([XCS], [ENV], out=folder, **options)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    assert not result.failures, result.failures
    finals = [record for record in result.records if record["steps"] == steps]
    return wall, cpu, [record["train_seconds"] + record["evaluation_seconds"] for record in finals]


def warm_up() -> None:
    """Compile and import."""
    experiment(runs=1, steps=100, jobs=1)


def own_cost(runs: int, steps: int) -> None:
    """All that is neither training nor evaluation: set-up, storing, statistics and the report."""
    warm_up()
    wall, cpu, work = experiment(runs, steps, jobs=1)
    for clock, total in ("CPU", cpu), ("wall", wall):
        own = total - sum(work)
        print(
            f"{runs:,} runs of {median(work):.2f} s, {clock} time: the runner takes "
            f"{own / total:.1%} ({own / runs * 1e3:.0f} ms a run, which is 5% for runs of "
            f"{19 * own / runs:.1f} s)"
        )


def two_cores(runs: int, steps: int) -> None:
    """Starting the workers is included."""
    warm_up()
    one, _, work = experiment(runs, steps, jobs=1)
    two, _, _ = experiment(runs, steps, jobs=2)
    print(
        f"{runs} runs of {median(work):.1f} s: {one:.1f} s on one core, {two:.1f} s on two, "
        f"{one / two:.2f} times the throughput"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["loop", "cost", "cores"])
    parser.add_argument("--steps", type=int, default=1_000, help="of each run in `cost`")
    parser.add_argument("--runs", type=int, default=30, help="in `cores`")
    arguments = parser.parse_args()
    parts = {
        "loop": lambda: [loop_cost(env_id) for env_id in (ENV, "gymlcs/Maze4-v0")],
        "cost": lambda: own_cost(1_000, arguments.steps),
        "cores": lambda: two_cores(arguments.runs, steps=500_000),
    }
    for part in arguments.parts:
        parts[part]()
