"""Holland's system: the definition's own examples, written programs and the bucket brigade."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import HollandCS
from tests.agents.worlds import Sampler, make, records, run

pytestmark = pytest.mark.xdist_group("hollandcs")


def written(rules, observations=None, actions=2, **settings):
    settings = {"preset": "classic", "ga_rate": 0, "covering": "never", **settings}
    observations = observations or spaces.MultiBinary(2)
    agent = HollandCS(observations, spaces.Discrete(actions), seed=0, **settings)
    agent.set_rules(rules)
    return agent


def strengths(agent):
    return [rule.strength for rule in sorted(agent.rules(), key=lambda rule: str(rule.condition))]


@pytest.mark.parametrize(
    ("messages", "posted"),
    [
        (["100000", "001001"], ["000011"]),
        (["001001", "010101", "111111"], ["000011"]),
        (["100000"], []),
        (["001001"], []),
        (["100000", "001000"], []),
        ([], []),
    ],
)
def test_a_rule_posts_when_both_conditions_are_satisfied(messages, posted):
    agent = written([{"reads": ["1#####", "001001"], "posts": "000011"}])
    assert agent.step_messages(messages).messages == posted
    assert str(agent.rules()).startswith("IF message 1##### AND message 001001 THEN post 000011 (")


@pytest.mark.parametrize(
    ("messages", "fires"), [([], 1), (["000000", "011111"], 1), (["011111", "100000"], 0)]
)
def test_a_negated_condition_wants_no_such_message(messages, fires):
    agent = written([{"reads": ["-1#####"], "posts": "000000"}])
    assert agent.step_messages(messages).messages == ["000000"] * fires


def test_messages_last_one_cycle_and_the_list_is_bounded():
    rules = [
        {"reads": "11", "posts": p, "strength": s} for p, s in [("00", 1), ("01", 3), ("10", 2)]
    ]
    trace = written(rules, message_bits=2, message_limit=2).trace(["11"], 2)
    assert [cycle.messages for cycle in trace] == [["01", "10"], []]


def test_silent_detectors_satisfy_no_condition_on_them():
    agent = written([{"condition": "0#", "action": 1}])
    assert agent.step_messages().action is None
    assert agent.step_messages(observation=[0, 1]).action == 1
    assert agent.step_messages(observation=[1, 1]).action is None


def counter():
    """Messages tagged 11 hold the count of ones modulo 4. The fourth one is answered with 1."""
    rules = [{"condition": "0", "reads": "-11##", "posts": "1100"}]
    rules += [{"condition": "1", "reads": "-11##", "posts": "1101"}]
    for n in range(4):
        now, following = f"11{n:02b}", f"11{(n + 1) % 4:02b}"
        rules += [{"condition": "0", "reads": now, "posts": now}]
        rules += [{"condition": "1", "reads": now, "posts": following, "action": int(n == 3)}]
    return written(rules, spaces.MultiBinary(1), message_bits=4)


def test_a_tag_coupled_program_counts():
    agent, inputs = counter(), np.random.default_rng(0).integers(2, size=(60, 1))
    trace = agent.trace([], 5, observation=[1])
    assert [cycle.messages for cycle in trace] == [["1101"], ["1110"], ["1111"], ["1100"], ["1101"]]
    expected = (inputs[:, 0] * (inputs.cumsum() % 4 == 0)).tolist()
    state = None
    for bit, answer in zip(inputs, expected, strict=True):
        action, state = agent.predict(bit, state)
        assert action == agent.act(bit, explore=False) == answer
        agent.observe(bit, 1, False, False)


@pytest.mark.parametrize("discount", [1.0, 0.5])
def test_strength_flows_back_along_a_chain_to_its_fixed_point(discount):
    """There each bid, k × specificity × strength, equals what the rule is paid."""
    rules = [{"condition": {"x": cell}, "action": 0} for cell in range(3)]
    settings = {"message_bits": 0, "bid_ratio": 0.25, "discount": discount}
    agent = written(rules, spaces.Discrete(4), feature_names=["x"], **settings)
    for episode in range(200):
        for cell in range(3):
            agent.act(cell, explore=False)
            agent.observe(cell + 1, 1000 * (cell == 2), cell == 2, False)
        if episode == 0:
            assert strengths(agent) == [75 + 25 * discount, 75 + 25 * discount, 1075]
    assert strengths(agent) == pytest.approx([4000 * discount**2, 4000 * discount, 4000])


def test_a_truncated_chain_is_paid_the_next_bid_and_a_terminated_one_is_not():
    rules = [{"condition": "00", "action": 0}, {"condition": "11", "action": 0, "strength": 400}]
    for terminated, strength in (False, 50 + 1 + 200), (True, 50 + 1):
        agent = written(rules, message_bits=0)
        agent.act([0, 0], explore=False)
        agent.observe([1, 1], 1, terminated, True)
        assert strengths(agent) == [strength, 400]


def test_an_exception_outbids_its_default():
    rules = [{"condition": "##", "action": 0}, {"condition": "11", "action": 1}]
    agent, inputs = written(rules, message_bits=0), [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert agent.explain([1, 1]).values.tolist() == pytest.approx([50 / 3, 50])
    assert agent.predict(inputs)[0].tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ({"reads": "1#", "action": 0}, "has 2 bits, and message_bits is 6"),
        ({"reads": ["######"] * 3, "action": 0}, "at most 2"),
        ({"posts": "00001#"}, "a string of 0 and 1"),
        ({"posts": 11}, "a string of 0 and 1"),
        ({"reads": "######"}, "needs an action"),
    ],
)
def test_a_bad_message_is_named(rule, complaint):
    with pytest.raises(ValueError, match=f"rule 1: .*{complaint}"):
        written([rule])


def test_evolved_messages_go_back_in():
    env = Sampler(spaces.MultiBinary(3))
    agent, twin = (make(HollandCS, env, preset="classic", mutation_rate=0.2) for _ in range(2))
    run(agent, env, 600)
    twin.set_rules(records(agent))
    assert any(read[0] == "-" for rule in agent.rules() for read in rule.reads)
    assert sorted(map(str, twin.rules())) == sorted(map(str, agent.rules()))


def test_it_learns_the_multiplexer_from_scratch():
    env = gym.make("gymlcs/Multiplexer6-v0")
    agent = make(HollandCS, env)
    run(agent, env, 25_000)
    starts = env.unwrapped.exhaustive_starts()
    assert gymlcs.evaluate(agent, env, episodes=64, starts=starts).mean_return >= 900
