"""Finds "me" among the objects: the one whose moves my actions explain best."""

import math
from typing import Any

import numpy as np

from gymlcs.encoding.observations import Observations
from gymlcs.encoding.scene import HEADINGS, Scene
from gymlcs.solving.offers.walk import Walk, explained

_USUALLY, _LEAST_EXPLAINED = 0.9, 0.03
_OUTLIERS = 0.02
"""Of the moves in a table, on each side. An object that starts afresh jumps."""
_SIDES = "width", "height"
_DRIFT = 3
"""An axis drifts if my mean move along it is so many standard deviations."""
_STILL = 0.25
"""Along an axis on which actions move me by less than this share, I am as large as on the other."""
_HEADWAY = 0.5
"""In steps of travel."""


def objects_in(walk: Walk, observations: Observations) -> dict[str, Any] | None:
    """The setting `objects`. None if nothing obeys the actions, and the space names no `me`."""
    scene = Scene(observations, {"me": 0})
    frames = walk.rows[:, scene.places].reshape(-1, *scene.leaf.shape)
    present, places, features = (_in_grid if scene.is_grid else _in_table)(frames, scene)

    def moves(slot: int, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps = walk.followed[present[walk.followed, slot] & present[walk.followed + 1, slot]]
        return values[steps + 1, slot] - values[steps, slot], walk.actions[steps]

    def obedience(slot: int) -> float:
        changes, actions = moves(slot, features)
        if present[:, slot].mean() < _USUALLY or not len(changes):
            return 0.0
        usual = changes.clip(*np.quantile(changes, [_OUTLIERS, 1 - _OUTLIERS], axis=0))
        return max(
            explained(it, actions) for it in (np.sign(changes) if scene.is_grid else usual).T
        )

    if hasattr(scene.leaf.space, "me"):
        me = Scene(observations, {"me": scene.leaf.space.me}).me
    elif obedience(me := max(range(len(scene.slots)), key=obedience)) < _LEAST_EXPLAINED:
        return None
    is_first_named = scene.slots.index(scene.slots[me]) == me
    setting: dict[str, Any] = {"me": scene.slots[me] if is_first_named else me}
    if scene.is_grid:
        alone = (frames.sum(axis=(1, 2)).max(axis=0) == 1) & (present.mean(axis=0) > _USUALLY)
        single = [kind for at, kind in enumerate(scene.slots) if alone[at] and at != me]
        return setting | ({"single": single} if single else {})
    if not len((own := moves(me, places))[0]):
        return setting
    return setting | _measures(scene, frames[present[:, me], me], places[present], *own)


def _in_grid(frames: np.ndarray, _: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By step and slot: whether there is just one object, its place, and what may change of it."""
    rows, columns = np.indices(frames.shape[1:3])
    places = np.einsum("tyxc,ayx->tca", frames, [columns, rows])
    return frames.sum(axis=(1, 2)) == 1, places, places


def _in_table(frames: np.ndarray, scene: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    column = scene.columns.index
    present = np.ones(frames.shape[:2], bool)
    if "present" in scene.columns:
        present = frames[..., column("present")] != 0
    return present, frames[..., [column("x"), column("y")]], frames


def _measures(
    scene: Scene, mine: np.ndarray, places: np.ndarray, moves: np.ndarray, actions: np.ndarray
) -> dict[str, Any]:
    """Without a width or a height, I am as large as the difference that an action makes; and along
    a heading, as long as the room that I need ahead.
    """
    means = [moves[actions == action].mean(axis=0) for action in np.unique(actions)]
    strides, columns = np.ptp(means, axis=0), scene.columns
    strides[strides <= _STILL * strides.max()] = strides.max() or 1.0
    field = [_short(end, np.ptp(it) / 100) for it in places.T for end in (it.min(), it.max())]
    found: dict[str, Any] = {}
    for axis, along in enumerate(moves.T):
        if abs(along.mean()) > _DRIFT * along.std():
            found["heading"] = HEADINGS[2 * axis + int(along.mean() > 0)]
            field[2 * axis : 2 * axis + 2] = 0, 0
            strides[axis] = max(strides[axis], _HEADWAY * abs(along.mean()))
            break
    given = [np.median(mine[:, columns.index(it)]) if it in columns else 0 for it in _SIDES]
    size = [_short(it, it / 10) for it in np.where(np.greater(given, 0), given, strides)]
    return {"size": size, "field": field} | found


def _short(number: float, slack: float) -> float:
    """With no digit that is worth less than a tenth of the slack."""
    digits = -math.floor(math.log10(slack)) if slack > 0 else 9
    rounded = round(float(np.clip(number, -1e9, 1e9)), digits)
    return int(rounded) if rounded.is_integer() else rounded
