"""Exported C compiles without a warning, and takes the model's actions under the sanitizers."""

import re
import subprocess
from random import Random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import Phase, given, settings

import gymlcs
from gymlcs.agents import XCS, RuleList
from gymlcs.export.c.source import Program
from gymlcs.export.c.vectors import GivenStep, steps_for
from gymlcs.model.language import Language
from gymlcs.model.policy import Policy
from tests.model import lists
from tests.model.test_awkward_names import distinct
from tests.model.test_constraints import some_constraints
from tests.model.test_oracle import randoms, seeded

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
SANITIZED = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
TANK = spaces.Dict(
    level=spaces.Box(0, 4, (1,)), setpoint=spaces.Box(0, 4, (1,)), mode=spaces.Discrete(2)
)
TANK["mode"].value_names = ["manual", "auto"]
VALVE = spaces.Box(0, 5, (1,))
VALVE.action_names = ["valve"]
CONTROLLER = """
LET error = setpoint - level
LET total = sum of error
LET trend = change of level
NEVER valve > 1 IF level >= 3.7
IF mode is manual AND level <= 0.1 THEN valve = 4
IF abs(error) < 0.2 THEN valve = 0.5
IF trend > 0.3 THEN valve = 0.25
ELSE valve = 2 + 0.08 * error + 0.005 * total
"""


def tank():
    return RuleList.from_text(CONTROLLER, TANK, VALVE)


def run(folder, source, header, main, flags=SANITIZED):
    for name, text in {"policy.c": source, "policy.h": header, "main.c": main}.items():
        (folder / name).write_text(text, encoding="utf-8")
    command = ["gcc", *STRICT, *flags, "policy.c", "main.c", "-lm", "-o", "main"]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return subprocess.run([folder / "main"], capture_output=True, text=True)


def check(policy, folder, random):
    """On its own test vectors, and on the episodes that the other printers get."""
    program = Program(policy, "policy")
    drawn = lists.some_steps(policy.language, random)
    steps = [
        *steps_for(policy),
        *(GivenStep(seen, info.get("action_mask"), start) for seen, info, start in drawn),
    ]
    done = run(folder, program.source(), program.header(), program.test("policy.h", steps))
    assert (done.stdout, done.stderr) == (f"{len(steps)} of {len(steps)} vectors pass\n", "")


@pytest.mark.slow
@pytest.mark.parametrize("name", lists.LANGUAGES)
@settings(seeded, max_examples=6, phases=[Phase.generate])
@given(random=randoms)
def test_random_lists_take_the_models_actions(name, tmp_path_factory, random):
    policy = lists.a_policy(language := lists.language(name), random)
    if random.random() < 0.5:
        sentences, _ = some_constraints(language, random)
        more = [*language.settings.get("constraints", []), *sentences]
        policy = Policy(language.changed(constraints=more), policy.clauses)
    check(policy, tmp_path_factory.mktemp("c"), random)


def of_task(env_id, **settings):
    env = gym.make(env_id)
    return env.observation_space, env.action_space, settings


def of_table():
    numbers = spaces.Box(np.array([0, 2.5, 0, 0]), np.array([90, 7, 1, 1]), dtype=float)
    numbers.feature_kinds = ["whole", "two values", "left out", "as declared"]
    return spaces.Dict(numeric=numbers, missing=spaces.MultiBinary(4)), spaces.Discrete(2), {}


def masked(size, actions, **settings):
    return spaces.Dict(dict(lists.PLANT) | {"mask": spaces.MultiBinary(size)}), actions, settings


