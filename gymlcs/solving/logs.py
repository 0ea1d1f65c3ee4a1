"""Reads a log, a Minari data set or a data frame, as the inputs and actions of its steps."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gymlcs.encoding import minigrid, portable
from gymlcs.envs.base import named
from gymlcs.model.language import Language
from gymlcs.tables import cells
from gymlcs.tables.table import Table, listed, read_labels, repeated

# Which columns of a log are no part of the observation: by their names, and by their values.


def _any_of(names: str) -> re.Pattern[str]:
    """Each may be a plural, and may be numbered as the part of a vector is."""
    return re.compile(rf"({'|'.join(names.split())})(s|es)?(_\d+)*")


_OBSERVED = "(ob|obs|observation|state)s?"
ACTION = _any_of("action act")
EPISODE = _any_of(
    "(collector_)?(episode|eps?|traj|trajectory|rollout)_?(id|idx|index|no|num|number) "
    "episode ep traj trajectory"
)
START = _any_of("episode_start is_first is_init")
END = _any_of(
    "(next_)?(is_)?(done|terminal|terminated|termination|truncated|truncation|timeout) "
    "is_last time_limit_truncated"
)
_OUTCOME = _any_of(
    r"(next_|original_|episode_|total_|cum_|cumulative_|discounted_|mc_)?(rew|reward|return) "
    r"(return|reward)s?_to_go rtg advantage adv value_target td_error next_success infos?(_.*)? "
    r"(sample_|action_|act_|old_)?(log_?prob|logp|logit) action_(prob|dist_input) vf_pred values "
    r"(state|action|chosen_action|q)_value values_bootstrapped episode_length state_out(_.*)? "
    rf"(next|new|final|terminal)_?{_OBSERVED}(_.*)? {_OBSERVED}_?(next|new|prime|tp1)(_.*)? "
    r"unroll_id env_id agent_index frame_index"
)
_OBSERVATION = re.compile(r"(obs|observations?)(_.*)?")
_BESIDE_AN_OBSERVATION = _any_of(
    r"r t v_s value discount weight policy(_.*)? success is_success cost mask loc scale prob "
    r"index timestamp step_count"
)
"""Libraries use these words for what they record, but a plant may use them for its sensors."""
_LATER = re.compile(r"(?:next|new)_(.+)|(.+)_(?:next|new|after|prime|tp1)")
_EARLIER = re.compile(r"(.*_)?(prev|previous|last|lag|lagged|past|prior|tm1)(_.*)?")
_MOSTLY, _FEWEST_CHANGES, _ROWS_COMPARED = 0.7, 8, 5000


def plain(name: str) -> str:
    """`nextObs[0]`, `next.obs.0` and `('next', 'obs', 0)` all become `next_obs_0`."""
    return "_".join(map(str.lower, re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+", name)))


def named_as_outcomes(names: Collection[str]) -> list[str]:
    """As RLlib, Tianshou, D4RL, d3rlpy, Stable-Baselines3, TorchRL, LeRobot and RLDS name them."""
    words = {name: plain(name).replace("tp_1", "tp1") for name in names}
    patterns = [ACTION, EPISODE, START, END, _OUTCOME]
    if any(_OBSERVATION.fullmatch(it) and not _OUTCOME.fullmatch(it) for it in words.values()):
        patterns.append(_BESIDE_AN_OBSERVATION)

    def is_outcome(name: str) -> bool:
        later = _LATER.fullmatch(words[name])
        stem = later and (later[1] or later[2])
        if stem and {stem, f"{stem}_before"} & {*words.values()}:
            return True
        in_next = re.match(r"\W*next['\"]?[./,]", name)
        return bool(in_next) or any(it.fullmatch(words[name]) for it in patterns)

    return list(filter(is_outcome, names))


def copies_of_the_next_row(columns: dict[str, NDArray[Any]], episodes: NDArray[Any]) -> list[str]:
    """The columns that already hold what another will hold in the episode's next step.

    Every column does so beside its own past, which only a name such as `prev_level` tells apart.
    """
    order = np.argsort(episodes, kind="stable")[:_ROWS_COMPARED]
    goes_on = episodes[order[1:]] == episodes[order[:-1]]
    now, then = (
        np.array([[*map(hash, column[rows[goes_on]].tolist())] for column in columns.values()])
        for rows in (order[:-1], order[1:])
    )
    leads = np.zeros((len(columns), len(columns)), bool)
    for other, name in enumerate(columns):
        changes = now[other] != then[other]
        if changes.sum() >= _FEWEST_CHANGES and not _EARLIER.fullmatch(plain(name)):
            same = now == then[other]
            leads[:, other] = np.minimum(same.mean(1), same[:, changes].mean(1)) >= _MOSTLY
    vectors = np.array([re.sub(r"\[\d+\]$", "", name) for name in columns])
    leads &= ~leads.T & (vectors[:, None] != vectors)  # one vector may hold its own past
    return [name for name, row in zip(columns, leads, strict=True) if row.any()]


def goes_with(column: NDArray[Any], actions: NDArray[np.int64]) -> bool:
    """Whether each action has one value of this column, which no other action has."""
    values = column.tolist()
    return (
        1
        < len(set(actions.tolist()))
        == len(set(values))
        == len({*zip(values, actions, strict=True)})
    )


FEWEST_STEPS = 10
_ACTION = {"action", "actions", "act"}
_AROUND_NUMBERS = re.compile(r",\s*(dtype|device)=[^,)]*|[\w.]*\(|[][),]")
"""All else in a vector as Python, NumPy and PyTorch print it."""
_VECTOR = re.compile(r"\s*(array\(|tensor\(|\[|\().*[])]\s*", re.DOTALL)

Columns = dict[str, NDArray[Any]]


class LoggedDecisions(NamedTuple):
    language: Language
    inputs: NDArray[np.float64]
    actions: NDArray[np.int64]
    episodes: NDArray[np.int64]
    """A number for each step's episode. They are all 0 if the log does not tell."""
    notes: list[str]


