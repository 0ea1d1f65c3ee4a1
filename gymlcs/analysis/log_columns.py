"""Which columns of a log are no part of the observation: by their names, and by their values."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray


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
