"""`solve` on games and traffic, with only `steps` and `max_rules`. The games are not gymlcs's, so
give this an environment of its own. OCAtari asks for an older NumPy than it needs.

pip install . pygame-ce matplotlib pandas scipy termcolor opencv-python-headless scikit-image tqdm
pip install --no-deps minatar==1.0.15 highway-env==1.12.2 ocatari==2.2.1 ale-py==0.12.1 \\
    flappy-bird-gymnasium==0.4.0 popgym==1.0.7
python benchmarks/games.py [Breakout Pong ...] [--seeds 401 402 403] [--disguised] [--show]
python benchmarks/games.py Breakout Freeway --step      # the agent's own cost
python benchmarks/games.py Breakout Freeway --ppo 300   # needs stable-baselines3

Each list is read back from its text, and scored on fresh episodes. With `--disguised` a MinAtar
game is turned and mirrored, and its channels and actions are shuffled and lose their names.
"""

import argparse
import importlib
import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

import gymlcs
from gymlcs.agents import PGCS, RuleList

LONGEST_EPISODE = 10_000
"""Most MinAtar games and Flappy Bird have no limit, and a good list may never lose."""
SCORING_SEED = 1_000_000


def minatar(game: str) -> gym.Env:
    """Version 1 has the fewest actions, sticky ones, and rising difficulty."""
    logging.disable(logging.WARNING)  # of seaborn, which it needs only for drawing
    module = importlib.import_module("minatar.gym")
    logging.disable(logging.NOTSET)
    if (name := f"MinAtar/{game}-v1") not in gym.registry:
        module.register_envs()
    env: Any = gym.make(name, max_episode_steps=LONGEST_EPISODE, disable_env_checker=True)
    moves, inner = ["wait", "left", "up", "right", "down", "fire"], env.unwrapped
    env.action_space.action_names = [moves[at] for at in inner.action_set]
    env.observation_space.channel_names = [it.replace("_", " ") for it in inner.game.env.channels]
    return env


class Disguised(gym.Wrapper):
    def __init__(self, env: Any, seed: int) -> None:
        super().__init__(env)
        random, shape = np.random.default_rng(seed), env.observation_space.shape
        self.channels, self.moves = map(random.permutation, (shape[2], env.action_space.n))
        self.turns = 1 + 2 * int(random.integers(2))
        self.observation_space = spaces.Box(0, 1, shape, bool)
        self.action_space = spaces.Discrete(len(self.moves))

    def _seen(self, frame: Any) -> Any:
        return np.rot90(frame, self.turns)[:, ::-1, self.channels]

    def reset(self, **how: Any) -> Any:
        frame, info = self.env.reset(**how)
        return self._seen(frame), info

    def step(self, action: Any) -> Any:
        frame, *outcome = self.env.step(self.moves[action])
        return self._seen(frame), *outcome


class Atari(gym.Env):
    """OCAtari's objects from the RAM of ALE v5: four frames a step, and sticky actions."""

    def __init__(self, game: str) -> None:
        make = importlib.import_module("ocatari.core").OCAtari
        how = {"mode": "ram", "hud": False, "obs_mode": "obj", "create_buffer_stacks": []}
        self.game = make(f"ALE/{game}-v5", **how)
        moves = [it.lower() for it in self.game._env.unwrapped.get_action_meanings()]
        most = self.game.max_objects_per_cat
        kinds = [kind.lower() for kind in most for _ in range(most[kind])]
        self.action_space = spaces.Discrete(len(moves))
        self.observation_space = spaces.Box(-np.inf, np.inf, (len(kinds), 5))
        vars(self.action_space).update(action_names=moves)
        columns = ["present", "x", "y", "width", "height"]
        vars(self.observation_space).update(column_names=columns, row_kinds=kinds)

    def _table(self) -> Any:
        rows = np.zeros(self.observation_space.shape or (), np.float32)
        for row, thing in zip(rows, self.game.objects, strict=False):
            if thing:
                left, top, width, height = map(int, thing.xywh)
                row[:] = 1, left + width / 2, top + height / 2, width, height
        return rows

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.game.reset(seed=seed)
        return self._table(), {}

    def step(self, action: Any) -> Any:
        _, reward, truncated, terminated, _ = self.game.step(int(action))  # in this order
        return self._table(), float(reward), terminated, truncated, {}


