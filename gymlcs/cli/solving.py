"""`gymlcs solve` and `gymlcs distill`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import gymlcs
from gymlcs.cli import options, output
from gymlcs.cli.training import environment, is_text, load_for, stoppable

MaxRules = Annotated[int | None, options.count_option(help="The most rules, counting the ELSE.")]
_SUFFIXES = ".txt", ".lcs", ".py"


def solve(
    env_id: options.EnvId,
    steps: Annotated[
        int | None, options.count_option(help="The most environment steps. [default: 4000000]")
    ] = None,
    seed: options.Seed = 0,
    max_rules: MaxRules = None,
    constraints: options.Constraints = None,
    out: Annotated[
        Path | None,
        Option(metavar="NAME", dir_okay=False, help="Write NAME.txt, NAME.lcs and NAME.py."),
    ] = None,
    env_arguments: options.EnvArguments = None,
    wrappers: options.Wrappers = None,
    jobs: options.Jobs = None,
) -> None:
    """Find a short list of rules for an environment, with the learner chosen for you.

    Ctrl-C, SIGTERM or an error in the environment gives the best so far.
    """
    from gymlcs.solving.solve import solved
    from gymlcs.training.factories import env_factory, wrapped

    make_env = wrapped(env_factory(env_id, options.values(env_arguments), Path()), wrappers)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)  # a failure should not wait for the race
    stem = out.with_suffix("") if out and out.suffix.lower() in _SUFFIXES else out
    files = [Path(f"{stem}{suffix}") for suffix in _SUFFIXES if out]
    with stoppable() as stop:
        solution = solved(make_env, steps, seed, max_rules, constraints or None, jobs)
        with stop.forcible(False):
            _deliver(solution, solution.policy, files)
        if files:
            output.show(f"# Written: {', '.join(map(str, files))}")


def distill(
    file: options.AgentFile,
    env_id: options.EnvId,
    max_rules: MaxRules = None,
    steps: Annotated[
        int | None, options.count_option(help="The most environment steps to use.")
    ] = None,
    seed: options.Seed = 0,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            dir_okay=False,
            help="Also write the list here: saved if .lcs, as a module if .py, or else as text.",
        ),
    ] = None,
    env_arguments: options.EnvArguments = None,
    wrappers: options.Wrappers = None,
) -> None:
    """Find a short list of rules that earns a saved agent's return."""
    if out and out.exists() and out.samefile(file) and not is_text(file):
        raise ValueError(f"--out would overwrite the teacher, {file}")
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
    with environment(env_id, env_arguments, seed, wrappers) as env, stoppable() as stop:
        teacher = load_for(file, env)
        policy = gymlcs.distill(teacher, env, max_rules=max_rules, steps=steps, seed=seed)
        with stop.forcible(False):
            _deliver(policy, policy, [out] if out else [])


def _deliver(result: Any, policy: Any, files: list[Path]) -> None:
    """A closed pipe does not cost the files, nor a full disk the printed list."""
    try:
        output.show(result)
    finally:
        for file in files:
            if file.suffix.lower() == ".lcs":
                output.make_room(file)
                policy.save(file)
            else:
                module = file.suffix.lower() == ".py"
                output.deliver(gymlcs.export_python(policy) if module else policy.to_text(), file)
