import io
import re
from types import SimpleNamespace

import gymnasium as gym
import minigrid  # noqa: F401
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.solving.logs import named_as_outcomes


def test_a_data_frame_gives_the_rule_behind_it_in_its_own_words(capsys):
    random = np.random.default_rng(0)
    log = pd.DataFrame({"wear": random.integers(10, size=400), "noise": random.random(400)})
    log["action"] = np.where(log.wear >= 7, "replace", "run")
    log["reward"] = (log.action == "run") * 1.0
    policy = gymlcs.imitate(log, seed=0)
    assert len(policy.rules()) == 2
    assert "wear" in str(policy)
    assert "ELSE r" in str(policy)
    assert "100.0% of 400 held-out" in capsys.readouterr().err


def test_a_minari_data_set_gives_a_list_over_its_spaces():
    cells = np.arange(101) % 4
    episode = SimpleNamespace(observations={"cell": cells}, actions=2 * (cells[:-1] == 3))
    log = SimpleNamespace(
        observation_space=spaces.Dict(cell=spaces.Discrete(4)),
        action_space=spaces.Discrete(3),
        iterate_episodes=lambda: [episode],
    )
    policy = gymlcs.imitate(log, seed=0)
    assert [policy.predict({"cell": cell})[0] for cell in range(4)] == [0, 0, 0, 2]


def test_a_log_without_actions_is_refused():
    with pytest.raises(TypeError, match="column 'action'"):
        gymlcs.imitate(pd.DataFrame({"wear": [1, 2]}))


def plant(steps=2000, noise=0.0, danger=lambda log: log.temp > 99.3):
    random = np.random.default_rng(1)
    log = pd.DataFrame({name: 100 * random.random(steps) for name in ("temp", "load", "wear")})
    usual = np.where((log.load > 50) ^ (log.wear > 80), "fast", "slow")
    stray = random.choice(["fast", "slow", "shutdown"], steps)
    meant = np.where(danger(log), "shutdown", usual)
    return log.assign(action=np.where(random.random(steps) < noise, stray, meant))


def lines_of(log, **options):
    return gymlcs.imitate(log, seed=0, **options).to_text().strip().splitlines()


def held_out(capsys):
    return float(re.search(r"([\d.]+)% of [\d,]+ held-out", capsys.readouterr().err)[1])


@pytest.mark.parametrize(("noise", "max_rules"), [(0, None), (0.1, None), (0.1, 3)])
def test_a_rare_action_keeps_its_clean_rule(noise, max_rules, capsys):
    lines = lines_of(plant(noise=noise), max_rules=max_rules)
    assert len(lines) <= (max_rules or 5)
    assert re.fullmatch(r"IF temp >= 99\.[23]\d* THEN shutdown", lines[0])
    assert re.search(r"\n  shutdown: [\d.]+% of", capsys.readouterr().err)


def test_a_rare_action_that_is_only_noise_gets_no_rule_and_is_named(capsys):
    lines = lines_of(plant(noise=0.03, danger=lambda log: log.temp > 100))
    assert "shutdown" not in "".join(lines)
    assert "no rule takes shutdown" in capsys.readouterr().err


def test_copies_of_a_row_are_neither_evidence_nor_held_out_apart(capsys):
    assert len(lines_of(pd.concat([plant(200, noise=1)] * 4))) == 1
    assert held_out(capsys) < 45


@pytest.mark.parametrize("marks", ["eps_id", "dones", None])
def test_neighbouring_steps_are_held_out_together(marks, capsys):
    random, episode = np.random.default_rng(0), np.arange(1000) // 50
    level = random.permutation(20)[episode] + random.random(1000) / 10
    log = pd.DataFrame({"level": level, "action": level.astype(int) % 2})
    if marks:
        log[marks] = episode if marks == "eps_id" else np.arange(1000) % 50 == 49
    gymlcs.imitate(log, seed=0)
    assert held_out(capsys) < 60