def read_log(log: Any, keep: Any) -> LoggedDecisions:
    if hasattr(log, "iterate_episodes"):
        return _from_minari(log)
    if not _ACTION & {plain(str(name)) for name in getattr(log, "columns", ())}:
        raise TypeError("imitate takes a Minari data set, or a DataFrame with a column 'action'")
    return _from_frame(log, [keep] if isinstance(keep, str) else list(keep or ()))


def _check_length(steps: int) -> None:
    if steps < FEWEST_STEPS:
        raise ValueError(f"the log has {steps} steps, and needs at least {FEWEST_STEPS}")


def _from_minari(log: Any) -> LoggedDecisions:
    if isinstance(log.action_space, spaces.Box):
        raise ValueError(f"imitate needs discrete actions, not {log.action_space}")
    episodes, space = list(log.iterate_episodes()), log.observation_space
    lengths = [len(episode.actions) for episode in episodes]
    _check_length(sum(lengths))
    if minigrid.is_minigrid(space) and isinstance(space.spaces.get("mission"), spaces.Text):
        # Minari cannot store a mission's space. As BabyAI's, this one takes any text.
        any_mission = portable.rebuild({"type": "Mission", "missions": []})
        space = spaces.Dict({**space.spaces, "mission": any_mission})
    language = Language(space, log.action_space, {"mission_words": True})
    inputs = [
        language.observations.numbers(_first(length, episode.observations), (length,))
        for episode, length in zip(episodes, lengths, strict=True)
        if length
    ]
    actions = [language.actions.index(it) for episode in episodes for it in episode.actions]
    numbers = np.repeat(np.arange(len(episodes)), lengths)
    return LoggedDecisions(language, np.concatenate(inputs), np.array(actions), numbers, [])


def _first(count: int, batch: Any) -> Any:
    """An episode has one more observation than actions."""
    if isinstance(batch, Mapping):
        return {key: _first(count, part) for key, part in batch.items()}
    return tuple(_first(count, it) for it in batch) if isinstance(batch, tuple) else batch[:count]


def _from_frame(frame: Any, keep: list[str]) -> LoggedDecisions:
    _check_length(len(frame))
    if twice := repeated([*map(str, frame.columns)]):
        raise ValueError(f"the log repeats the column {listed(twice)}")
    given = {str(name): frame[name].to_numpy() for name in frame.columns}
    if unknown := [name for name in keep if name not in given]:
        raise ValueError(f"keep names {listed(unknown)}, which the log does not have")
    action = "action" if "action" in given else next(n for n in given if plain(n) in _ACTION)
    action_space, actions = _actions(dict(_spread(action, given[action])))
    episodes, logged = _episodes(given), actions >= 0
    left_out = [n for n in named_as_outcomes(given) if n not in keep and n != action]
    parts = {n: dict(_spread(n, given[n])) for n in given if n not in (action, *left_out)}
    columns = {name: column for part in parts.values() for name, column in part.items()}
    kept = [name for whole in keep if whole != action for name in parts[whole]]
    twins = [n for n, it in columns.items() if goes_with(it[logged], actions[logged])]
    copies = [n for n in twins if len(columns) > 1 and _is_copy(n, columns[n], given[action])]
    ahead = copies_of_the_next_row(columns, episodes) if columns else []
    left_out += [n for n in columns if n in (*copies, *ahead) and n not in kept]
    columns = {name: column[logged] for name, column in columns.items() if name not in left_out}
    if not columns:
        raise ValueError(f"the log has no observation, only the columns {listed(list(given))}")
    _check_length(logged.sum())
    in_vectors = [name for name in columns if name not in given and name.endswith("]")]
    declared = [n for n in frame.columns if str(frame[n].dtype) == "category" and n in columns]
    space, batch = _observations(columns, declared, [*in_vectors, *kept])
    language = Language(space, action_space, {})
    inputs = language.observations.numbers(batch, (int(logged.sum()),))
    notes = [f"left out, as no part of the observation: {listed(left_out, 30)}."] * bool(left_out)
    if suspects := [name for name in twins if name not in (*left_out, *kept)]:
        notes.append(f"{listed(suspects)} alone gives the action away: drop it if it records that.")
    if not logged.all():
        notes.append(f"left out {np.sum(~logged):,} rows that have no action.")
    return LoggedDecisions(language, inputs, actions[logged], episodes[logged], notes)