OTHER_TASKS = {
    "listed missions": lambda: of_task("minigrid:MiniGrid-GoToDoor-5x5-v0"),
    "free missions": lambda: of_task("minigrid:BabyAI-GoToObj-v0"),
    "bins": lambda: of_task("Pendulum-v1", action_bins=5, history=2, history_repeats=True),
    "table": of_table,
    "mask": lambda: masked(3, lists.THREE, register_bits=2, always_write=True),
    "masks of components": lambda: masked(5, spaces.MultiDiscrete([2, 3])),
    "masks of parts": lambda: masked(7, lists.MIXED, register_bits=1),
    "masks of units": lambda: masked(6, spaces.MultiBinary(3), units=True),
    "halves": lambda: (lists.PLANT, spaces.Box(-2, 2, (2, 2), np.float16), {}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHER_TASKS)
def test_every_kind_of_space_is_read_as_the_model_reads_it(name, tmp_path):
    language, random = Language(*OTHER_TASKS[name]()), Random(0)
    clauses = [it for _ in range(4) for it in lists.a_policy(language, random).clauses if it.tests]
    whole = [it for it in clauses if [*it.outputs] == language.actions.outputs]
    check(Policy(language, whole), tmp_path, random)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_names_stay_names(seed, tmp_path):
    random = Random(seed)
    hostile = [
        "*/ int x; /*",
        "??/",
        "int",
        "NAN",
        "errno",
        "a b",
        "a-b",
        "A_B",
        "missing",
        "OK",
        "\\",
    ]
    features, values, actions = (random.sample(hostile, 3) + distinct(n, random) for n in (1, 0, 0))
    seen = spaces.Tuple([spaces.MultiDiscrete([3, 3]), spaces.Box(-2, 2, (2,), float)])
    naming = {"feature_names": features, "value_names": values, "action_names": actions}
    check(lists.a_policy(Language(seen, spaces.Discrete(3), naming), random), tmp_path, random)


def test_a_list_reads_as_if_and_else_under_its_own_words():
    source = gymlcs.export_c(tank(), name="tank")
    assert re.findall(r"#include.*", source) == ["#include <math.h>"]
    assert (
        """
    /* IF mode is manual AND level <= 0.1 THEN valve = 4 */
    if (x[IN_MODE] == TANK_MANUAL && x[IN_LEVEL] <= 0.1f) {
        out[OUT_VALVE] = 4;
    }
    /* IF abs(error) < 0.2 THEN valve = 0.5 */
    else if (fabs(x[IN_ERROR]) < 0.2) {
"""
        in source
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("<= 0.1f", "< 0.1f"),
        ("<= 0.1f", "<= 0.10000001f"),
        (">= 3.7f", "> 3.7f"),
        ("< 0.2)", "< 0.200001)"),
        ("> 0.3)", "> 0.299999)"),
    ],
)
def test_the_vectors_notice_a_threshold_that_is_slightly_wrong(right, wrong, tmp_path):
    program = Program(tank().greedy_policy(), "policy")
    assert program.source().count(right) == 1
    source = program.source().replace(right, wrong)
    done = run(tmp_path, source, program.header(), program.test("policy.h"), flags=[])
    assert done.returncode == 1 and "fails" in done.stdout


MISUSE = """
#include <assert.h>
#include <math.h>
#include <string.h>
#include "policy.h"

int main(void)
{
    static policy_state state, before;
    policy_output output;
    policy_input good = {.level = 1, .setpoint = 2, .mode = POLICY_AUTO}, bad[5];
    for (int at = 0; at < 5; at++) bad[at] = good;
    bad[0].level = NAN, bad[1].setpoint = INFINITY, bad[2].mode = 2, bad[3].mode = -1;
    bad[4].level = 3.9f;
    policy_reset(&state);
    assert(policy_step(&state, &good, 0, &output) == POLICY_OK);
    memcpy(&before, &state, sizeof state);
    output.valve = -1;
    for (int at = 0; at < 4; at++)
        assert(policy_step(&state, &bad[at], 0, &output) == POLICY_BAD_INPUT);
    assert(policy_step(&state, &bad[4], 0, &output) == POLICY_NO_LEGAL_ACTION);
    assert(policy_step(&state, 0, 0, &output) == POLICY_BAD_INPUT);
    assert(policy_step(&state, &good, (const unsigned char[]){0}, &output) == POLICY_BAD_MASK);
    assert(output.valve == -1 && !memcmp(&before, &state, sizeof state));
    return 0;
}
"""


@pytest.mark.slow
def test_bad_input_gets_a_code_and_changes_nothing(tmp_path):
    policy = RuleList.from_text(CONTROLLER, TANK, VALVE, constraints="NEVER valve < 0.5 * level")
    program = Program(policy.greedy_policy(), "policy")
    done = run(tmp_path, program.source(), program.header(), MISUSE)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.slow
def test_it_compiles_for_a_cortex_m_and_calls_nothing_but_arithmetic(tmp_path):
    (tmp_path / "policy.c").write_text(gymlcs.export_c(tank()), encoding="utf-8")
    command = ["arm-none-eabi-gcc", *STRICT, "-mcpu=cortex-m0", "-mthumb", "-Os", "-c", "policy.c"]
    subprocess.run(command, cwd=tmp_path, check=True)
    symbols = subprocess.check_output(["arm-none-eabi-nm", "policy.o"], cwd=tmp_path, text=True)
    needed = {it for it in re.findall(r" U (\w+)", symbols) if not it.startswith("__aeabi_")}
    assert needed <= {"fabs", "fmin", "fmax", "rint", "memcpy"}  # the last is the compiler's own
    assert re.findall(r" [TBbDd] (\w+)", symbols) == ["policy_reset", "policy_step"]


def test_what_cannot_be_written_is_refused():
    with pytest.raises(TypeError, match="rules of XCS vote: distill or compact it"):
        gymlcs.export_c(XCS(spaces.Discrete(2), spaces.Discrete(2)))
    with pytest.raises(ValueError, match="name must be a letter"):
        gymlcs.export_c(tank(), name="my policy")
