"""`gymlcs train` and `gymlcs evaluate`."""

import shutil
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from gymnasium import Env
from typer import Argument, Exit, Option

import gymlcs
from gymlcs.cli import options

EPISODES = 100


def train(
    agent_name: options.AgentName,
    env_id: options.EnvId,
    resume_from: Annotated[Path | None, Argument(metavar="FILE", hidden=True)] = None,
    steps: options.Steps = options.DEFAULT_STEPS,
    seed: options.Seed = 0,
    out: Annotated[
        Path | None, Option(metavar="FILE", dir_okay=False, help="Save the agent here.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on training the agent in FILE, or else the one in --out.")
    ] = False,
    checkpoint_every: Annotated[
        int, options.count_option(help="Steps between saves to --out.")
    ] = 50_000,
    settings: options.Settings = None,
    env_arguments: options.EnvArguments = None,
) -> None:
    """Train an agent, then evaluate it.

    Ctrl-C stops training and saves to --out.
    """
    from gymlcs.experiments.lookup import find_agent, make_env
    from gymlcs.training import Checkpoint

    if resume_from and not resume:
        raise ValueError(f"unexpected argument {resume_from}: did you mean --out or --resume?")
    source = (resume_from or out) if resume else None
    if resume and source is None:
        raise ValueError("--resume needs the file to go on from: --resume FILE")
    out = out or source
    given, arguments = options.values(settings), options.values(env_arguments)
    if "seed" in given:
        raise ValueError("seed is no setting: use --seed")

    with closing(make_env(env_id, arguments)) as env:
        agent = find_agent(agent_name)(env.observation_space, env.action_space, seed=seed, **given)
        if source:
            agent = _resumed(source, env, agent, list(given))
        with _stop_on_ctrl_c() as stop:
            callbacks: list[Any] = [stop]
            if out:
                callbacks.append(Checkpoint(out, every=checkpoint_every))
                if not (source and source.resolve() == out.resolve()):
                    _back_up(out)
                agent.save(out)  # a failure to save should not wait for the training
            history = gymlcs.train(agent, env, steps=steps, seed=seed, callbacks=callbacks)

        rules = agent.population_figures().get("rules")
        print(
            f"{'Interrupted after' if stop.asked else 'Trained for'} {history.steps:,} steps "
            f"({history.episodes:,} episodes){'' if rules is None else f', {rules:,} rules'}."
        )
        if out:
            print(f"Saved to {out}.")
        if stop.asked:
            raise Exit(options.INTERRUPTED)
        _print_evaluation(agent, env, EPISODES, seed)


def evaluate(
    file: options.AgentFile,
    env_id: options.EnvId,
    episodes: Annotated[int, options.count_option(help="Episodes to play.")] = EPISODES,
    seed: options.Seed = 0,
    env_arguments: options.EnvArguments = None,
) -> None:
    """Evaluate a saved agent's greedy policy."""
    from gymlcs.experiments.lookup import make_env

    with closing(make_env(env_id, options.values(env_arguments))) as env:
        _print_evaluation(load_for(file, env), env, episodes, seed)


def _print_evaluation(agent: Any, env: Env, episodes: int, seed: int) -> None:
    from gymlcs.envs.starts import exhaustive_starts, whole_passes
    from gymlcs.experiments.measures import known_optimum, natural_measure

    starts = exhaustive_starts(env)
    episodes = whole_passes(episodes, starts)
    result = gymlcs.evaluate(agent, env, episodes=episodes, seed=seed, starts=starts)
    print(f"Greedy policy: {result}.")
    measure = natural_measure(env)
    if (optimum := known_optimum(measure, env)) is not None:
        score = measure.of_evaluation(result)
        print(f"{measure.heading.capitalize()}: {score:.4g} (optimum {optimum:.4g}).")


def load_for(file: Path, env: Env) -> Any:
    agent = gymlcs.load(file)
    try:
        if agent.action_space != env.action_space:
            raise ValueError(f"it acts in {agent.action_space}, not {env.action_space}")
        observation, info = env.reset(seed=0)
        agent.predict(observation, info=info)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{file} was trained on another kind of environment: {error}") from error
    return agent


def _resumed(file: Path, env: Env, asked: Any, setting_names: list[str]) -> Any:
    """Load the agent in `file`, which must be what the command line asks for."""
    agent = load_for(file, env)
    if type(agent) is not type(asked):
        raise ValueError(f"{file} holds {type(agent).__name__}, not {type(asked).__name__}")
    for name in setting_names:
        if (saved := getattr(agent.config, name)) != getattr(asked.config, name):
            raise ValueError(f"{file} was trained with {name}={saved}, which cannot be changed")
    return agent


def _back_up(file: Path) -> None:
    """A forgotten --resume loses nothing, however often it is forgotten."""
    if file.is_file() and file.stat().st_size:
        names = (Path(f"{file}.bak{number if number > 1 else ''}") for number in count(1))
        backup = shutil.copy2(file, next(name for name in names if not name.exists()))
        print(f"The previous {file} is kept as {backup}.")


class _StopRequest:
    every = 20
    asked = False

    def __call__(self, state: object) -> bool:
        return self.asked


@contextmanager
def _stop_on_ctrl_c() -> Iterator[_StopRequest]:
    """Yield a callback that stops training between two steps, where the agent is whole."""
    stop = _StopRequest()

    def ask(*_: object) -> None:
        stop.asked = True
        signal.signal(signal.SIGINT, previous)  # a second Ctrl-C stops at once

    previous = signal.signal(signal.SIGINT, ask)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)