def _observations(columns: Columns, categorical: list[str], keep: list[str]) -> tuple[Any, Any]:
    """Their space, and all of them. One vector stays a vector, as its environment gives it."""
    import pandas as pd

    frame = pd.DataFrame(columns)
    table = Table(frame, categorical, keep=[name for name in keep if name in columns])
    table.warn_of_left_out()
    used = frame[[name for name in columns if name not in table.left_out]]
    vectors = {name.rpartition("[")[0] if name in keep else "" for name in used}
    if len(vectors) == 1 and "" not in vectors and np.isfinite(used).all(axis=None):
        box = spaces.Box(-np.inf, np.inf, used.shape[1:], np.float64)
        return named(box, feature_names=list(used)), used.to_numpy()
    return table.space, table.observations


def _is_copy(name: str, column: NDArray[Any], actions: NDArray[Any]) -> bool:
    """Of a column that goes with the action, which a sensor such as a red light may do too."""
    pairs = zip(column.tolist(), actions.tolist(), strict=True)
    is_named = _ACTION & {*plain(name).split("_")}
    return bool(is_named) or all(cells.category(a) == cells.category(b) for a, b in pairs)


def _actions(parts: Columns) -> tuple[Any, NDArray[np.int64]]:
    """The space, and each row's index in it or -1. Numbers stay, and words are sorted."""
    sizes, starts, indices = [], [], []
    for column in parts.values():
        if any(isinstance(it, float) for it in cells.distinct_values(column)):
            raise ValueError("imitate needs discrete actions: whole numbers, words or Booleans")
        classes, codes = read_labels(column, len(column), "the column 'action'")
        if any(type(label) is not int for label in classes):
            if len(parts) > 1:
                raise ValueError("the parts of an action must be whole numbers")
            return named(spaces.Discrete(len(classes)), action_names=[*map(str, classes)]), codes
        sizes.append(classes[-1] - classes[0] + 1)
        starts.append(classes[0])
        indices.append(np.where(codes < 0, -1, np.array(classes)[codes] - classes[0]))
    if len(parts) == 1:
        return spaces.Discrete(sizes[0], start=starts[0]), indices[0]
    joint = np.ravel_multi_index(indices, sizes, mode="clip")
    return spaces.MultiDiscrete(sizes, start=starts), np.where(np.min(indices, 0) < 0, -1, joint)


def _episodes(columns: Columns) -> NDArray[np.int64]:
    """From a column that numbers them, or else from the flags of their starts and ends."""
    starts = np.zeros(len(next(iter(columns.values()))), bool)
    for name, column in columns.items():
        if EPISODE.fullmatch(plain(name)):
            numbers: dict[str, int] = {}
            return np.array([numbers.setdefault(str(it), len(numbers)) for it in column.tolist()])
        ends = END.fullmatch(plain(name))
        if ends or START.fullmatch(plain(name)):
            flags = np.array([bool(re.search("true|^\\W*1", str(it).lower())) for it in column])
            starts |= np.roll(flags, 1 if ends else 0)
    return starts.cumsum()


def _spread(name: str, column: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """A column of vectors or dictionaries as one column for each of their numbers."""
    values = column.tolist() if column.dtype == object else []
    if keys := dict.fromkeys(key for it in values if isinstance(it, Mapping) for key in it):
        for key in keys:
            inner = (it.get(key) if isinstance(it, Mapping) else None for it in values)
            yield from _spread(f"{name}.{key}", np.fromiter(inner, object))
        return
    vectors = [*map(_vector, values)]
    sizes = {len(it) for it in vectors if it is not None}
    others = (cell for cell, it in zip(values, vectors, strict=True) if it is None)
    if not sizes or any(cells.category(cell) is not None for cell in others):
        if any(isinstance(it, str) and "..." in it and _VECTOR.fullmatch(it) for it in values):
            raise ValueError(f"the vectors in the column {name!r} were cut short with '...'")
        yield name, column
    elif len(sizes) > 1:
        raise ValueError(
            f"the column {name!r} has vectors of {min(sizes)} and {max(sizes)} numbers"
        )
    else:
        gap = np.full(size := sizes.pop(), np.nan)
        matrix = np.array([gap if it is None else it for it in vectors])
        yield from ((f"{name}[{at}]" if size > 1 else name, matrix[:, at]) for at in range(size))


def _vector(cell: Any) -> NDArray[np.float64] | None:
    if isinstance(cell, str) and _VECTOR.fullmatch(cell):
        cell = _AROUND_NUMBERS.sub(" ", cell).replace("True", "1").replace("False", "0").split()
    elif isinstance(cell, str | bytes) or not hasattr(cell, "__len__"):
        return None
    try:
        return np.asarray(cell, float).ravel()
    except (ValueError, TypeError):
        return None
