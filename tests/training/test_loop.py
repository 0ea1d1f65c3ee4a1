import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import RecordEpisodeStatistics

import gymlcs
from tests.toys import Countdown, Tabular, make


def trained(env, **arguments):
    agent = make(Tabular, env)
    return agent, gymlcs.train(agent, env, **arguments)


@pytest.mark.parametrize("terminates", [True, False])
@pytest.mark.parametrize(
    ("budget", "steps", "episodes"),
    [
        ({"steps": 10}, 10, 3),
        ({"steps": 1e1}, 10, 3),
        ({"episodes": 4}, 12, 4),
        ({"steps": 10, "episodes": 2}, 6, 2),
        ({"steps": 5, "episodes": 9}, 5, 1),
        ({"steps": 0}, 0, 0),
    ],
)
def test_the_budget_is_spent_exactly(budget, steps, episodes, terminates):
    agent, history = trained(Countdown(3, terminates), **budget)
    assert history.steps == len(agent.transitions) == steps
    assert history.returns.tolist() == history.lengths.tolist() == [3] * episodes


@pytest.mark.parametrize(
    "budget", [{}, {"steps": -1}, {"steps": 2.5}, {"steps": "9"}, {"steps": float("inf")}]
)
def test_a_bad_budget_is_named(budget):
    with pytest.raises(ValueError, match="steps"):
        trained(Countdown(), **budget)


def test_an_id_is_no_environment():
    with pytest.raises(TypeError, match=r"gymnasium\.make"):
        gymlcs.train(make(Tabular, Countdown()), "CartPole-v1", steps=1)


@pytest.mark.parametrize("run", [gymlcs.train, gymlcs.evaluate])
@pytest.mark.parametrize("agent", [Tabular, "xcs", Countdown()])
def test_a_class_or_a_name_is_no_agent(run, agent):
    with pytest.raises(TypeError, match="needs an agent"):
        run(agent, Countdown(), episodes=1)


@pytest.mark.parametrize(("callbacks", "message"), [(print, "a list"), ([Tabular], "an instance")])
def test_misplaced_callbacks_are_refused(callbacks, message):
    with pytest.raises(TypeError, match=message):
        trained(Countdown(), steps=1, callbacks=callbacks)


@pytest.mark.parametrize(("answer", "steps"), [(True, 1), (np.True_, 1), (12, 5), (np.ones(2), 5)])
def test_only_true_stops_training(answer, steps):
    assert trained(Countdown(), steps=5, callbacks=[lambda state: answer])[1].steps == steps


def test_train_equals_the_plain_loop():
    env = gym.make("gymlcs/Woods1-v0")
    plain = make(Tabular, env)
    observation, info = env.reset(seed=3)
    for _ in range(300):
        observation, _, terminated, truncated, info = outcome = env.step(
            plain.act(observation, info)
        )
        plain.observe(*outcome)
        if terminated or truncated:
            observation, info = env.reset()
    assert trained(env, steps=300, seed=3)[0].transitions == plain.transitions


def test_the_history_agrees_with_record_episode_statistics():
    env = RecordEpisodeStatistics(gym.make("gymlcs/Woods1-v0"))
    _, history = trained(env, episodes=8, seed=0)
    assert history.returns.tolist() == list(env.return_queue)
    assert history.lengths.tolist() == list(env.length_queue)


def test_a_plain_callback_sees_every_step_and_can_stop():
    seen = []

    def watch(state):
        seen.append((state.steps, state.episodes))
        return state.steps == 4

    _, history = trained(Countdown(3), steps=99, callbacks=[watch])
    assert seen == [(1, 0), (2, 0), (3, 1), (4, 1)]
    assert history.steps == 4


@pytest.mark.parametrize(("steps", "expected"), [(8, [4, 8]), (10, [4, 8, 10])])
def test_a_periodic_callback_also_sees_the_end_once(steps, expected):
    seen = []

    def watch(state):
        seen.append(state.steps)

    watch.every = 4
    trained(Countdown(), steps=steps, callbacks=[watch])
    assert seen == expected


def test_the_agent_is_reset_on_entry_and_after_an_error():
    class Counting(Tabular):
        resets = 0

        def reset(self):
            self.resets += 1

    agent = make(Counting, Countdown())
    with pytest.raises(ZeroDivisionError):
        gymlcs.train(agent, Countdown(), steps=5, callbacks=[lambda state: 1 / 0])
    assert agent.resets == 2


def test_the_population_is_sampled_up_to_the_end():
    class Growing(Tabular):
        def population_figures(self):
            return {"rules": len(self.transitions)}

    history = gymlcs.train(make(Growing, Countdown()), Countdown(), steps=600)
    assert history.population == [{"steps": n, "rules": n} for n in (250, 500, 600)]


def test_the_bar_goes_to_standard_error_on_request(capsys):
    trained(Countdown(), steps=9)
    assert capsys.readouterr() == ("", "")
    trained(Countdown(), steps=9, progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "9 of 9 steps" in err