def highway() -> gym.Env:
    """In metres and seconds. The wrapper keeps the spaces, which each reset builds anew."""
    seen = {"observation": {"type": "Kinematics", "normalize": False, "absolute": True}}
    env: Any = gym.Wrapper(gym.make("highway_env:highway-fast-v0", config=seen))
    env.observation_space, env.action_space = env.env.observation_space, env.env.action_space
    env.observation_space.column_names = ["present", "x", "y", "vx", "vy"]
    env.action_space.action_names = ["lane left", "idle", "lane right", "faster", "slower"]
    return env


def flappy_bird() -> gym.Env:
    how: dict[str, Any] = {"max_episode_steps": LONGEST_EPISODE, "disable_env_checker": True}
    env: Any = gym.make("flappy_bird_gymnasium:FlappyBird-v0", use_lidar=False, **how)
    pipes = [f"pipe{number}_{part}" for number in "123" for part in ("x", "top", "bottom")]
    env.observation_space.feature_names = [*pipes, "y", "speed", "tilt"]
    env.action_space.action_names = ["glide", "flap"]
    return env


class Task(NamedTuple):
    make: Callable[[], gym.Env]
    steps: int
    max_rules: int
    aim: float
    episodes: int = 100


TASKS = {
    **{
        game: Task(partial(minatar, game), 2_000_000, 10, aim)
        for game, aim in {"Breakout": 35, "Asterix": 18, "SpaceInvaders": 50, "Seaquest": 6}.items()
    },
    "Freeway": Task(partial(minatar, "Freeway"), 2_000_000, 4, 65, 20),
    "Pong": Task(partial(Atari, "Pong"), 1_000_000, 8, 0, 10),
    "AtariFreeway": Task(partial(Atari, "Freeway"), 300_000, 4, 28, 5),
    "Boxing": Task(partial(Atari, "Boxing"), 300_000, 8, 40, 10),
    **{
        name: Task(partial(gym.make, f"popgym:popgym-{name}Easy-v0"), 200_000, 4, 0.99)
        for name in ("RepeatPrevious", "RepeatFirst", "PositionOnlyCartPole")
    },
    "FlappyBird": Task(flappy_bird, 1_000_000, 8, 100, 40),
    "highway": Task(highway, 50_000, 8, 24, 60),
}


def solved(task: Task, env: gym.Env, seed: int, steps: int) -> tuple[Any, Any, float]:
    """The solution, the evaluation of its text, and the CPU seconds of `solve`."""
    began = time.process_time()
    solution = gymlcs.solve(env, steps=steps, max_rules=task.max_rules, seed=seed, jobs=1)
    seconds = time.process_time() - began
    rules = RuleList.from_text(solution.policy.to_text(), env.observation_space, env.action_space)
    return solution, gymlcs.evaluate(rules, env, episodes=task.episodes, seed=SCORING_SEED), seconds


def report(name: str, seed: int, asked: argparse.Namespace) -> None:
    task = TASKS[name]
    env = Disguised(task.make(), seed) if asked.disguised else task.make()
    solution, score, seconds = solved(task, env, seed, asked.steps or task.steps)
    error = np.std(score.returns, ddof=1) / np.sqrt(task.episodes)
    earned = f"{score.mean_return:.3g} ± {error:.2g} (aim {task.aim})"
    spent = f"{solution.steps:,} steps and {seconds:.0f} s"
    print(f"{name}, seed {seed}: {earned} in {len(solution.policy.rules())} rules, after {spent}")
    print(f"{solution}\n" * asked.show, end="", flush=True)


