import re
import tomllib
from pathlib import Path

import pytest

from gymlcs.experiments.plan import read_plan
from gymlcs.experiments.recipe import RecipeError

ROOT = Path(__file__).parents[2]
RECIPE = """\
steps = 100
seeds = [7, 9]
within = 0.1

[agents.mine]
agent = "tests.toys:Tabular"
settings = { discount = 0.5 }

[agents."théirs"]
agent = "tests.toys:Stubborn"

[envs.woods]
id = "gymlcs/Woods1-v0"
settings.mine = { discount = 0.7 }

[envs.CartPole-v1]
episodes = 3
target = 20
agents = ["mine"]
"""


@pytest.fixture
def plan_of(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "recipe.toml").write_bytes(text.encode(encoding))
        return read_plan(tmp_path / "recipe.toml")

    return read


def test_an_environment_overrides_the_general_values(plan_of):
    plan = plan_of(RECIPE)
    assert [(t.budget, t.unit, t.measure.name, t.target) for t in plan.tasks] == [
        (100, "steps", "steps", pytest.approx(1.6875 * 1.1)),
        (3, "episodes", "return", 20),
    ]
    assert [(*run.key, run.make_agent.keywords) for run in plan.runs if run.seed == 9] == [
        ("woods", "mine", 9, {"discount": 0.7}),
        ("woods", "théirs", 9, {}),
        ("CartPole-v1", "mine", 9, {"discount": 0.5}),
    ]


def test_a_part_can_be_selected(plan_of):
    plan = plan_of(RECIPE)
    assert [run.key for run in plan.select(["mine"], ["woods"])] == [
        ("woods", "mine", 7),
        ("woods", "mine", 9),
    ]
    with pytest.raises(RecipeError, match="'wood': woods, CartPole-v1"):
        plan.select([], ["wood"])


def test_a_recipe_saved_on_windows_is_the_same(plan_of):
    windows = plan_of(RECIPE.replace("\n", "\r\n"), "utf-8-sig")
    assert windows.identity == plan_of(RECIPE).identity


def test_a_layout_file_lies_beside_the_recipe(plan_of, tmp_path):
    (tmp_path / "maze.txt").write_text("OOOOO\nO..FO\nOOOOO\n")
    mine = 'id = "gymlcs/Maze-v0"\narguments = { layout = "maze.txt" }'
    plan = plan_of(RECIPE.replace('id = "gymlcs/Woods1-v0"', mine))
    (tmp_path / "maze.txt").unlink()
    assert plan.tasks[0].make_env().unwrapped.optimal_steps == 1.5
    with pytest.raises(RecipeError, match=f"cannot read the layout file .*{tmp_path.name}"):
        plan_of(RECIPE.replace('id = "gymlcs/Woods1-v0"', mine))


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("steps = 100", "step = 100", "step: unknown key (did you mean steps?)"),
        ("steps = 100", "steps = -1", "steps: the value must be a whole number"),
        ("steps = 100", "steps = true", "steps: the value must be a whole number"),
        ("steps = 100", "steps = 1\nepisodes = 1", "episodes or steps, not both"),
        ("steps = 100", "", "envs.woods: no budget"),
        ("steps = 100", "steps = = 1", "line 1"),
        ("[7, 9]", "[7, 7]", "seeds: a seed is given twice"),
        ("[7, 9]", "[]", "seeds: give between 1 and"),
        ("[7, 9]", "1_000_000_000_000", "seeds: give between 1 and"),
        ("within = 0.1", 'baseline = "q"', "baseline: 'q' is not among the agents"),
        ("within = 0.1", 'measure = "speed"', "measure: unknown measure 'speed'"),
        ("within = 0.1", 'also = ["agent.wit"]', "agent.wit: no agent here has that method"),
        ("target = 20", "within = 0.1", "envs.CartPole-v1: within: the optimum is not known"),
        ("target = 20", "target = nan", "envs.CartPole-v1.target"),
        ("target = 20", "exhaustive = true", "envs.CartPole-v1: exhaustive"),
        ("target = 20", "seeds = 3", "envs.CartPole-v1.seeds: this key belongs elsewhere"),
        ("target = 20", "arguments = { size = 1 }", "envs.CartPole-v1: CartPoleEnv.__init__() got"),
        ("Woods1", "Woods0", "envs.woods: Environment `Woods0` doesn't exist"),
        ("settings.mine", "settings.yours", "envs.woods.settings: 'yours' is not among"),
        ("discount = 0.7", "discont = 0.7", "envs.woods.settings.mine: "),
        ("settings = { discount = 0.5 }", "discount = 0.5", "go under `settings`"),
        ("tests.toys:Stubborn", "xsc", "agents.théirs: "),
        ('"tests.toys:Stubborn"', '"xcs"\nsettings = { discount = 2 }', "discount"),
    ],
)
def test_a_mistake_is_reported_with_the_file_and_the_key(plan_of, right, wrong, message):
    with pytest.raises(RecipeError, match=rf"recipe\.toml: .*{re.escape(message)}"):
        plan_of(RECIPE.replace(right, wrong))


def test_an_empty_recipe_is_told_what_it_lacks(plan_of):
    with pytest.raises(RecipeError, match=r"\[agents\.LABEL\].*\[envs\.LABEL\]"):
        plan_of("")


def test_the_manuals_recipe_is_valid(plan_of):
    page = (ROOT / "docs/experiments.md").read_text(encoding="utf-8")
    assert len(plan_of(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]).runs) == 40


@pytest.mark.parametrize("path", sorted(ROOT.glob("agents/*/*.toml")), ids=lambda path: path.stem)
def test_every_recipe_in_the_zoo_is_valid(path):
    tables = tomllib.loads(path.read_text(encoding="utf-8"))
    runs = read_plan(path).runs
    assert {run.agent for run in runs} == set(tables["agents"])
    assert {run.task.label for run in runs} == set(tables["envs"])
