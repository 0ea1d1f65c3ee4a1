"""The order of the work: race, make lists, check the best on fresh episodes."""

import sys
import textwrap
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import joblib

from gymlcs.agents.rule_list import RuleList
from gymlcs.model.policy import Policy
from gymlcs.solving.naming import with_names_of
from gymlcs.solving.race import Race
from gymlcs.solving.review import review
from gymlcs.solving.shortlist import Shortlist
from gymlcs.solving.verdict import MOST_EPISODES, Verdict
from gymlcs.solving.yardsticks import FEWEST_CONSTANTS, best_constant
from gymlcs.training.checks import count
from gymlcs.training.constrained import constrain_other_members, random_policy_for
from gymlcs.training.evaluation import Evaluation
from gymlcs.training.factories import Factory, WithRegistry, built, env_factory, quickened
from gymlcs.training.global_random import global_seed
from gymlcs.training.judge import THOROUGH_STEPS, Judge
from gymlcs.training.known_tasks import names_for
from gymlcs.training.normalise import normalised
from gymlcs.training.progress import progress_bar
from gymlcs.training.simulator import Simulator
from gymlcs.training.stopping import GRACE_SECONDS, stop_on_signals

DEFAULT_STEPS, FEWEST_STEPS = 4_000_000, 1_000
_EPISODES_IN_A_BUDGET = 12
_CONSTANTS_SHARE, _MOST_FOR_CONSTANTS = 0.04, 10_000
_LISTS_SHARE, _MOST_FOR_LISTS = 0.3, 600_000
_CHECKS_SHARE, _MOST_FOR_CHECKS = 0.12, 100_000
"""These are kept from the race, for the play-off with the constant, the review and the verdict."""
_HUNT_SHARE = 0.3
"""Unused steps go to the search for rare disasters, up to this share of those that were used."""
_PAIR = 2.2
"""In longest episodes: the least that a verdict needs, for the list and for random play."""
_WIDTH = 100


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A `RuleList`, the learner that it came from, and its evaluation on fresh episodes.

    It prints as the rules and then a report in comments, so `RuleList.from_text` reads it all.
    """

    policy: Any
    agent: Any
    evaluation: Evaluation | None
    """None only if a stop left no episode for it."""
    steps: int
    """The environment steps that were taken. A worker that was killed counts its whole turn."""
    interrupted: bool
    """Whether Ctrl-C, SIGTERM or an error ended the work."""
    error: Exception | None
    poor: list[str]
    """The reasons for `POOR RESULT`, as sentences."""
    _report: list[str]

    def __repr__(self) -> str:
        marks: dict[str, Any] = {"initial_indent": "# ", "subsequent_indent": "#   "}
        flaws = [f"POOR RESULT: {' '.join(self.poor)}"] * bool(self.poor)
        lines = (textwrap.fill(line, _WIDTH, **marks) for line in self._report + flaws)
        return "\n".join([str(self.policy), "", *lines])


def solve(
    env: Any,
    *,
    steps: int | None = None,
    seed: int | None = None,
    max_rules: int | None = None,
    constraints: Any = None,
) -> Solution:
    """Find a short list of rules that does well in `env`, with the learner chosen for you.

    `env` is an environment, an id, or a factory; the last two let it use several cores. `steps`
    bounds all environment steps, by default at 4,000,000, and it stops sooner when nothing
    improves. Ctrl-C, SIGTERM or an error in `env` gives the best so far. Print the result, or take
    its `.policy` (a `RuleList`), `.agent` (the learner that won), `.evaluation` (on fresh episodes)
    and `.poor` (what is wrong with it). No step that it takes breaks the `constraints`, which are
    sentences such as `NEVER discharge IF charge <= 2`.
    """
    return solved(env, steps, seed, max_rules, constraints, jobs=None)


def solved(
    env: Any,
    steps: int | None,
    seed: int | None,
    max_rules: int | None,
    constraints: Any,
    jobs: int | None,
) -> Solution:
    budget = DEFAULT_STEPS if steps is None else count("steps", steps, FEWEST_STEPS)
    most_rules = None if max_rules is None else count("max_rules", max_rules)
    seed = None if seed is None else count("seed", seed, least=0)
    processes = joblib.cpu_count() if jobs is None else count("jobs", jobs)
    make_env = _factory(env)
    with ExitStack() as stack:
        if make_env:
            make_env = partial(built, WithRegistry(make_env), seed or 0)
            env = stack.enter_context(closing(make_env()))
        show = stack.enter_context(progress_bar("steps at most", budget, None))
        how: dict[str, Any] = {"stop": stack.enter_context(stop_on_signals()), "show": show}
        affordable = budget // _EPISODES_IN_A_BUDGET
        simulator = Simulator(_prepared(env), budget, seed, affordable=affordable, **how)
        stack.enter_context(global_seed(simulator.new_seed(), "solving"))
        settings: dict[str, Any] = names_for(simulator.env) | {"constraints": constraints}
        spaces = simulator.env.observation_space, simulator.env.action_space
        blank = RuleList(*spaces, mission_words=True, **settings)
        constrain_other_members(simulator.env, blank)
        judge = Judge(simulator, random_policy_for(blank.language))
        race = Race(judge, blank.language, settings, make_env, processes)
        with simulator.stop.forcible(False):
            solution = _solution(race, most_rules)
    if solution.error:
        print(f"gymlcs: {simulator.stop.in_words()} stopped solve early.", file=sys.stderr)
    return solution


def _solution(race: Race, max_rules: int | None) -> Solution:
    simulator, stop, budget = race.simulator, race.simulator.stop, race.simulator.budget
    for_constants = max(_MOST_FOR_CONSTANTS, FEWEST_CONSTANTS * simulator.longest.length)
    for_constants = min(for_constants, int(_CONSTANTS_SHARE * budget))
    constant = best_constant(race.language, race.judge, for_constants)
    if stop.cause:
        raise stop.cause  # nothing has been learned yet

    shortlist, settled = Shortlist(race, max_rules), False
    for_checks = min(_CHECKS_SHARE * budget, _MOST_FOR_CHECKS)
    for_checks = max(for_checks, _PAIR * simulator.longest.length)
    with simulator.phase(simulator.left - for_checks):
        settled = race.run(int(simulator.left - min(_LISTS_SHARE * budget, _MOST_FOR_LISTS)))
        if race.ranking() and not stop.cause:
            shortlist.fill()
    with simulator.phase(budget - simulator.used - (0 if stop.cause else for_checks)):
        shortlist.fill_in_haste()
    policy, verdict = _checked(shortlist, constant, for_checks)

    ending = "It stopped early, with nothing in sight to gain." if settled else "More might help."
    if stop.cause:
        ending = f"It was interrupted by {stop.in_words()}, and this is the best so far."
    steps = f"Steps: {simulator.used:,} of at most {budget:,}. {ending}"
    learner = verdict.entry.entrant or [*race.ranking(), *race.entrants][0]
    return Solution(
        policy=policy,
        agent=learner.best or learner.agent,
        evaluation=Evaluation._of(verdict.own.outcomes) if verdict.own.outcomes else None,
        steps=simulator.used,
        interrupted=stop.cause is not None,
        error=stop.error,
        poor=list(verdict.flaws()),
        _report=[*verdict.findings(), *verdict.learners(), steps],
    )


def _checked(shortlist: Shortlist, constant: Policy, reserve: float) -> tuple[RuleList, Verdict]:
    """The play-off with the constant, the review of the rules, and the verdict."""
    simulator, stop = shortlist.simulator, shortlist.simulator.stop
    stop.grace(GRACE_SECONDS)
    hunt = min(simulator.left, max(_HUNT_SHARE * simulator.used, 2 * THOROUGH_STEPS, reserve))
    end_of_hunt, pair = simulator.used + hunt, _PAIR * simulator.longest.length
    spare = 0 if stop.cause else max(simulator.left - pair, 0)
    with simulator.phase(spare / 3):
        shortlist.try_constant(constant, min(hunt, spare) / 4, MOST_EPISODES // 3)
    policy = _reviewed(shortlist, min(simulator.left, spare) / 4)

    # A little is held back, in case fresh episodes overturn the play-off.
    stop.grace(GRACE_SECONDS)
    steps = min(max(0.8 * simulator.left, pair), simulator.left, 0.75 * hunt)
    verdict = Verdict(shortlist, constant, steps)
    if verdict.favours_runner_up() and simulator.left > 10 * simulator.longest.length:
        shortlist.best, shortlist.runner_up = shortlist.runner_up, shortlist.best
        policy = _reviewed(shortlist, min(simulator.left, hunt) / 8)
        verdict = Verdict(shortlist, constant, min(simulator.left, hunt / 4))
    verdict.hunt(min(simulator.left - simulator.longest.length, end_of_hunt - simulator.used))
    return policy, verdict


def _reviewed(shortlist: Shortlist, steps: float) -> RuleList:
    simulator, entry = shortlist.simulator, shortlist.best
    assert entry
    policy = RuleList.of(with_names_of(simulator.env, entry.policy))
    with simulator.phase(steps):
        policy.take_review(review(entry.policy, simulator, entry.others))
    return policy


def _factory(env: Any) -> Factory | None:
    if isinstance(env, str):
        return env_factory(env, {}, Path())
    return partial(_made, env) if callable(env) else None


def _made(factory: Factory) -> gym.Env:
    return _prepared(factory())


def _prepared(env: Any) -> gym.Env:
    return quickened(normalised(env).env)
