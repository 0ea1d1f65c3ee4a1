"""No training row leaves with a model."""

import copy
import pickle
import zipfile
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import gymlcs
from gymlcs.agents import agent_class
from gymlcs.experiments import execution
from gymlcs.lists.rows import passing
from gymlcs.model import records
from gymlcs.sklearn import RuleClassifier
from gymlcs.tables import answers, fitting
from gymlcs.training import Checkpoint
from gymlcs.training.checks import misfit

RANDOM = np.random.default_rng(0)
X = np.column_stack([np.exp(2 * RANDOM.normal(size=200)), RANDOM.random((200, 3))])
X[5, 1] = 1e5 / 3
Y = (X[:, 0] > 1) ^ (RANDOM.random(200) < 0.1)


def agents(*names):
    marked = [pytest.param(it, marks=pytest.mark.xdist_group(it)) for it in names]
    return pytest.mark.parametrize("name", marked)


def unpacked(path):
    with zipfile.ZipFile(path) as file:
        return b"".join(map(file.read, file.namelist()))


def cells_in(content, cells=X):
    forms = ((it.tobytes(), repr(it.item()).encode()) for it in cells.ravel())
    return sum(raw in content or text in content for raw, text in forms)


@agents("exstracs", "biohel", "ucs", "xcs")
def test_no_cell_is_saved_pickled_or_exported(name, tmp_path):
    check_holds_no_cell(RuleClassifier(name, steps=1000, random_state=0).fit(X, Y), tmp_path)


@pytest.mark.xdist_group("exstracs")
def test_nor_with_a_short_list(tmp_path):
    check_holds_no_cell(RuleClassifier(max_rules=3, random_state=0).fit(X, Y), tmp_path)


@pytest.mark.xdist_group("exstracs")
def test_the_rows_are_stored_for_whoever_asks(tmp_path):
    RuleClassifier(store_rows=True, random_state=0).fit(X, Y).save(tmp_path / "model.lcs")
    assert cells_in(unpacked(tmp_path / "model.lcs")) == X.size


def check_holds_no_cell(model, tmp_path):
    model.save(tmp_path / "model.lcs")
    assert model.score(X, Y) > 0.7
    module = gymlcs.export_python(model).encode()
    for content in unpacked(tmp_path / "model.lcs"), pickle.dumps(model), module:
        assert cells_in(content) == 0


@agents("ucs")
def test_no_rule_spells_out_one_row_or_its_copies(name):
    table, y = np.tile(X, (2, 1)), np.tile(Y, 2)
    model = RuleClassifier(name, steps=1500, random_state=0).fit(table, y)._model
    rows, language = answers.inputs_of(model.agent, model.encode(X)), model.agent.language
    conditions = [records.tests_in(rule.condition, language) for rule in model.rules()]
    assert min(passing(it, rows, language).sum() for it in conditions if len(it) > 2) == 2


@agents("fuzzyucs", "acs2")
def test_words_keep_the_meanings_that_were_learned(name, monkeypatch):
    def fitted():
        return RuleClassifier(name, steps=3000, random_state=0).fit(X[:, :2], Y).predict(X[:, :2])

    given = fitted()
    monkeypatch.setattr(fitting, "rules_alone", lambda agent, *_: agent)
    assert (given == fitted()).all()


@pytest.mark.xdist_group("exstracs")
@pytest.mark.filterwarnings("ignore:left out of the rules")
def test_no_text_of_one_row_is_kept(tmp_path):
    columns = {
        "name": [f"secret {n}" for n in range(200)],
        "fee": [f"${n}.73" for n in range(200)],
        "notes": [f"secret {n}" if n % 5 == 0 else "none" for n in range(200)],
    }
    model = RuleClassifier(random_state=0).fit(pd.DataFrame({"size": X[:, 0], **columns}), Y)
    model.save(tmp_path / "model.lcs")
    for content in unpacked(tmp_path / "model.lcs"), pickle.dumps(model):
        assert b"secret" not in content
        assert b"$0.73" not in content


@pytest.mark.xdist_group("exstracs")
def test_an_earlier_model_opens_whole_and_is_saved_again_without_its_rows(tmp_path):
    old = gymlcs.load(Path(__file__).parents[1] / "fixtures/format-2-table/model.lcs")
    old.save(tmp_path / "model.lcs")
    assert old._model.agent._learner.examples.size > 0
    for new in gymlcs.load(tmp_path / "model.lcs"), pickle.loads(pickle.dumps(old)):
        assert not new._model.agent._learner.examples.rows.any()
        assert new.rules_ == old.rules_


