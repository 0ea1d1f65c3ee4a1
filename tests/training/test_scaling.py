import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

import gymlcs
from gymlcs.agents import XCS, RuleList
from gymlcs.training import PeriodicEvaluation
from gymlcs.training.normalise import normalised
from gymlcs.training.policies import as_policy
from tests.toys import Tabular, make
from tests.training.vec_env import VecEnv, VecEnvWrapper, VecNormalize


class Boiler(gym.Env):
    """Ten steps, each of which pays 1 for action 1 above 100 degrees, and for action 0 below."""

    def __init__(self):
        self.observation_space = gym.spaces.Box(50, 150, (1,))
        self.observation_space.feature_names = ["temperature"]
        self.action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._steps = 0
        return self._draw(), {}

    def step(self, action):
        reward, self._steps = float(action == (self._now[0] > 100)), self._steps + 1
        return self._draw(), reward, False, self._steps == 10, {}

    def _draw(self):
        self._now = np.float32(
            [100 + self.np_random.choice([-1, 1]) * self.np_random.uniform(9, 50)]
        )
        return self._now


def clipped(env):
    """CleanRL's recipe."""
    env = wrappers.NormalizeObservation(env)
    env = wrappers.TransformObservation(env, lambda seen: seen.clip(-1, 1), None)
    return wrappers.ClipReward(wrappers.NormalizeReward(env), -0.1, 0.1)


def warmed(env):
    if isinstance(env, gym.Env):
        for seed in range(300):
            env.reset(seed=seed)
    else:
        for seed in range(300):
            env.seed(seed)
            env.reset()
    return env


WORLDS = {
    "observations": lambda: wrappers.NormalizeObservation(Boiler()),
    "deep": lambda: wrappers.RecordEpisodeStatistics(clipped(Boiler())),
    "vec": lambda: VecNormalize(VecEnv(Boiler()), clip_obs=1),
    "nested vec": lambda: VecEnvWrapper(VecNormalize(VecEnv(Boiler(), Boiler()))),
}
VECTORS = {
    "members": lambda: gym.vector.SyncVectorEnv([lambda: clipped(Boiler())] * 2),
    "whole": lambda: wrappers.vector.NormalizeReward(
        wrappers.vector.NormalizeObservation(gym.vector.SyncVectorEnv([Boiler] * 2))
    ),
}


def real_list():
    env = Boiler()
    text = "IF temperature > 100 THEN action 1\nELSE action 0"
    return RuleList.from_text(text, env.observation_space, env.action_space)


def above_the_mean(seen):
    return int(seen[0] > 0)


def earned(policy, env):
    return gymlcs.evaluate(policy, env, episodes=5, seed=0).mean_return


@pytest.mark.parametrize("world", WORLDS)
def test_ours_get_real_units_and_a_function_what_the_wrappers_give(world):
    env = warmed(WORLDS[world]())
    module = {}
    exec(gymlcs.export_python(real_list()), module)
    assert earned(real_list(), env) == earned(module["act"], env) == 10
    assert earned(above_the_mean, env) == 10


@pytest.mark.parametrize("world", [*WORLDS, *VECTORS])
def test_training_sees_what_the_task_gives(world):
    env = (WORLDS | VECTORS)[world]()
    agent = make(XCS if world in VECTORS or "vec" in world else Tabular, Boiler(), discount=0)
    history = gymlcs.train(agent, env, steps=600, seed=0)
    assert history.returns.tolist() == history.returns.round().tolist()
    if isinstance(agent, Tabular):
        assert min(min(seen + after) for seen, _, after in agent.transitions) >= 50
    else:
        assert earned(agent, Boiler()) >= 9


def test_a_distilled_list_is_in_real_units_and_the_wrapper_is_as_it_was():
    env = warmed(WORLDS["vec"]())
    count = env.obs_rms.count
    policy = gymlcs.distill(above_the_mean, env, steps=2_000, seed=0)
    assert "temperature" in policy.to_text() and earned(policy, Boiler()) == 10
    assert env.obs_rms.count == count and abs(env.reset()[0, 0]) <= 1


