import io

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import gymlcs
from gymlcs.agents import UCS
from gymlcs.encoding import portable
from gymlcs.encoding.observations import Observations
from gymlcs.tables.table import Table

NAMES = ["age", "smoker", "ward"]
X = [[61.5, "yes", 3], [None, "no", 1], [40, None, 3], [55, "no", float("nan")]]
Y = ["ill", "well", "well", "ill"]
CSV = "age,smoker,ward\n61.5, yes,3\n,no,1\n40,,3\n55,no ,\n"
ENCODED = {
    "categorical": [[1, 1], [0, 0], [0, 1], [0, 0]],
    "missing": [[0, 0, 0], [0, 0, 1], [1, 0, 0], [0, 1, 0]],
    "numeric": [[61.5], [40], [40], [55]],
}


def make(X=X, y=Y, **arguments):
    return gym.make("gymlcs/Dataset-v0", X=X, y=y, **arguments)


def as_lists(observation):
    return {key: part.tolist() for key, part in observation.items()}


@pytest.mark.parametrize(
    "table",
    [
        X,
        np.array(X, dtype=object),
        [line.split(",") for line in CSV.splitlines()[1:]],
        np.array([line.split(",") for line in CSV.splitlines()[1:]]),
        pd.read_csv(io.StringIO(CSV)),
        pd.read_csv(io.StringIO(CSV)).convert_dtypes(),
    ],
)
def test_every_form_of_a_table_gives_the_same_episodes(table):
    env = make(table, categorical=["ward"], feature_names=NAMES)
    for row, options in enumerate(env.exhaustive_starts()):
        observation, _ = env.reset(options=options)
        assert as_lists(observation) == {key: part[row] for key, part in ENCODED.items()}
        correct = int(Y[row] == "well")
        assert env.step(1)[1:] == (1000 * correct, True, False, {"correct_action": correct})
    assert row == 3
    words = env.observation_space["categorical"].value_names
    assert words == {"smoker": ["no", "yes"], "ward": ["1", "3"]}
    assert env.action_space.action_names == ["answer ill", "answer well"]


def test_a_data_frame_brings_its_names_and_categories():
    frame = pd.DataFrame({"dose": [1, 2], "ward": pd.Categorical([10, 9]), "fed": [True, False]})
    env = make(frame, pd.Series([1.0, 0.0]), class_names=["well", "ill"])
    assert env.observation_space["numeric"].feature_names == ["dose"]
    words = env.observation_space["categorical"].value_names
    assert words == {"ward": ["9", "10"], "fed": ["False", "True"]}
    assert (env.classes, env.action_space.action_names) == ([0, 1], ["answer well", "answer ill"])
    assert as_lists(env.encode(frame[["fed", "dose", "ward"]])) == as_lists(env.encode(frame))


def test_text_that_looks_the_same_is_the_same():
    frame = pd.DataFrame({" city": ["La Défense", "La\u00a0De\u0301fense "], "ward ": [1, 2]})
    env = make(frame, ["é", "e\u0301"], categorical=["ward "])
    words = env.observation_space["categorical"].value_names
    assert (words, env.classes) == ({"city": ["La Défense"], "ward": ["1", "2"]}, ["é"])


def test_masked_and_wholly_missing_numbers():
    env = make(np.ma.masked_equal([[1, -9], [-9, -9]], -9), [0, 1])
    observation, _ = env.reset(options={"start": 1})
    assert as_lists(observation) == {"missing": [1, 1], "numeric": [1, 0]}
    assert observation in env.observation_space


@pytest.mark.parametrize("rows", [[0, 3], [True, False, False, True], range(0, 4, 3)])
def test_a_split_keeps_the_spaces_and_asks_only_its_rows(rows):
    env = make(rows=rows)
    assert env.observation_space == make().observation_space
    assert env.action_space.n == 2
    env.reset(seed=0)
    assert {env.reset()[0]["numeric"][0] for _ in range(50)} == {61.5, 55}
    assert env.exhaustive_starts() == [{"start": 0}, {"start": 3}]


