"""Self-play: one agent in every seat of a PettingZoo game."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from gymlcs.training.checks import misfit


def is_game(env: Any) -> bool:
    """By its interface, so that PettingZoo need not be installed. Each player has its spaces."""
    per_player = (getattr(env, name, None) for name in ("observation_space", "action_space"))
    return all(map(callable, per_player)) and not isinstance(env, type)


class Contestant:
    """A seat, and what it has earned in the running game."""

    def __init__(self, agent: Any, game: Any, name: Any) -> None:
        spaces = SimpleNamespace(
            observation_space=game.observation_space(name), action_space=game.action_space(name)
        )
        if cause := misfit(agent, spaces):
            raise ValueError(f"the agent cannot play as {name!r}: {cause}")
        self.seat, self.total, self.length = agent.seat(), 0.0, 0
        self.awaits_outcome = False


def self_play(agent: Any, game: Any, seed: int | None) -> Iterator[tuple[float, int] | None]:
    """Play for ever. After each move that is learned from, give None or, if that seat's episode
    has ended, its return and its length."""
    players: dict[Any, Contestant] = {}
    play = _in_turns if hasattr(game, "agent_iter") else _all_at_once
    while True:
        moves: dict[Any, Any] = {}
        for name, (observation, reward, terminated, truncated, info) in play(game, seed, moves):
            player = players.get(name) or players.setdefault(name, Contestant(agent, game, name))
            had_moved = player.awaits_outcome
            moves[name] = player.seat.turn(observation, reward, terminated, truncated, info)
            player.awaits_outcome = not (terminated or truncated)
            if had_moved:
                player.total, player.length = player.total + float(reward), player.length + 1
                yield None if player.awaits_outcome else (player.total, player.length)
            if not player.awaits_outcome:
                player.total, player.length = 0.0, 0
        if not moves:
            raise ValueError("the game has no players after its reset")
        seed = None


def _in_turns(game: Any, seed: int | None, moves: dict[Any, Any]) -> Iterator[Any]:
    """One game. The caller answers each player's outcome by putting its move in `moves`."""
    game.reset(seed=seed)
    for name in game.agent_iter():
        yield name, game.last()
        game.step(moves[name])


def _all_at_once(game: Any, seed: int | None, moves: dict[Any, Any]) -> Iterator[Any]:
    """As `_in_turns`."""
    observations, infos = game.reset(seed=seed)
    for name in game.agents:
        yield name, (observations[name], 0.0, False, False, infos.get(name))
    while playing := list(game.agents):
        *outcomes, infos = game.step({name: moves[name] for name in playing})
        for name in dict.fromkeys([*playing, *game.agents]):
            yield name, (*(outcome[name] for outcome in outcomes), infos.get(name))
