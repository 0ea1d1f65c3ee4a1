"""What is known of a registered task, unless wrappers have changed it: names, and a target.

The words for the values and actions of Gymnasium's control tasks serve printing only.
"""

import math
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
from gymnasium import ActionWrapper, Env, ObservationWrapper, Wrapper, spaces
from gymnasium.vector import VectorEnv

from gymlcs.training.scaling import RealUnits, scaling_in

_Names = tuple[list[str], list[str]]


def _words(text: str) -> list[str]:
    return text.split(", ")


def _each(suffix: str, parts: Iterable[str]) -> list[str]:
    return [f"{part} {suffix}" for part in parts]


def _robot(pose: str, motion: str, joints: str, motors: str = "", extras: str = "") -> _Names:
    """MuJoCo gives the body's pose and the joints' angles, and then how fast each changes."""
    parts = _words(joints)
    values = [*_words(pose), *_each("angle", parts), *_words(motion), *_each("spin", parts)]
    for extra in filter(None, _words(extras)):
        name, count = extra.rsplit(" ", 1)
        values += [f"{name}[{number}]" for number in range(int(count))]
    return values, _each("torque", _words(motors or joints))


_UPRIGHT = "height, tilt", "vx, vz, tilt spin"
_FREE = "height, qw, qx, qy, qz", "vx, vy, vz, x spin, y spin, z spin"
_ARM = _words("pan, lift, upper roll, elbow, forearm roll, wrist, wrist roll")
_LIMBS = (
    "abdomen x, right hip x, right hip z, right hip y, right knee, left hip x, left hip z, "
    "left hip y, left knee, right shoulder1, right shoulder2, right elbow, left shoulder1, "
    "left shoulder2, left elbow"
)
_HUMANOID = _robot(
    *_FREE,
    f"abdomen z, abdomen y, {_LIMBS}",
    f"abdomen y, abdomen z, {_LIMBS}",
    "inertia 130, body velocity 78, motor force 17, contact force 78",
)
_LANDER = _words("x, y, vx, vy, angle, spin, leg1, leg2")
_WALKER_LEG = "hip{0} angle, hip{0} spin, knee{0} angle, knee{0} spin, foot{0} down"

_DISCRETE: dict[str, _Names] = {
    "CartPoleEnv": (_words("position, velocity, angle, spin"), _words("push left, push right")),
    "MountainCarEnv": (_words("position, velocity"), _words("push left, coast, push right")),
    "AcrobotEnv": (
        _words("cos1, sin1, cos2, sin2, spin1, spin2"),
        _words("turn back, coast, turn forward"),
    ),
    "LunarLander": (_LANDER, _words("idle, fire left, fire main, fire right")),
}
_REAL: dict[str, _Names] = {
    "Continuous_MountainCarEnv": (_words("position, velocity"), ["force"]),
    "PendulumEnv": (_words("cos, sin, spin"), ["torque"]),
    "LunarLander": (_LANDER, ["main", "side"]),
    "BipedalWalker": (
        _words(f"angle, spin, vx, vy, {_WALKER_LEG.format(1)}, {_WALKER_LEG.format(2)}")
        + [f"lidar[{number}]" for number in range(10)],
        _each("torque", _words("hip1, knee1, hip2, knee2")),
    ),
    "InvertedPendulumEnv": (_words("position, angle, velocity, spin"), ["force"]),
    "InvertedDoublePendulumEnv": (
        _words("position, sin1, sin2, cos1, cos2, velocity, spin1, spin2, rail force"),
        ["force"],
    ),
    "ReacherEnv": (
        _words("cos1, cos2, sin1, sin2, target x, target y, spin1, spin2, gap x, gap y"),
        ["torque1", "torque2"],
    ),
    "PusherEnv": (
        _each("angle", _ARM)
        + _each("spin", _ARM)
        + [f"{thing} {axis}" for thing in ("fingertip", "object", "goal") for axis in "xyz"],
        _each("torque", _ARM),
    ),
    "SwimmerEnv": _robot("heading", "vx, vy, heading spin", "front, back"),
    "HopperEnv": _robot(*_UPRIGHT, "thigh, leg, foot"),
    "Walker2dEnv": _robot(
        *_UPRIGHT, "right thigh, right leg, right foot, left thigh, left leg, left foot"
    ),
    "HalfCheetahEnv": _robot(
        *_UPRIGHT, "back thigh, back shin, back foot, front thigh, front shin, front foot"
    ),
    "AntEnv": _robot(
        *_FREE,
        "hip1, ankle1, hip2, ankle2, hip3, ankle3, hip4, ankle4",
        "hip4, ankle4, hip1, ankle1, hip2, ankle2, hip3, ankle3",
        "contact force 78",
    ),
    "HumanoidEnv": _HUMANOID,
    "HumanoidStandupEnv": _HUMANOID,
}


def names_for(env: Any) -> dict[str, list[str]]:
    """The `feature_names` and `action_names` of a task; none unless they are sure to be right."""
    if isinstance(env, VectorEnv) or not hasattr(env, "unwrapped") or _is_altered(env):
        return {}
    kind, actions = type(env.unwrapped), env.action_space
    discrete = isinstance(actions, spaces.Discrete)
    known = (_DISCRETE if discrete else _REAL).get(kind.__name__)
    if known is None or not kind.__module__.startswith("gymnasium.envs."):
        return {}
    sizes = env.observation_space.shape, (actions.n,) if discrete else actions.shape
    if sizes != tuple((len(names),) for names in known):
        return {}
    return {"feature_names": list(known[0]), "action_names": list(known[1])}


def _is_altered(env: Any) -> bool:
    """Whether a wrapper, or another robot's model, may have given the numbers another meaning."""
    scaling = scaling_in(env)
    while isinstance(env, Wrapper):
        inner = env.env
        same = env.observation_space == inner.observation_space
        same = same and env.action_space == inner.action_space
        is_undone = scaling is not None and (isinstance(env, RealUnits) or scaling.bypasses(env))
        if not is_undone and (not same or isinstance(env, ObservationWrapper | ActionWrapper)):
            return True
        env = inner
    return env.spec is not None and "xml_file" in env.spec.kwargs


_KEEP_RETURNS = {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "FastMiniGrid", "Monitor"}
_KEEP_RETURNS |= {"RecordEpisodeStatistics", "FrameStackObservation", "NormalizeReward"}


def stated_target(env: Env, max_steps: float = math.inf) -> float | None:
    """The registered `reward_threshold`, unless an argument, a wrapper or a cut of episodes at
    `max_steps` may have outdated it."""
    spec = env.spec
    if spec is None or spec.reward_threshold is None or spec.id not in gym.registry:
        return None
    made, registered = (
        (it.max_episode_steps, {k: repr(v) for k, v in it.kwargs.items() if k != "render_mode"})
        for it in (spec, gym.registry[spec.id])
    )
    keeps_returns = all(
        isinstance(layer, gym.ObservationWrapper) or type(layer).__name__ in _KEEP_RETURNS
        for layer in layers_of(env)[:-1]
    )
    is_whole = max_steps >= (spec.max_episode_steps or 0)
    return spec.reward_threshold if made == registered and keeps_returns and is_whole else None


def layers_of(env: gym.Env) -> list[gym.Env]:
    """The wrappers from the outermost inwards, and last the environment."""
    return [env, *layers_of(env.env)] if isinstance(env, gym.Wrapper) else [env]
