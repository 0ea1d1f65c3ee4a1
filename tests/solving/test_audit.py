"""The audit's figures on tasks whose answers can be worked out, its findings, and its page."""

import re
from html.parser import HTMLParser

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import XCS, RuleList
from tests.games import CHANNELS, Orchard


class Ramp(gym.Env):
    """Each level rises from 0 to 9, and its valve should match it."""

    def __init__(self, units=1, most=20, mishap=lambda env, action: 0):
        self.observation_space = spaces.Dict(level=spaces.Box(-20, 20, (units,), float))
        self.action_space = spaces.Dict(valve=spaces.Box(-20, most, (units,), float))
        self.units, self.mishap, self.taken = units, mishap, 0

    def seen(self):
        return {"level": np.full(self.units, float(self.level))}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level = 0
        return self.seen(), {}

    def step(self, action):
        cost = np.abs(action["valve"] - self.level).sum() + self.mishap(self, action)
        self.level, self.taken = self.level + 1, self.taken + 1
        return self.seen(), 10.0 - cost, False, self.level == 10, {}


class Dial(gym.Env):
    """It shows 0 to 9 in turn, pays for action 1, and masks that at 8 and 9."""

    def __init__(self, names=("dial", "wait", "go")):
        self.observation_space, self.action_space = spaces.Box(0, 10, (1,), int), spaces.Discrete(2)
        self.observation_space.feature_names, self.action_space.action_names = names[:1], names[1:]

    def shown(self):
        return np.array([self.dial]), {"action_mask": np.int8([1, self.dial < 8])}

    def reset(self, *, seed=None, options=None):
        self.dial = 0
        return self.shown()

    def step(self, action):
        self.dial += 1
        return self.shown()[0], float(action), self.dial == 10, False, self.shown()[1]


def listed(text, env):
    return RuleList.from_text(text, env.observation_space, env.action_space)


def audited(text, env, steps=4_000, **more):
    return gymlcs.audit(listed(text, env), env, steps=steps, seed=0, **more)


def row(report, title, first):
    """The cells of a table's row, as the text shows them."""
    lines = str(report).split(f"\n{title.upper()}\n")[1].split("\n\n")[0].splitlines()
    rows = [re.split(r" {2,}", line.strip()) for line in lines if line.startswith("  ")]
    return next(cells[1:] for cells in rows if cells[0].startswith(first))


def mean(cell):
    return float(cell.split()[0])


def test_faults_and_changed_numbers_cost_what_they_must():
    env = Ramp()
    report = audited("LET goal = 2 * level\nELSE valve = 0.5 * goal", env)
    assert report.findings[0] == "The list earns 100 in each of 80 episodes."
    noise, *others = map(mean, row(report, "Faulty sensors", "level"))
    assert others == pytest.approx([-9, -9, -9, -45])
    assert noise == pytest.approx(-10 * 0.45 * np.sqrt(2 / np.pi), rel=0.2)
    for owner, number in ("LET goal", 2), ("rule 1", 0.5):
        assert [*map(mean, row(report, "Numbers", owner))] == pytest.approx([number, -4.5, -4.5])
    assert row(report, "Ranges", "goal") == ["0 to 18", "derived"]
    assert row(report, "How episodes end", "truncated") == ["100%", "10", "10", "10", "100"]
    assert report.steps == env.taken <= 4_000
    assert str(report) == str(audited("LET goal = 2 * level\nELSE valve = 0.5 * goal", Ramp()))


def test_clips_and_constraints_are_counted_for_each_unit():
    env = Ramp(units=2, most=np.array([7.5, 20]))
    report = audited("FOR EACH unit\nNEVER valve < 2.5 IF level < 5\nELSE valve = level", env)
    assert row(report, "Clipping", "valve") == ["0%", "10%"]
    assert row(report, "Constraints and masks", "NEVER") == ["50%", "30%"]
    assert "overruled by `NEVER valve < 2.5 IF level < 5` in 30% of" in " ".join(report.findings)


def test_rules_masks_and_another_list():
    text = "NEVER go IF dial is 7\nIF dial > 20 THEN wait\nIF dial >= 4 THEN go\nELSE wait"
    report = audited(text, env := Dial(), baseline=listed("IF dial >= 1 THEN go\nELSE wait", env))
    assert row(report, "Rules", "2.") == ["30%", "30%", "-3 ± 0 (worse)"]
    assert row(report, "Constraints and masks", "NEVER") == ["10%", "10%"]
    assert row(report, "Constraints and masks", "the action mask") == ["-", "20%"]
    assert row(report, "Return", "the baseline")[-1] == "+4 ± 0 (better)"
    assert "It is worse than the baseline, by 4 ± 0." in report.findings
    assert "Rule 1 never decided, so nothing here tests it." in report.findings
    assert re.search(r"At 40% of \d+ steps", str(report))
    assert "- IF dial >= 1 THEN go\n  + IF dial >= 4 THEN go\n    ELSE wait" in str(report)


