"""An experiment's folder: what it holds, and each finished run."""

import hashlib
import json
import platform
import re
import sys
import warnings
import zipfile
import zlib
from collections.abc import Iterable
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from gymlcs import __version__, atomic
from gymlcs.experiments.execution import Record, RunOutput
from gymlcs.experiments.files_used import file_digest
from gymlcs.experiments.identity import differences, is_drawn
from gymlcs.experiments.plan import Key, Pair, Plan
from gymlcs.experiments.provenance import Origin, Provenance
from gymlcs.experiments.recipe import RecipeError

MANIFEST, LEDGER, OUTDATED = "experiment.json", "digests.json", "outdated"
DRAWINGS = "report.html", "curves.png", "curves.pdf", "trials.png", "trials.pdf"
SUMMARIES = "results.csv", "results.md", *DRAWINGS
_RUN_FILES = {"agents": "lcs", "failures": "txt", "runs": "json"}
_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)[\d¹²³]", re.IGNORECASE)
"""Windows keeps these names for devices."""


class Folder:
    """Creates the folder for `plan`, or opens it if it holds that same experiment.

    Runs whose code or data have changed are set aside. `close` ends the call's use of it.
    """

    def __init__(self, path: Path, plan: Plan) -> None:
        self.path = path
        self._env_names = _file_names(task.label for task in plan.tasks)
        for label, name in self._env_names.items():
            if _RESERVED.fullmatch(name) and not (path / "runs" / name).is_dir():
                self._env_names[label] = _with_checksum(name, label)
        self._agent_names = _file_names(plan.agents)
        experiment = {"gymlcs": __version__, **plan.identity}
        self.versions = {"python": platform.python_version(), "gymlcs": __version__} | {
            name: version(name) for name in ("gymnasium", "minigrid", "numba", "numpy", "scipy")
        }
        if (path / MANIFEST).exists():
            self._check(experiment, plan)
        elif path.exists() and any(not entry.name.startswith(".") for entry in path.iterdir()):
            raise FileExistsError(f"{path} holds other files: choose a new or empty folder")
        for origin in plan.origins.values():
            for file in origin.unloaded_edits():
                raise RecipeError(
                    f"{file} was edited after it was imported: reload it, or start Python again"
                )
        ledger = self._stored_ledger()
        self._published: dict[str, str] = ledger["published"]
        self._written: set[Path] = set()
        self._ledger_text = ""
        self._provenances = self._without_outdated_runs(plan, ledger["runs"])
        manifest = {"experiment": experiment, "versions": self.versions}
        self.publish(MANIFEST, json.dumps(manifest, indent=1, ensure_ascii=False))

    def close(self) -> None:
        for provenance in self._provenances.values():
            provenance.settle(self._written)
        self._save_ledger()

    def _stored_ledger(self) -> dict[str, Any]:
        """Earlier releases kept none."""
        try:
            ledger = json.loads((self.path / LEDGER).read_bytes())
            runs = {(it["env"], it["agent"]): it for it in ledger["runs"]}
            return {"published": dict(ledger["published"]), "runs": runs}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {"published": {}, "runs": {}}

    def _save_ledger(self) -> None:
        runs = [
            {"env": env, "agent": agent, **provenance.as_json()}
            for (env, agent), provenance in self._provenances.items()
        ]
        text = json.dumps({"published": self._published, "runs": runs}, indent=1)
        if text != self._ledger_text:
            self._write(LEDGER, text)
            self._ledger_text = text

    def _without_outdated_runs(self, plan: Plan, stored: dict[Pair, Any]) -> dict[Pair, Provenance]:
        """Move those runs, and the tables that show them, to a new folder under `OUTDATED`."""
        names = (self.path / OUTDATED / str(number) for number in count(1))
        aside = next(name for name in names if not name.exists())
        provenances = {}
        for pair, origin in plan.origins.items():
            keys = [(*pair, seed) for seed in plan.identity["seeds"]]
            files = [self._name(kind, key) for kind in _RUN_FILES for key in keys]
            runs = [it for key in keys if (it := self.path / self._name("runs", key)).exists()]
            provenance = Provenance(origin, stored.get(pair) if runs else None)
            if runs and (cause := provenance.change() if pair in stored else _edit(origin, runs)):
                self._move([*SUMMARIES, *files], aside)
                provenance = Provenance(origin)
                print(
                    f"{pair[1]} on {pair[0]} is to run again, since {cause}. "
                    f"Its earlier runs are kept in {aside}.",
                    file=sys.stderr,
                )
            provenances[pair] = provenance
        return provenances

    def _move(self, names: list[str], folder: Path) -> None:
        for name in names:
            if (file := self.path / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                file.rename(folder / name)

    def _check(self, experiment: dict, plan: Plan) -> None:
        try:
            manifest = json.loads((self.path / MANIFEST).read_text(encoding="utf-8-sig"))
            stored, self.versions = manifest["experiment"], manifest["versions"]
            found = list(differences(stored | {"gymlcs": __version__}, experiment))
            began_with = stored["gymlcs"]
        except (ValueError, KeyError, TypeError):
            found = [((), f"its {MANIFEST} cannot be read")]
        difference = next((text for at, text in found if not is_drawn(at, plan.describers)), None)
        if difference:
            raise FileExistsError(
                f"{self.path} holds a different experiment ({difference}): "
                "choose another folder, or delete this one"
            )
        if began_with != __version__:
            warnings.warn(
                f"{self.path} was begun with gymlcs {began_with}: its finished runs are kept, "
                f"and any others are done with {__version__}",
                stacklevel=2,
            )
        for label, env in experiment["envs"].items():
            for name, agent in env["agents"].items():
                env["agents"][name] = agent or stored["envs"][label]["agents"][name]

    def agent_file(self, key: Key) -> Path:
        """Where a run's trained agent is kept."""
        return self.path / self._name("agents", key)

    def records(self, key: Key) -> list[Record] | None:
        """A finished run's records; None if it is still to do, or a file of it is damaged."""
        try:
            records = json.loads((self.path / self._name("runs", key)).read_bytes())
            whole = all(record.keys() >= {"score", "train_seconds"} for record in records)
        except (FileNotFoundError, ValueError, TypeError, AttributeError):
            return None
        return records if whole and not _is_damaged(self.agent_file(key)) else None

    def store(self, outcome: RunOutput) -> None:
        """Keep an outcome. The records go last, since they mark the run as done."""
        self._provenances[outcome.key[:2]].note(outcome.files)
        self._written |= outcome.files.written
        self._save_ledger()
        log = self._name("failures", outcome.key)
        if outcome.error:
            self._write(log, outcome.traceback or outcome.error)
            return
        (self.path / log).unlink(missing_ok=True)
        for kind, content in ("agents", outcome.saved_agent), ("runs", json.dumps(outcome.records)):
            if content:
                # One is there only if the run's other file is gone or damaged, perhaps by an edit.
                atomic.back_up(self.path / (name := self._name(kind, outcome.key)))
                self._write(name, content)

    def publish(self, name: str, content: str | bytes) -> None:
        """Write a file that is meant for people, and keep the last one if somebody edited it."""
        content = content.encode() if isinstance(content, str) else content
        digest = hashlib.sha256(content).hexdigest()
        self._keep_edited(name, digest)
        self._write(name, content)
        self._published[name] = digest
        self._save_ledger()

    def withdraw(self, name: str) -> None:
        """Delete what was published, but keep it if somebody edited it."""
        self._keep_edited(name)
        (self.path / name).unlink(missing_ok=True)

    def _keep_edited(self, name: str, next_digest: str | None = None) -> None:
        file = self.path / name
        is_ours = file_digest(str(file)) in (self._published.get(name), next_digest)
        if not is_ours and (copy := atomic.back_up(file)):
            print(f"The previous {file} is kept as {copy}.", file=sys.stderr)

    def _write(self, name: str, content: str | bytes) -> None:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        atomic.write(path, content)

    def _name(self, kind: str, key: Key) -> str:
        env, agent, seed = key
        stem = f"{self._agent_names[agent]}-seed{seed}"
        return f"{kind}/{self._env_names[env]}/{stem}.{_RUN_FILES[kind]}"


def _edit(origin: Origin, runs: list[Path]) -> str | None:
    """Where no digests were kept, only the times of the files can tell."""
    began = min(run.stat().st_mtime for run in runs)
    for file in *origin.source_files(), *origin.files.read, *origin.named_files():
        if Path(file).is_file() and Path(file).stat().st_mtime > began:
            return f"{file} is newer than its runs"
    return None


def _is_damaged(agent_file: Path) -> bool:
    """By its checksums, which is much quicker than loading it. A deleted agent is not missed."""
    try:
        with zipfile.ZipFile(agent_file) as archive:
            return archive.testzip() is not None or not archive.namelist()
    except FileNotFoundError:
        return False
    except Exception:  # whatever a file provokes, the cause is the file
        return True


def _file_names(labels: Iterable[str]) -> dict[str, str]:
    """A name for each label that is safe, and distinct even where the file system ignores case."""
    names = {label: re.sub(r"[^\w+-]+", "-", label).strip("-")[:50] for label in labels}
    folded = [name.casefold() for name in names.values()]
    return {
        label: name if name and folded.count(name.casefold()) == 1 else _with_checksum(name, label)
        for label, name in names.items()
    }


def _with_checksum(name: str, label: str) -> str:
    return f"{name}_{zlib.crc32(label.encode()):08x}"