def test_columns_from_after_the_action_are_known_by_any_librarys_names():
    outcomes = """new_obs obs_next next.observation.state next_observations[3] nextState rewards rew
        dones terminateds truncations terminals timeouts infos/qpos info.lives action_logp
        log_probs sample_log_prob action_dist_inputs vf_preds returns advantages eps_id
        episode_index next.reward next_level level_after observation_tp1"""
    outcomes = [*outcomes.split(), "('next', 'pixels')"]
    sensors = "level return_temp prev_reward prev_actions next_stop time_to_done value t cost"
    assert named_as_outcomes([*sensors.split(), *outcomes]) == outcomes
    assert named_as_outcomes(["obs", "value", "level"]) == ["value"]


def test_so_are_the_next_rows_observation_and_a_copy_of_the_action(capsys):
    random = np.random.default_rng(0)
    action = random.integers(2, size=300)
    level = np.r_[0, 10 * action + random.random(300)]
    log = pd.DataFrame({"level": level[:-1], "result": level[1:], "sent": action, "action": action})
    log["prev_level"] = log.level.shift()
    assert len(lines_of(log)) == 1
    assert "observation: 'result', 'sent'." in capsys.readouterr().err
    assert "result" in lines_of(log, keep="result")[0]


@pytest.mark.parametrize("form", [np.array, list, tuple])
@pytest.mark.parametrize("through_csv", [False, True])
def test_vectors_in_cells_are_numbers(form, through_csv):
    seen = np.random.default_rng(0).normal(size=(100, 8)).astype(np.float32)
    log = pd.DataFrame({"obs": [*map(form, seen)], "actions": [*(seen[:, 6:7] > 0).astype(int)]})
    if through_csv:
        log = pd.read_csv(io.StringIO(log.to_csv(index=False)))
    policy = gymlcs.imitate(log, seed=0)
    assert len(policy.rules()) == 2
    assert [policy.predict(row)[0] for row in seen] == (seen[:, 6] > 0).tolist()


def test_dictionaries_in_cells_and_actions_of_several_parts():
    cells = [{"at": [x, x % 3], "mode": "ab"[x % 2]} for x in list(range(10)) * 12]
    actions = [[1 + (cell["mode"] == "b"), 4] for cell in cells]
    policy = gymlcs.imitate(pd.DataFrame({"obs": cells, "act": actions}), seed=0)
    assert policy.action_space == spaces.MultiDiscrete([2, 1], start=[1, 4])
    assert len(policy.rules()) == 2
    assert "obs.mode" in str(policy)


def test_boolean_actions():
    log = pd.DataFrame({"wear": list(range(10)) * 3})
    assert lines_of(log.assign(action=log.wear >= 7)) == ["IF wear >= 7 THEN True", "ELSE False"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"obs": [[1, 2], [1, 2, 3]]}, "'obs' has vectors of 2 and 3"),
        ({"obs": ["[1. 2. ... 3.]"] * 2}, "cut short"),
        ({"reward": [0, 1]}, "no observation"),
        ({"x": [0, 1], "action": [0.5, 1.5]}, "discrete actions"),
    ],
)
def test_what_cannot_be_read_is_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        gymlcs.imitate(pd.concat([pd.DataFrame({"action": [0, 1]} | columns)] * 6))


def test_a_mission_as_minari_stores_it(tmp_path):
    env = gym.make("MiniGrid-Empty-5x5-v0")
    seen, actions = [env.reset(seed=0)[0]], []
    for _ in range(5):
        actions.append(1 if seen[-1]["image"][3, 5, 0] == 2 else 2)
        seen.append(env.step(actions[-1])[0])
    batch = {key: np.array([it[key] for it in seen]) for key in ("image", "direction")}
    batch["mission"] = [it["mission"] for it in seen]
    log = SimpleNamespace(
        observation_space=spaces.Dict({**env.observation_space, "mission": spaces.Text(256)}),
        action_space=env.action_space,
        iterate_episodes=lambda: [SimpleNamespace(observations=batch, actions=actions)] * 20,
    )
    gymlcs.imitate(log, seed=0).save(tmp_path / "list.lcs")
    assert gymlcs.evaluate(gymlcs.load(tmp_path / "list.lcs"), env, episodes=1).mean_return > 0.9