def test_new_rows_keep_their_numbers_and_unknown_categories_are_missing():
    with pytest.warns(UserWarning, match="unseen 'formerly'"):
        batch = make(categorical=[2]).encode([[90, "formerly", 1]])
    assert as_lists(batch) == {"categorical": [[0, 0]], "missing": [[1, 0, 0]], "numeric": [[90]]}


def test_contradictory_rows_lower_the_optimum():
    assert make().optimal_return == 1000
    assert make([[1], [1], [1], [2]], [0, 0, 1, 1]).optimal_return == 750


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": None}, "X must be a dense table"),
        ({"X": [[1, 2], [3], [4], [5]]}, "all of one length"),
        ({"X": [[1], [2], ["?"], [3]]}, r"'\?' in row 2 .* 'feature 0'"),
        ({"X": [["1,5"], ["2,25"], ["0,5"], ["3,0"]]}, "'1,5' in row 0 .* categorical="),
        ({"X": pd.DataFrame(index=range(4))}, "4 rows and 0 columns"),
        ({"X": np.array([[1], [np.inf], [2], [3]])}, "inf in row 1"),
        ({"X": np.broadcast_to(0.0, (10**6, 100))}, "limit is 20,000,000"),
        ({"y": [0, 1]}, "each of X's 4 rows"),
        ({"y": [None] * 4}, "no label in any row"),
        ({"y": [0, 1, None, 1], "rows": [2]}, "no label in any of the chosen rows"),
        ({"y": [0, 1, 0.5, 1]}, "a class, as a whole number or text, not 0.5"),
        ({"categorical": ["wart"]}, "name or index, not 'wart'"),
        ({"categorical": [False, True, True]}, "name or index, not False"),
        ({"feature_names": ["a", "a", "b"]}, "3 different names"),
        ({"class_names": ["one"]}, "2 different names"),
        ({"rows": [4]}, "some of X's 4 rows"),
        ({"rows": []}, "some of X's 4 rows"),
    ],
)
def test_faulty_data_is_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        make(**arguments)


@pytest.mark.parametrize("slip", ["Well", "well.", "ｗｅｌｌ"])
def test_words_that_all_but_agree_get_a_warning(slip):
    with pytest.warns(UserWarning, match="y has both"):
        gym.make("gymlcs/Dataset-v0", X=[[1], [2]], y=["well", slip])
    with pytest.warns(UserWarning, match="column 'mood' has both"):
        gym.make("gymlcs/Dataset-v0", X=[["well"], [slip]], y=[0, 1], feature_names=["mood"])


def test_rows_with_no_label_are_left_out_and_counted():
    with pytest.warns(UserWarning, match="left out 2 of 4 rows"):
        env = make(y=["ill", None, "", "well"])
    assert env.exhaustive_starts() == [{"start": 0}, {"start": 3}]
    with pytest.raises(ValueError, match="a row that has a label"):
        env.reset(options={"start": 1})


MANY = np.arange(60)