def step_cost(name: str, seed: int, steps: int = 100_000) -> None:
    """The clock runs only inside `act` and `observe`."""
    env, spent = TASKS[name].make(), 0.0
    objects = gymlcs.solve(env, steps=20_000, max_rules=2, seed=seed, jobs=1).agent.config.objects
    agent = PGCS(env.observation_space, env.action_space, objects=objects, seed=seed)
    observation, _ = env.reset(seed=seed)
    idle = -sum(time.thread_time() - time.thread_time() for _ in range(2 * steps))
    for _ in range(steps):
        spent -= time.thread_time()
        action = agent.act(observation)
        spent += time.thread_time()
        observation, reward, terminated, truncated, _ = env.step(action)
        spent -= time.thread_time()
        agent.observe(observation, reward, terminated, truncated)
        spent += time.thread_time()
        if terminated or truncated:
            observation, _ = env.reset()
    print(f"{name}: {1e6 * (spent - idle) / steps:.1f} µs a step", flush=True)


def beside_ppo(name: str, seed: int, cap: float) -> None:
    """`solve` gets twice the steps until its list reaches the aim, and only that run counts."""
    task, steps = TASKS[name], 50_000
    solved(task, task.make(), seed, steps // 5)  # loads the machine code
    while True:
        _, score, seconds = solved(task, task.make(), seed, steps)
        print(f"{name}: solve has {score.mean_return:.3g} after {seconds:.1f} s, {steps:,} steps")
        if score.mean_return >= task.aim or (steps := 2 * steps) > task.steps:
            break
    model, seconds = ppo_for(task, seed), 0.0
    while seconds < cap:
        seconds -= time.process_time()
        model.learn(32_768, reset_num_timesteps=False)
        seconds += time.process_time()
        earned = np.mean([episode["r"] for episode in model.ep_info_buffer])
        if earned >= task.aim:
            break
    greedy = gymlcs.evaluate(
        lambda seen: int(model.predict(seen, deterministic=True)[0]), task.make(), episodes=10
    )
    result = f"{earned:.3g} in training and {greedy.mean_return:.3g} greedily"
    print(f"{name}: PPO has {result} after {seconds:.0f} s, {model.num_timesteps:,} steps")


def ppo_for(task: Task, seed: int) -> Any:
    """The Zoo's settings for Atari, with the best of three networks and rates on Freeway."""
    (torch := importlib.import_module("torch")).set_num_threads(1)
    make_vec_env = importlib.import_module("stable_baselines3.common.env_util").make_vec_env
    settings: dict[str, Any] = {"n_steps": 128, "batch_size": 256, "n_epochs": 4, "ent_coef": 0.01}
    settings |= {"learning_rate": 1e-3, "seed": seed, "device": "cpu"}
    settings["policy_kwargs"] = {"net_arch": [128], "activation_fn": torch.nn.ReLU}
    ppo = importlib.import_module("stable_baselines3").PPO
    return ppo("MlpPolicy", make_vec_env(task.make, 16, seed), **settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), metavar="TASK")
    parser.add_argument("--seeds", type=int, nargs="+", default=[401, 402, 403])
    parser.add_argument("--steps", type=int, help="in place of each task's own budget")
    parser.add_argument("--disguised", action="store_true")
    parser.add_argument("--show", action="store_true", help="print each solution")
    parser.add_argument("--step", action="store_true", help="time PGCS's own step")
    parser.add_argument("--ppo", type=float, metavar="CAP", help="the most CPU seconds for PPO")
    asked = parser.parse_args()
    for name in asked.tasks:
        for seed in asked.seeds:
            if asked.step:
                step_cost(name, seed)
            elif asked.ppo:
                beside_ppo(name, seed, asked.ppo)
            else:
                report(name, seed, asked)


if __name__ == "__main__":
    main()
