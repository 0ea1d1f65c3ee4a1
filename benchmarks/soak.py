"""Millions of steps for each main agent: memory stays flat and the invariants hold."""

import math
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym
from loop import microseconds_per_step, print_table

import gymlcs  # noqa: F401 (registers the environments)
from gymlcs.agents import agent_class

NOISY = {"slip": 0.1}  # noise keeps rule discovery busy
CASES = [  # the agent, the environment and its arguments, and millions of steps
    ("xcs", "gymlcs/Maze5-v0", NOISY, 10),
    ("xcs", "CartPole-v1", {}, 10),
    ("zcs", "gymlcs/Woods1-v0", NOISY, 5),
    ("acs2", "gymlcs/Maze5-v0", NOISY, 5),
    ("xcsmh", "gymlcs/Woods101-v0", NOISY, 5),
]
ESTIMATES = int | float


def check(agent):
    rules = agent.rules()
    assert sum(rule.numerosity for rule in rules) <= agent.config.population_size
    assert all(
        math.isfinite(v) for rule in rules for v in rule.values() if isinstance(v, ESTIMATES)
    )
    # A sentence rounds the ends of intervals, so the condition's record goes with it.
    kinds = {(str(rule).rpartition(" (")[0], str(rule.to_dict()["condition"])) for rule in rules}
    assert len(kinds) == len(rules), "two rules are the same"


def soak(name, env_id, arguments, parts, steps=1_000_000):
    env = gym.make(env_id, **arguments)
    agent = agent_class(name)(env.observation_space, env.action_space, seed=101)
    peaks, start = [], time.process_time()
    for part in range(parts):
        agent.reset()
        microseconds_per_step(agent, env, steps, seed=part)
        check(agent)
        peaks.append(round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6))
    seconds = round(time.process_time() - start)
    return name, env_id, f"{parts * steps:,}", peaks[0], peaks[-1], len(agent.rules()), seconds


if __name__ == "__main__":
    header = ["Agent", "Task", "Steps", "Peak MB after a million", "at the end", "Rules", "CPU s"]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        for case in CASES:  # compiling would inflate the peak memory
            fresh_processes.submit(soak, *case, 1000).result()
        print_table(header, (fresh_processes.submit(soak, *case).result() for case in CASES))
