"""`predict` and `explain` give many threads what they give one, and keep to their moment."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import gymlcs
from tests.subjects import EVERY_AGENT, WORLDS, episodes, trained, trial


@pytest.fixture
def restless():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


def answers(agent, steps):
    found, state = [], None
    for observation, info, start in steps:
        why = agent.explain(observation, None if start else state, info=info)
        action, state = agent.predict(observation, None if start else state, info=info)
        found.append((str(action), str(why)))
    return found


@pytest.mark.parametrize("name", [*EVERY_AGENT, "compacted"])
def test_threads_get_the_answers_of_one(name, restless):
    steps, original = trial("gaps"), trained("xcs" if name == "compacted" else name, "gaps")
    if name == "compacted":
        original = gymlcs.compact(original, [observation for observation, _, _ in steps])
    shares = [steps[start : start + 15] for start in (0, 15, 30, 45)]
    agent = copy.deepcopy(original)  # so that the threads also make its first calls
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(answers, [agent] * 4, shares))
    assert together == [answers(original, share) for share in shares]


@pytest.mark.parametrize("name", EVERY_AGENT)
def test_an_explanation_keeps_the_rules_of_its_moment(name):
    agent = copy.deepcopy(trained(name, "symbols"))
    agent.reset()
    observation, info, _ = trial("symbols")[0]
    observation, expected = observation.copy(), str(agent.explain(observation, info=info))
    why = agent.explain(observation, info=info)
    observation[:] = (observation + 1) % 2
    list(episodes(WORLDS["symbols"](), 50, 2, agent))
    assert str(why) == expected


@pytest.mark.parametrize("call", ["predict", "explain"])
def test_without_the_interpreters_lock_calls_take_turns(call, monkeypatch):
    original = trained("xcs", "gaps")
    monkeypatch.setattr(sys, "_is_gil_enabled", lambda: False, raising=False)
    agent, (observation, info, _) = copy.deepcopy(original), trial("gaps")[0]
    getattr(agent, call)(observation, info=info)
    with ThreadPoolExecutor(1) as pool:
        with agent._lock:
            waiting = pool.submit(getattr(agent, call), observation, info=info)
            with pytest.raises(TimeoutError):
                waiting.result(0.05)
        waiting.result()
