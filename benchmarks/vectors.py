"""An agent's own time a step, on one CartPole and on 16 at once: python benchmarks/vectors.py"""

import time
from statistics import median

import gymnasium as gym
from loop import print_table

import gymlcs
from gymlcs.agents import ESCS, PGCS, XCS, QLearning

TASK, MEMBERS, STEPS, SEEDS = "CartPole-v1", 16, 32_000, range(201, 210)


def seconds_inside(agent, env, calls, seed, resets):
    observation, info = env.reset(seed=seed)
    spent = 0.0
    for _ in range(calls):
        start = time.perf_counter()
        action = agent.act(observation, info)
        spent += time.perf_counter() - start
        observation, reward, terminated, truncated, info = env.step(action)
        start = time.perf_counter()
        agent.observe(observation, reward, terminated, truncated, info)
        spent += time.perf_counter() - start
        if resets and (terminated or truncated):
            observation, info = env.reset()
    return spent


def run(kind, seed, members, steps=STEPS):
    env = gym.make(TASK)
    agent = kind(env.observation_space, env.action_space, seed=seed)
    if members == 1:
        spent = seconds_inside(agent, env, steps, seed, resets=True)
    else:
        envs = gym.make_vec(TASK, members, "sync")
        spent = seconds_inside(agent.vectorized(members), envs, steps // members, seed, False)
    return spent / steps * 1e6, gymlcs.evaluate(agent, env, episodes=10, seed=0).mean_return


def row(kind):
    for members in 1, MEMBERS:
        run(kind, 0, members, steps=160)  # compiles
    runs = [(*run(kind, seed, 1), *run(kind, seed, MEMBERS)) for seed in SEEDS]
    return kind.__name__, *(f"{median(column):.3g}" for column in zip(*runs, strict=True))


if __name__ == "__main__":
    header = ["Agent", "Plain loop, µs", "Its return", f"Vector of {MEMBERS}, µs", "Its return"]
    print_table(header, map(row, (XCS, PGCS, ESCS, QLearning)))