@agents("exstracs", "biohel")
def test_a_batch_agent_of_a_table_is_saved_without_its_examples(name, tmp_path):
    env = gym.make("gymlcs/Dataset-v0", X=X, y=Y)
    agent = agent_class(name)(env.observation_space, env.action_space, seed=0)
    gymlcs.train(agent, env, steps=600, seed=0, progress=False)
    agent.save(tmp_path / "whole.lcs", examples=True)
    agent.save(tmp_path / "rules.lcs")
    assert cells_in(unpacked(tmp_path / "whole.lcs")) > 700
    assert cells_in(unpacked(tmp_path / "rules.lcs")) == 8  # the bounds of the space
    loaded, rows = gymlcs.load(tmp_path / "rules.lcs"), env.unwrapped.encode(X)
    assert loaded.rules() == agent.rules()
    assert (loaded.predict(rows)[0] == agent.predict(rows)[0]).all()
    with pytest.warns(UserWarning, match="keeps its rules until it has observed 600 again"):
        gymlcs.train(loaded, env, steps=599, seed=1, progress=False)
    assert loaded.rules() == agent.rules()
    gymlcs.train(loaded, env, steps=501, seed=2, progress=False)
    assert loaded.rules() != agent.rules()
    assert np.mean(loaded.predict(rows)[0] == Y) > 0.8


@agents("biohel")
def test_a_checkpoint_has_the_examples_and_an_experiment_has_none(name, tmp_path, monkeypatch):
    monkeypatch.setattr("gymlcs.experiments.report.write_report", lambda *_: None)
    table = partial(gym.make, "gymlcs/Dataset-v0", X=X, y=Y)
    env, checkpoint = table(), Checkpoint(tmp_path / "checkpoint.lcs")
    agent = agent_class(name)(env.observation_space, env.action_space, seed=0)
    gymlcs.train(agent, env, steps=50, seed=0, callbacks=[checkpoint], progress=False)
    assert gymlcs.load(tmp_path / "checkpoint.lcs").example_count == agent.example_count > 0
    gymlcs.compare([name], {"table": table}, steps=50, seeds=1, jobs=1, out=tmp_path / "out")
    [file] = (tmp_path / "out").rglob("*.lcs")
    assert cells_in(unpacked(file)) == 8


NAMED = pd.DataFrame({"size": X[:, 0], "name": [f"secret {n}" for n in range(200)]})


def check_holds_no_name(agent, tmp_path):
    agent.save(tmp_path / "agent.lcs")
    assert b"secret" not in unpacked(tmp_path / "agent.lcs") + pickle.dumps(agent)


@agents("biohel")
@pytest.mark.filterwarnings("ignore:left out of the rules")
def test_an_agent_of_a_dataset_holds_no_word_of_a_left_out_column(name, tmp_path):
    env = gym.make("gymlcs/Dataset-v0", X=NAMED, y=Y)
    released = copy.deepcopy(env.observation_space)
    released["categorical"].value_names["name"] = sorted(NAMED["name"])
    assert b"secret" not in pickle.dumps(env.observation_space)
    for space in env.observation_space, released:
        agent = agent_class(name)(space, env.action_space)
        check_holds_no_name(agent, tmp_path)
        assert misfit(agent, env) is misfit(gymlcs.load(tmp_path / "agent.lcs"), env) is None


@pytest.mark.filterwarnings("ignore:left out of the rules")
def test_nor_does_the_list_of_a_log(tmp_path):
    check_holds_no_name(gymlcs.imitate(NAMED.assign(action=X[:, 0] > 1), seed=0), tmp_path)


@agents("ucs", "xcs")
def test_nor_does_an_experiment_keep_the_latest_rows_of_other_agents(name, tmp_path):
    env = gym.make("gymlcs/Dataset-v0", X=X, y=Y)
    agent = agent_class(name)(env.observation_space, env.action_space, seed=0)
    gymlcs.train(agent, env, steps=500, seed=0, progress=False)
    (file := tmp_path / "agent.lcs").write_bytes(execution._saved(agent))
    assert cells_in(unpacked(file)) == 8  # the bounds of the space
    loaded, rows = gymlcs.load(file), env.unwrapped.encode(X)
    assert loaded.rules() == agent.rules()
    assert (loaded.predict(rows)[0] == agent.predict(rows)[0]).all()
    gymlcs.train(loaded, env, steps=100, seed=1, progress=False)