def test_new_statistics_are_gathered_on_a_copy():
    env = WORLDS["observations"]()
    assert 9 <= earned(above_the_mean, env) == earned(above_the_mean, env)
    assert env.obs_rms.count < 1


@pytest.mark.parametrize(
    "around",
    [
        lambda env: wrappers.FlattenObservation(wrappers.FrameStackObservation(env, 3)),
        lambda env: wrappers.FrameStackObservation(env, 2, padding_type="zero"),
        lambda env: wrappers.DelayObservation(env, 2),
        wrappers.TimeAwareObservation,
    ],
)
def test_wrappers_around_the_scaling_work_on_both_forms(around):
    def seen_by_function(env):
        seen = []
        gymlcs.evaluate(lambda it: seen.append(it) or 0, env, episodes=1, seed=0)
        return np.array(seen)

    def seen_by_hand(env):
        [seed] = np.random.SeedSequence(0).generate_state(1).tolist()
        return np.array([env.reset(seed=seed)[0], *(env.step(0)[0] for _ in range(9))])

    scaler = warmed(wrappers.NormalizeObservation(wrappers.TimeLimit(Boiler(), 10)))
    scaler.update_running_mean = False
    env, plain = around(scaler), around(wrappers.TimeLimit(Boiler(), 10))
    assert np.array_equal(seen_by_function(env), seen_by_hand(env))
    real, expected = seen_by_hand(normalised(env)), seen_by_hand(plain)
    assert np.array_equal(real[2:], expected[2:])  # a bounded space is padded with its bound


class Model:
    def __init__(self, env):
        self.get_env = lambda: env

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.array(above_the_mean(observation)), state


def test_a_model_brings_its_own_statistics():
    model = Model(warmed(WORLDS["vec"]()))
    assert earned(model, Boiler()) == earned(model, WORLDS["vec"]()) == 10


@pytest.fixture(scope="module")
def own_loop():
    env = wrappers.NormalizeObservation(Boiler())
    agent, (seen, _) = make(XCS, env, discount=0), env.reset(seed=0)
    for _ in range(1_500):
        seen, *outcome = env.step(agent.act(seen))
        agent.observe(seen, *outcome)
        seen = env.reset()[0] if outcome[2] else seen
    return agent, env


def test_an_agent_that_learned_scaled_values_still_gets_them(own_loop, tmp_path):
    agent, env = own_loop
    agent.save(tmp_path / "agent.lcs")
    assert earned(gymlcs.load(tmp_path / "agent.lcs"), env) >= 9
    assert earned(as_policy(agent), env) >= 9


def test_its_units_are_not_mixed_with_real_ones(own_loop):
    agent, env = own_loop
    with pytest.raises(ValueError, match="not in real units"):
        gymlcs.train(copy.deepcopy(agent), env, steps=1)
    with pytest.raises(ValueError, match="not in real units"):
        gymlcs.compact(agent, env)
    with pytest.raises(ValueError, match="the environment in which it learned"):
        earned(agent, WORLDS["observations"]())


def test_an_agent_from_train_is_played_in_real_units_wherever_it_goes(tmp_path):
    env, keeper = WORLDS["deep"](), PeriodicEvaluation(warmed(WORLDS["deep"]()), episodes=2)
    gymlcs.train(agent := make(XCS, env, discount=0), env, steps=1_500, seed=0, callbacks=[keeper])
    agent.save(tmp_path / "agent.lcs")
    loaded = gymlcs.load(tmp_path / "agent.lcs")
    scores = {earned(loaded, world) for world in (Boiler(), env, warmed(WORLDS["vec"]()))}
    assert len(scores) == 1 and min(*scores, keeper.best.mean_return) >= 9


def test_members_that_scale_in_other_processes_are_refused():
    with pytest.raises(ValueError, match="other processes"):
        earned(above_the_mean, VecEnv(clipped(Boiler())))


def test_a_fixed_rescaling_is_the_task_and_has_no_real_names():
    env = wrappers.RescaleObservation(Boiler(), np.float32(-1), np.float32(1))
    policy = gymlcs.distill(above_the_mean, env, steps=2_000, seed=0)
    assert "temperature" not in policy.to_text() and earned(policy, env) == 10
