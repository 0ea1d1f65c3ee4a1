"""How the cost of a step, and memory, grow with the population and the input's width.

The population starts full of random rules, of which about 100 match any input. A step then differs
between sizes only in what depends on the size.
"""

import math
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym
from loop import microseconds_per_step, print_table

import gymlcs  # noqa: F401 (registers the environments)
from gymlcs.agents import XCS
from gymlcs.compiled import kernel
from gymlcs.population.population import DRAFT

MATCHING, STEPS = 100, 3000


@kernel
def fill(learner, specified):
    population, random = learner.population, learner.random
    while population.numerosity < population.limit:
        learner.new_draft(random.below(2))
        for _ in range(specified):
            population.conditions.set_symbol(
                DRAFT, random.below(learner.layout.width), random.below(2)
            )
        learner.insert(DRAFT)


@kernel
def match_only(learner, episode, times):
    for _ in range(times):
        for symbol in range(learner.layout.width):
            episode.now.codes[symbol] = learner.random.word() & 1
        learner.population.match(episode.now, episode.match_set)


def resident_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def full_agent(size, width):
    env = gym.make("gymlcs/Multiplexer6-v0", distractors=width - 6)
    settings = {"population_size": size, "mutation_rate": 0.2 / width, "exploit_every": 0}
    settings["offspring_fitness"] = "per-copy"
    agent = XCS(env.observation_space, env.action_space, seed=0, preset="classic", **settings)
    draws = -width * math.log(1 - math.log2(size / MATCHING) / width)  # some hit a symbol twice
    fill(agent._learner, round(draws))
    microseconds_per_step(agent, env, 300)
    return agent, env


def measure(size, width):
    warm, _ = full_agent(200, width)
    match_only(warm._learner, warm.predictor.episode, 1)
    before = resident_megabytes()
    agent, env = full_agent(size, width)
    step = min(microseconds_per_step(agent, env, STEPS, seed) for seed in range(3))
    start = time.process_time()
    match_only(agent._learner, agent.predictor.episode, STEPS)
    matching = (time.process_time() - start) / STEPS * 1e6
    rules, memory = agent.population_figures()["rules"], resident_megabytes() - before
    return (
        f"{size:,}",
        f"{width:,}",
        f"{rules:,}",
        f"{step:.1f}",
        f"{matching:.1f}",
        f"{memory:.0f}",
    )


if __name__ == "__main__":
    cases = [(size, width) for width in (20, 135, 1000) for size in (2000, 20_000, 200_000)]
    cases.append((1_000_000, 135))
    header = ["N", "Attributes", "Distinct rules", "Step, µs", "Matching alone, µs", "Memory, MB"]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        fresh_processes.submit(measure, 200, 20).result()  # compiling would inflate the peak memory
        print_table(header, fresh_processes.map(measure, *zip(*cases, strict=True)))
