"""What `solve` has found so far, in a folder, from which a second call goes on."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gymlcs import atomic
from gymlcs.encoding import portable
from gymlcs.lists.player import ListPlayer
from gymlcs.loading import load
from gymlcs.model.policy import Policy
from gymlcs.solving.entrants import Entrant
from gymlcs.training.rollout import Outcome
from gymlcs.training.simulator import Simulator

SUFFIXES = ".txt", ".lcs", ".py"
_STATE, _VERSION = "progress.json", 1
_PROBED_STEPS = 50
_OF_AN_ENTRANT = "steps", "episodes", "draws", "record_steps", "finished"


def files_for(out: Path) -> list[Path]:
    """The list as text, saved, and as a module; and last the folder of the progress."""
    stem = out.with_suffix("") if out.suffix.lower() in SUFFIXES else out
    return [Path(f"{stem}{suffix}") for suffix in (*SUFFIXES, ".progress")]


class Progress:
    """Without a folder it keeps nothing. Its files hold no code."""

    def __init__(self, folder: Path | None, seed: int | None) -> None:
        """A second call without a seed takes the first one's."""
        self.folder, self.seed, self.earlier_steps = folder, seed, 0
        self._state: dict[str, Any] = {}
        self._found: dict[str, Any] = {}
        self._saved: dict[str, Any] = {}
        """By an entrant's name, the agent that is in its file."""
        if not folder:
            return
        folder.mkdir(parents=True, exist_ok=True)
        with self._reading(), suppress(FileNotFoundError):
            self._found = dict(json.loads((folder / _STATE).read_bytes()))
        if seed is None:
            self.seed = self._found.get("seed", secrets.randbelow(2**30))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, OSError) as error:
            cause = f"cannot go on from {self.folder} ({error})"
            raise ValueError(f"{cause}: delete it to start afresh") from None

    def open(self, simulator: Simulator, task: Any) -> None:
        """`task` is all else that the user has asked for, but the budget."""
        self._simulator, env = simulator, simulator.env
        self._spaces = env.observation_space, env.action_space
        if self.folder:
            spaces = [portable.describe(space) for space in self._spaces]
            told = json.dumps([_VERSION, spaces, env.spec and env.spec.id, self.seed, task])
            self._task = hashlib.sha256(told.encode()).hexdigest()

    def resume(self, entrants: list[Entrant]) -> None:
        """Unless the task is another, or the environment has been changed since."""
        if not (self.folder and (found := self._found)):
            return
        with self._reading():
            if found["task"] != self._task or not self._plays_as_before(*found["probe"]):
                self._set_aside(self.folder)
                return
            self._state, self.earlier_steps = found, int(found["used"])
            self._restore_race(entrants)
            place = [int(found[name]) for name in ("used", "next_seed", "horizon")]
        if self.earlier_steps >= self._simulator.most_steps:
            spent = f"the work in {self.folder} has taken {self.earlier_steps:,} steps already"
            raise ValueError(f"{spent}: give more steps, or delete it to start afresh")
        self._simulator.go_on_from(*place)

    def _set_aside(self, folder: Path) -> None:
        """It may be long work, on a task to which the user will return."""
        folder.rename(atomic.backup_name(folder))
        folder.mkdir()

    def _plays_as_before(self, rules: Any, earned: float) -> bool:
        """An environment that ignores its seed cannot be told from a changed one."""
        policy = Policy.from_json(rules, *self._spaces)
        return (now := self._probe(policy)) in (earned, None) or now != self._probe(policy)

    def _probe(self, policy: Policy) -> float | None:
        with self._simulator.phase():
            return self._simulator.play(ListPlayer(policy), 0, most=_PROBED_STEPS).earned
        return None

    def __getitem__(self, key: str) -> Any:
        return self._state.get(key)

    def policy(self, key: str) -> Policy | None:
        return self[key] and Policy.from_json(self[key], *self._spaces)

    def note(self, **found: Any) -> None:
        if not self.folder:
            return
        simulator = self._simulator
        if "probe" not in self._state:
            self._state["probe"] = found["constant"].to_json(), self._probe(found["constant"])
        self._state |= {k: v.to_json() if isinstance(v, Policy) else v for k, v in found.items()}
        place = {"task": self._task, "seed": self.seed, "horizon": simulator.horizon}
        place |= {"used": simulator.used, "next_seed": simulator.next_seed}
        atomic.write(self.folder / _STATE, json.dumps(self._state | place, default=float))

    def note_agent(self, agent: Any) -> None:
        if self.folder:
            agent.save(self._file_of(name := type(agent).__name__))
            self.note(**{name: True})

    def agent(self, name: str) -> Any:
        """The one of this class that was noted, or None."""
        with self._reading():
            return self[name] and load(self._file_of(name))

    def note_race(self, entrants: list[Entrant]) -> None:
        standings = {}
        for entrant in (it for it in entrants if it.best) if self.folder else ():
            standing = {
                name: getattr(entrant, name) for name in (*_OF_AN_ENTRANT, "score", "record")
            }
            if entrant.best is not self._saved.get(entrant.name):
                entrant.best.save(self._file_of(entrant.name))
                self._saved[entrant.name] = entrant.best
            standings[entrant.name] = standing
        self.note(race=standings, listed=None)

    def _restore_race(self, entrants: list[Entrant]) -> None:
        for entrant in entrants:
            if not (standing := (self["race"] or {}).get(entrant.name)):
                continue
            file = self._file_of(entrant.name)
            if entrant.goes_on_with(load(file), self._simulator.clock.is_running):
                vars(entrant).update({name: standing[name] for name in _OF_AN_ENTRANT})
                entrant.best = self._saved[entrant.name] = load(file)
                entrant.score, entrant.record = (
                    [Outcome(*it) for it in standing[name]] for name in ("score", "record")
                )
            else:
                self._state |= {"race_settled": False, "listed": None}

    def _file_of(self, name: str) -> Path:
        assert self.folder
        return self.folder / f"{name}.lcs"