@pytest.mark.parametrize(
    ("name", "column", "reason"),
    [
        ("name", [f"P{n}" for n in MANY], "an id or free text"),
        ("ticket", [f"A/5 {n}" if n % 2 else n for n in MANY], "an id or free text"),
        ("patient id", 500 + MANY[::-1], "an id"),
        ("Unnamed: 0", MANY, "an id"),
        ("NO", MANY, None),
        ("rank", 1 + MANY[::-1], None),
        ("year", 1960 + MANY, None),
        ("index", 90 + MANY % 41, None),
        ("customerID", MANY // 3 * 997 + MANY % 3 // 2, "an id"),
        ("seen", pd.to_datetime(MANY % 3, unit="D", utc=True), "a date"),
        ("seen", [f"{n % 9 + 1}.2.2024" for n in MANY], "a date"),
        ("seen", [f"Mar {n % 9 + 1}, 2024 9:30 PM" for n in MANY], "a date"),
        ("seen", 20240101 + MANY % 9, "a date"),
        ("sales to date", 45000 + MANY % 9, None),
        ("price", [f"${n}.50" for n in MANY], "written as text"),
        ("age", MANY % 47 + 18, None),
        ("income", MANY * MANY * 31 + 7, None),
        ("shop_id", MANY % 5, None),
        ("paid", MANY * 13 % 50, None),
        ("state", [f"S{n % 25}" for n in MANY], None),
        ("month", ["May", "June", "10-14"] * 20, None),
        ("days since date", MANY % 9, None),
    ],
)
def test_which_columns_only_tell_rows_apart(name, column, reason):
    frame = pd.DataFrame({name: column, "other": MANY % 2})
    found = Table(frame).left_out
    assert (reason in found[name]) if reason else not found
    assert not Table(frame, keep=name).left_out
    assert not Table(frame[[name]]).left_out


def test_numbers_without_a_name_are_never_taken_for_ids():
    assert not Table(np.column_stack([MANY, MANY % 2])).left_out


@pytest.fixture
def clinic():
    random = np.random.default_rng(0)
    columns = {"flag": [0, 1], "dose": [-2.5, 5], "age": range(20, 80)}
    frame = pd.DataFrame({name: random.choice(values, 200) for name, values in columns.items()})
    frame["name"] = [f"P{n}" for n in range(200)]
    with pytest.warns(UserWarning, match="the column 'name' looks like an id"):
        return make(frame, (frame["flag"] == 1) & (frame["age"] >= 50) & (frame["dose"] > 0))


def test_the_spaces_and_observations_are_those_of_the_first_release(clinic):
    numeric = gym.spaces.Box(np.array([0, -2.5, 20]), np.array([1, 5.0, 79]), dtype=np.float64)
    parts = {"categorical": gym.spaces.MultiDiscrete([200]), "missing": gym.spaces.MultiBinary(4)}
    assert clinic.observation_space == gym.spaces.Dict(parts | {"numeric": numeric})
    described = portable.describe(clinic.observation_space)
    for _, part in described["parts"]:
        part.pop("feature_kinds", None)
    with pytest.warns(UserWarning, match=r"^'flag' has the unseen 0\.4, read as missing"):
        batch = clinic.encode([[0.4, 5, 30.5, "P1"]])
    for released in (
        Observations(portable.rebuild(described)),
        Observations(clinic.observation_space, legacy_reading=True),
    ):
        assert released.numbers(batch, (1,)).tolist() == [[1, 0.4, 5, 30.5]]


def test_a_new_agent_rounds_fractions_down_and_takes_a_third_number_as_missing(clinic):
    reader, row = Observations(clinic.observation_space), np.zeros(4)
    batch = clinic.encode([[0, 5, 30.6, "P1"], [1, -2.5, None, "P2"]])
    batch["numeric"][1, :2] = 7, 1
    expected = [[np.nan, 0, 1, 30], [np.nan] * 4]
    np.testing.assert_array_equal(reader.numbers(batch, (2,)), expected)
    assert reader.writer(row)({key: part[0] for key, part in batch.items()})
    np.testing.assert_array_equal(row, expected[0])
    assert reader.observation(row)["numeric"].tolist() == [0, 5, 30]


@pytest.mark.xdist_group("ucs")
def test_a_new_agents_rules_have_flags_whole_thresholds_and_no_ids(clinic, tmp_path):
    agent = UCS(clinic.observation_space, clinic.action_space, seed=0)
    gymlcs.train(agent, clinic, steps=3000, seed=0, progress=False)
    assert np.mean(gymlcs.evaluate(agent, clinic, episodes=200, seed=0).returns) >= 970
    tests = [test for rule in agent.rules() for test in rule.condition.items()]
    symbols = {test for test in tests if test[0] != "age"}
    assert symbols == {("flag", 0), ("flag", 1), ("dose", "-2.5"), ("dose", "5")}
    assert {type(end) for name, ends in tests if name == "age" for end in ends} == {int, type(None)}
    agent.save(tmp_path / "agent.lcs")
    assert gymlcs.load(tmp_path / "agent.lcs").rules() == agent.rules()


@pytest.mark.xdist_group("ucs")
def test_the_first_releases_rules_and_settings_are_still_taken(clinic):
    spaces = clinic.observation_space, clinic.action_space
    agent = UCS(*spaces, bounds=[None, None, (0, 100)], feature_names=list("nfda"))
    agent.set_rules(
        [{"condition": {"f": [0.8001, None], "d": [-3, 9], "a": [1.5, 7]}, "action": 1}]
    )
    assert agent.rules()[0].condition == {"f": 1, "a": [1.5, 7]}
