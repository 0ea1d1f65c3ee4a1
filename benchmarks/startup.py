"""Wall-clock seconds from a new process to a first result, and what matching is compiled to.

`--stock` also times stock Numba, which takes a minute more.
"""

import os
import re
import subprocess
import sys
import tempfile
import time

from loop import print_table

FIRST_STEP = """
import gymnasium as gym, gymlcs
from gymlcs.agents import XCS
env = gym.make("gymlcs/Maze4-v0")
agent = XCS(env.observation_space, env.action_space)
agent.observe(*env.step(agent.act(*env.reset())))
"""
ASSEMBLY = """
import gymnasium as gym, numba
from gymlcs.agents import XCS
from gymlcs.compiled import build
from gymlcs.engine import cycle
from gymlcs.engine.tray import Tray
agent = XCS(gym.spaces.MultiBinary(20), gym.spaces.Discrete(2), preset="classic")
arguments = agent._learner, agent._interface.episode, Tray(), False, False, 0
library = build._Library("act")
build._compile(cycle.act.function, tuple(map(numba.typeof, arguments)), library, for_python=True)
print(library.get_asm_str())
"""


def seconds(*arguments, processes=1):
    start = time.perf_counter()
    command = [sys.executable, *arguments]
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(processes)]
    if any([process.wait() for process in running]):  # noqa: C419 (waits for all)
        raise SystemExit(f"failed: {arguments}")
    return time.perf_counter() - start


def best_of_five(*arguments):
    return min(seconds(*arguments) for _ in range(5))


def rows(cache):
    yield "`import gymnasium`, for scale", best_of_five("-c", "import gymnasium")
    yield "`import gymlcs`", best_of_five("-c", "import gymlcs")
    yield "`gymlcs --help`", best_of_five("-m", "gymlcs", "--help")
    os.environ["NUMBA_CACHE_DIR"] = f"{cache}/shared"
    yield "The very first step, in two processes at once", seconds("-c", FIRST_STEP, processes=2)
    os.environ["NUMBA_CACHE_DIR"] = f"{cache}/alone"
    yield "The very first step", seconds("-c", FIRST_STEP)
    yield "A first step, once compiled", best_of_five("-c", FIRST_STEP)
    if "--stock" in sys.argv:
        os.environ["GYMLCS_STOCK_NUMBA"] = "1"
        yield "The very first step, with stock Numba", seconds("-c", FIRST_STEP)
        yield "A first step with it, once compiled", best_of_five("-c", FIRST_STEP)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        print_table(["What", "Seconds"], ((what, f"{s:.2f}") for what, s in rows(cache)))
        code = subprocess.run([sys.executable, "-c", ASSEMBLY], capture_output=True, text=True)
    found = re.findall(
        r"^\s+(vpor\w*|vpternlog\w*|por|orr)\s.*?(?:%([xyz]mm)|(v)\d+\.16b)", code.stdout, re.M
    )
    print(
        "Vector ORs in the machine code of act:",
        len(found),
        sorted({" ".join(f).strip() for f in found}),
    )
