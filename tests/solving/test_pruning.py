"""No rule, test or digit stays that the return can do without."""

import pytest

from gymlcs.agents import RuleList
from gymlcs.solving.list_trial import ListTrial
from gymlcs.solving.pruning import pruned
from gymlcs.training.simulator import Simulator
from tests.solving.tasks import Coin, Counted, judge_in

pytestmark = pytest.mark.xdist_group("solve")
NEEDED = "IF x[0] > 0.5 THEN action 1\nELSE action 0\n"


def written(text):
    return RuleList.from_text(text, Coin().observation_space, Coin().action_space)._policy()


def pruned_text(text, env=None, rivals=(), steps=40_000):
    policy = pruned(written(text), map(written, rivals), judge_in(env or Coin(), steps))
    return RuleList.of(policy).to_text()


@pytest.mark.parametrize(
    "text",
    [
        "IF x[0] > 0.5 AND x[1] < 0.999 THEN action 1\nELSE action 0",
        "IF 0.5 < x[0] < 7 THEN action 1\nELSE action 0",
        "IF x[0] > 0.5 AND x[1] > 0.5 THEN action 1\nIF x[0] > 0.5 THEN action 1\nELSE action 0",
        "IF x[0] < 0.1 THEN action 0\nIF x[0] > 0.50012 THEN action 1\nELSE action 0",
    ],
)
def test_what_costs_nothing_goes(text):
    assert pruned_text(text) == NEEDED


def test_a_digit_that_the_return_needs_stays():
    text = NEEDED.replace("0.5", "0.6312")
    assert pruned_text(text, Coin(0.6312)) == NEEDED.replace("0.5", "0.63")


def test_a_shorter_list_that_is_as_good_is_adopted():
    text = "IF x[0] <= 0.2 THEN action 0\nIF x[0] <= 0.5 THEN action 0\nELSE action 1"
    assert pruned_text(text, rivals=["ELSE action 1", NEEDED]) == NEEDED


def test_nothing_goes_on_the_word_of_a_few_episodes():
    text = f"IF x[1] > 0.99 THEN action 0\n{NEEDED}"
    assert pruned_text(text, steps=300) == text


def test_a_variant_plays_only_the_episodes_that_it_changes_and_earns_as_if_it_played_all():
    simulator = Simulator(env := Counted(Coin()), 10**6, 0)
    trial = ListTrial(simulator, written(NEEDED))
    trial.extend(1_000)
    other = written(f"IF the last action was action 1 AND x[1] > 0.98 THEN action 0\n{NEEDED}")
    (variant := trial.variant(tuple(other.clauses))).extend(1_000)
    changed = (variant.returns != trial.returns).sum()
    assert env.steps == 1_000 + 10 * changed > 1_000
    (naive := ListTrial(simulator, other, trial.seeds)).extend(1_000)
    assert naive.outcomes == variant.outcomes
