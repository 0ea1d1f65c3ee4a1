"""`gymlcs watch`."""

from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Option

from gymlcs.cli import options, output
from gymlcs.cli.training import environment, load_for

MOST_FRAMES = 1_000
USUAL_RATE = 4


def watch(
    file: options.AgentFile,
    env_id: options.EnvId,
    episodes: Annotated[int, options.count_option(help="Episodes to play.")] = 3,
    seed: options.Seed = 0,
    fps: Annotated[
        float | None,
        Option(min=0.1, metavar="RATE", help="Steps a second. [default: the environment's]"),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", dir_okay=False, help="Write a GIF, with no window.")
    ] = None,
    env_arguments: options.EnvArguments = None,
    wrappers: options.Wrappers = None,
) -> None:
    """Watch a policy play, with the deciding rule beside each frame."""
    from gymlcs.analysis import film

    if out and out.suffix.lower() != ".gif":
        raise ValueError(f"--out writes a GIF, so its name must end in .gif, not {out.name}")
    arguments = [*(env_arguments or []), "render_mode=rgb_array"]
    with environment(env_id, arguments, seed, wrappers) as env:
        frames = film.frames(load_for(file, env), env, episodes, seed)
        rate = fps or env.metadata.get("render_fps") or USUAL_RATE
        if not out:
            film.show(frames, rate)
            return
        output.write(out, film.as_gif(islice(frames, MOST_FRAMES), rate))
        cut = f", which holds only the first {MOST_FRAMES:,} frames" * bool(next(frames, None))
    output.show(f"Wrote {out}{cut}.")
