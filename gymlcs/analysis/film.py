"""Plays a policy, and draws each moment beside the rule that decides it."""

import io
import math
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from gymlcs.agents.rule_list import RuleList
from gymlcs.training.checks import check_fit
from gymlcs.training.normalise import normalised
from gymlcs.training.rollout import Rollout

HEIGHT, _PANEL, _MARGIN, _FONT_SIZE, _LINE, _COLUMNS = 320, 440, 16, 16, 22, 42
_MOST_LINES = 9


def frames(agent: Any, env: Any, episodes: int, seed: int) -> Iterator[Image.Image]:
    """One for each decision and each ending. `env` must render as `rgb_array`."""
    world, font = (
        normalised(env),
        ImageFont.truetype(font_manager.findfont("monospace"), _FONT_SIZE),
    )
    check_fit(agent, world)
    for episode in range(1, episodes + 1):
        rollout = Rollout(agent, world, seed + episode - 1)
        for _ in rollout.steps(math.inf):
            why = reason(agent, rollout.observation, rollout.state, rollout.info)
            yield _frame(world.render(), _status(episode, rollout), *why, font)
        yield _frame(world.render(), _status(episode, rollout), "The episode is over.", "", font)


def _status(episode: int, rollout: Rollout) -> str:
    return f"Episode {episode}, step {rollout.length}, return {rollout.earned:.4g}"


def reason(agent: Any, observation: Any, state: Any, info: Any) -> tuple[str, str]:
    """A heading and a rule: the first that matches and asks for the action that is taken.

    The constraints that apply stand above it.
    """
    why = agent.explain(observation, state, info=info)
    agreeing = (
        rule
        for rule in why.rules
        if isinstance(rule.action, str) or np.array_equal(rule.action, why.action)
    )
    above = "".join(f"{constraint}\n" for constraint in why._constraints)
    if (rule := next(agreeing, None)) is None:
        return f"No rule asks for action {why.action}.", above
    words = rule._in_words()
    tests = words["condition"].replace(" AND ", "\nAND ")
    text = f"IF {tests}\nTHEN {words['action']}"
    if not isinstance(agent, RuleList):
        return "The foremost rule behind the action:", above + text
    rules = agent.rules()
    number = rules.index(rule) + 1
    is_else = number == len(rules) and tests == "anything"
    text = f"ELSE {words['action']}" if is_else else text
    return f"Rule {number} of {len(rules)}:", above + text


def _frame(scene: Any, status: str, heading: str, rule: str, font: Any) -> Image.Image:
    if not isinstance(scene, np.ndarray):
        raise ValueError("the environment draws no picture: it needs the render mode rgb_array")
    width = round(scene.shape[1] * HEIGHT / scene.shape[0])
    frame = Image.new("RGB", (width + _PANEL, HEIGHT), "white")
    frame.paste(Image.fromarray(scene).resize((width, HEIGHT), Image.Resampling.BOX))
    wrapped = (textwrap.wrap(part, _COLUMNS, subsequent_indent="    ") for part in rule.split("\n"))
    lines = [line for part in wrapped for line in part]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 3 : -2] = ["..."]
    pen = ImageDraw.Draw(frame)
    for row, line in enumerate([status, "", heading, "", *lines]):
        place = width + _MARGIN, _MARGIN + row * _LINE
        pen.text(place, line, "dimgray" if row < 3 else "black", font)
    return frame


def as_gif(pictures: Iterable[Image.Image], rate: float) -> bytes:
    first, *rest = (picture.quantize(64) for picture in pictures)
    file, milliseconds = io.BytesIO(), max(1000 / rate, 20)  # browsers slow any shorter frame
    first.save(file, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)
    return file.getvalue()


def show(pictures: Iterable[Image.Image], rate: float) -> None:
    """In a window, until they end or it is closed. Pygame comes with MiniGrid."""
    import pygame

    pygame.display.init()
    try:
        if pygame.display.get_driver() == "offscreen":
            raise ValueError("there is no screen for a window: write a GIF with --out")
        pygame.display.set_caption("gymlcs watch")
        clock, window = pygame.time.Clock(), None
        for picture in pictures:
            if any(event.type == pygame.QUIT for event in pygame.event.get()):
                return
            window = window or pygame.display.set_mode(picture.size)
            window.blit(pygame.image.frombytes(picture.tobytes(), picture.size, "RGB"), (0, 0))
            pygame.display.flip()
            clock.tick(rate)
    finally:
        pygame.display.quit()
