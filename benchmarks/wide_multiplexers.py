"""The CPU time until an agent answers 99% of a wide multiplexer's inputs, from reward alone.

python benchmarks/wide_multiplexers.py
python benchmarks/wide_multiplexers.py ExSTraCS --bits 70 --seeds 201
"""

import argparse
import time
import warnings

import gymnasium as gym
from loop import print_table

import gymlcs
from gymlcs.agents import PGCS, ExSTraCS

TARGET, INPUTS = 99.0, 10_000
AGENTS = {
    "ExSTraCS": (ExSTraCS, {}),
    "ExSTraCS, no scores": (ExSTraCS, {"expert_knowledge": False, "attribute_feedback": False}),
    "PGCS": (PGCS, {}),
}


class RewardAlone(gym.Wrapper):
    """Withholds the info, which has the right answer."""

    def step(self, action):
        return *self.env.step(action)[:4], {}


def accuracy(agent, bits, seed):
    env = gym.make(f"gymlcs/Multiplexer{bits}-v0")
    return gymlcs.evaluate(agent, env, episodes=INPUTS, seed=seed).mean_return / 10


def run(name, bits, seed, seconds):
    """It is tested whenever its steps have grown by a fifth, and once more on other inputs."""
    env, (kind, settings) = RewardAlone(gym.make(f"gymlcs/Multiplexer{bits}-v0")), AGENTS[name]
    agent = kind(env.observation_space, env.action_space, seed=seed, **settings)
    env.reset(seed=seed)
    steps, spent = 0, 0.0
    while spent < seconds and accuracy(agent, bits, 10**6) < TARGET:
        start = time.process_time()
        steps += gymlcs.train(agent, env, steps=max(steps // 5, 5000), progress=False).steps
        spent += time.process_time() - start
    final = accuracy(agent, bits, 2 * 10**6)
    return name, bits, seed, f"{steps:,}", f"{spent:.0f}", f"{final:.1f}", len(agent.rules())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", help=f"of {', '.join(map(repr, AGENTS))}")
    parser.add_argument("--bits", type=int, nargs="+", default=[70, 135])
    parser.add_argument("--seeds", type=int, nargs="+", default=[201, 202, 203])
    parser.add_argument("--seconds", type=float, default=300, help="of CPU, before it gives up")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "there are more than")
    names = options.agents or AGENTS
    for name in names:
        run(name, 6, 0, 1e-9)  # compiles
    runs = ((n, b, s) for n in names for b in options.bits for s in options.seeds)
    header = ["Agent", "Bits", "Seed", "Steps", "CPU s", "Right, %", "Rules"]
    print_table(header, (run(*one, options.seconds) for one in runs))