@pytest.mark.parametrize(("read", "is_crossed"), [("level[0]", True), ("level[1]", False)])
def test_a_valve_on_another_tanks_level_is_found_though_it_earns_as_much(read, is_crossed):
    text = f"LET other = {read}\nELSE valve[0] = level[0] AND valve[1] = other"
    report = audited(text, Ramp(units=2), steps=2_000)
    crossed = "Check the wiring: valve[1] depends on level[0] and not on level[1]."
    assert (crossed in report.findings) == is_crossed
    assert row(report, "What each output depends on", "valve[1]") == [read]


def test_the_seed_of_a_rare_disaster_brings_it_back():
    env = Ramp(mishap=lambda env, _: 500 * (env.np_random.random() < 0.002))
    report = audited("ELSE valve = level", env, steps=10_000)
    assert any(it.startswith("It does far worse than usual in") for it in report.findings)
    seed, earned = str(report).split("Ending\n")[-1].split()[:2]
    seen, _ = env.reset(seed=int(seed))
    rewards = [env.step({"valve": np.array([level])})[1] for level in range(10)]
    assert sum(rewards) == float(earned) < 0 == seen["level"]


def test_an_error_of_the_simulator_loses_nothing_and_is_placed():
    def mishap(env, action):
        if action["valve"] == pytest.approx(env.level + 0.9):
            raise OverflowError("the tank bursts")
        return 0

    report = audited("ELSE valve = level", Ramp(mishap=mishap))
    assert report.findings[0].endswith("(OverflowError: the tank bursts) where level reads high.")
    assert row(report, "Return", "the list")[:2] == ["80", "100 ± 0"]


def test_a_grid_is_one_sensor_and_a_mission_is_kept():
    env = gym.make("minigrid:MiniGrid-GoToDoor-5x5-v0", max_steps=8)
    text = "IF the named thing is ahead THEN done\n"
    text += "IF the named thing is straight ahead THEN go forward\nELSE turn left"
    report = audited(text, env, steps=3_000)
    assert row(report, "What each output depends on", "the action") == ["image and mission"]
    _, high, _, _, stuck = row(report, "Faulty sensors", "image")
    assert high == "-" and stuck.endswith("(worse)")


@pytest.mark.parametrize(("table", "sensor"), [(False, "the grid"), (True, "x of the objects")])
def test_objects_are_few_sensors_and_their_sentences_show_only_their_numbers(table, sensor):
    apple = "the apple" if table else "the nearest apple"
    text = f'WITH objects = "basket"\nIF {apple} is to the left THEN left\n'
    report = audited(
        f"{text}IF {apple} is 1 or more to the right THEN right\nELSE wait", Orchard(table)
    )
    assert row(report, "Faulty sensors", sensor)[-1].endswith("(worse)")
    assert row(report, "Ranges", "offset x of apple")[-1] == "derived"
    assert row(report, "Numbers", "rule 2")[0] == "1" and "rule 1 " not in str(report)


def test_flags_in_an_array_of_floats_are_misread_as_flags():
    floats = spaces.Box(-np.inf, np.inf, (7, 7, 3))
    floats.channel_names = CHANNELS
    env = gym.wrappers.TransformObservation(Orchard(), np.float32, floats)
    report = audited('WITH objects = "basket"\nIF an apple is in sight THEN left\nELSE wait', env)
    noise, high, *_ = row(report, "Faulty sensors", "the grid")
    assert noise != high == "-"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_names_stay_text(tmp_path):
    names = "<script>alert(1)</script> $\\oops{$", "</pre><b>&amp;", "\x1b[31m名"
    policy = f'IF "{names[0]}" >= 4 THEN "\\u001b[31m名"\nELSE "{names[1]}"'.replace("\\o", "\\\\o")
    report = audited(policy, Dial(names), steps=1_000)
    report.save(file := tmp_path / "new" / "audit.html")
    for source in file.read_text(encoding="utf-8"), report._repr_html_():
        page = Page(source)
        assert not page.tags & {"script", "b"}
        assert names[0] in page.text and names[1] in page.text
        assert all(link.startswith("data:") for link in page.links) and "img" in page.tags
        assert "\x1b" not in source + str(report)


def test_what_cannot_be_audited_is_refused():
    env = Dial()
    with pytest.raises(TypeError, match="rules of XCS vote: distill or compact it"):
        gymlcs.audit(XCS(env.observation_space, env.action_space), env)
    with pytest.raises(ValueError, match="another kind of environment"):
        gymlcs.audit(listed("ELSE go", env), gym.make("CartPole-v1"))
    with pytest.raises(TypeError, match="expected a policy"):
        audited("ELSE go", env, baseline="ELSE wait")
    assert "give more steps" in audited("IF dial > 3 THEN go", env, steps=100).findings[-1]
