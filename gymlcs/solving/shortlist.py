"""Turns the best learners into lists. The one that earns most wins, or a shorter one as good."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gymlcs.lists.compaction import compacted
from gymlcs.lists.decisions import decisions_on
from gymlcs.lists.player import ListPlayer
from gymlcs.lists.simpler import size
from gymlcs.model.policy import Policy
from gymlcs.solving.compact import decisions_in
from gymlcs.solving.distillation.distill import DEFAULT_STEPS, distilled
from gymlcs.solving.distillation.teacher import Teacher
from gymlcs.solving.entrants import Entrant
from gymlcs.solving.offers.offer import without_unused_offers
from gymlcs.solving.pruning import pruned
from gymlcs.solving.race import Race
from gymlcs.training.judge import THOROUGH_STEPS
from gymlcs.training.simulator import Trial
from gymlcs.training.stopping import GRACE_SECONDS, described

_HOPED_RULES, _HOPED_LINEAR_RULES = 8, 3
"""A learner that plays as well as the best list is distilled too, if that list is longer."""
_HOPED_SIZE, _TWINS = 2 * _HOPED_RULES, 3
_LEAST_EFFORT, _HASTY_EFFORT = 350_000, 30_000
"""The steps for a distillation, or half of the race's if that is more; and after a stop."""
_HASTY_RULES, _FEWEST_EPISODES = 12, 10


@dataclass(frozen=True)
class Finalist:
    policy: Policy
    entrant: Entrant | None
    """None for the best constant, and for the list of the climb."""
    trial: Trial
    """On the race's episodes."""
    others: Sequence[Policy] = ()
    """Lists of other lengths, from the same learner."""


class Shortlist:
    def __init__(self, race: Race, max_rules: int | None) -> None:
        self.race, self.judge, self.simulator = race, race.judge, race.simulator
        self._max_rules = max_rules
        self._test_steps = min(THOROUGH_STEPS, self.simulator.budget // 60)
        self.best: Finalist | None = None
        self.runner_up: Finalist | None = None
        """Of the best list and the constant, the one that lost."""

    def fill(self, *, with_twins: bool) -> None:
        """A learner is distilled if it promises more than the best list so far, or as much in
        fewer rules.
        """
        ranking, simulator = self.race.ranking(), self.simulator
        effort = min(max(_LEAST_EFFORT, simulator.used // 2), DEFAULT_STEPS)
        if ranking[0].schedule:  # more steps give a better list, and none is known to be enough
            self._distil(ranking[0], min(simulator.left, simulator.used))
            return
        level = [it for it in ranking if not self._trails(it.score, ranking[0].score)]
        level.sort(key=self.race.entrants.index)
        for entrant in level:
            if _knows_a_table(entrant.best):
                self._compact(entrant)
        for entrant in dict.fromkeys(level + ranking):
            if not self.best or self._promises(entrant, self.best):
                self._distil(entrant, effort)
        if self.best and self.judge.compare(self.best.trial.outcomes, ranking[0].score).loss > 1:
            self._distil(ranking[0], DEFAULT_STEPS)
        if with_twins:
            self._try_twins(effort)

    def _try_twins(self, effort: int) -> None:
        """A learner of a policy settles on one of the many that are about as good, and some of
        those take far fewer rules than others. So one that was quick to train starts again.
        """
        simulator, entrant = self.simulator, self.best and self.best.entrant
        if not (entrant and entrant.agent.stochastic and simulator.longest.length > 1):
            return
        tries = _TWINS * (entrant.steps <= effort)
        while tries and (best := self.best) and size(best.policy) > _HOPED_SIZE:
            if simulator.left < 2 * entrant.steps + effort:
                return
            twin, tries = self.race.twin_of(entrant), tries - 1
            if twin.score and not self._trails(twin.score, best.trial.outcomes):
                self._distil(twin, effort)
            if self.best.entrant is twin:
                self.race.entrants[self.race.entrants.index(entrant)] = twin
                entrant = twin

    def fill_in_haste(self) -> None:
        """After a stop. If the simulator fails again, a list is made from steps seen before."""
        ranking, trained = self.race.ranking(), [it for it in self.race.entrants if it.steps]
        if self.best or not trained:
            return
        entrant = ranking[0] if ranking else max(trained, key=lambda it: it.steps)
        entrant.best, sample = (
            entrant.best or entrant.agent,
            entrant.sample or self.simulator.sample,
        )
        self.simulator.stop.grace(GRACE_SECONDS)
        self._distil(entrant, _HASTY_EFFORT)
        language = entrant.best.language
        if not self.best and sample and not (language.units or language.actions.outputs):
            observations, infos, starts = zip(*sample, strict=True)
            decisions = decisions_on(entrant.best, list(observations), infos, starts)
            limit = self._max_rules or _HASTY_RULES
            self.enter(compacted(entrant.best, decisions, 0.0, limit).policy, entrant)

    def try_constant(self, constant: Policy, steps: float, episodes: int) -> None:
        """The constant wins unless the list is better, disasters included. So the one that seems
        to win plays these steps or episodes, whatever the other can afford.
        """
        rival, best = self.entry(constant), self.best
        if not best:
            self.best = rival
            return
        self.runner_up = rival
        test = self.judge.test(rival.trial, best.trial, self._test_steps, allowed=0)
        if not test.episodes:
            return
        winner, loser = (best, rival) if test.is_worse() else (rival, best)
        first_return = winner.trial.returns[: test.episodes].mean()
        with self.simulator.phase():
            winner.trial.extend(steps, episodes)
        # Its later episodes may show that the first ones flattered it.
        allowed = test.tolerance * (winner is rival)
        if winner.trial.returns.mean() < min(first_return, loser.trial.returns.mean() - allowed):
            winner, loser = loser, winner
        self.best, self.runner_up = winner, loser

    def _trails(self, score: Any, other: Any) -> bool:
        return self.judge.compare(score, other).is_worse()

    def _promises(self, entrant: Entrant, best: Finalist) -> bool:
        hoped = _HOPED_LINEAR_RULES if entrant.agent.linear else _HOPED_RULES
        if best.entrant is entrant or len(best.policy.clauses) > hoped:
            is_tried = best.entrant is entrant and not _knows_a_table(entrant.best)
            if not is_tried and not self._trails(entrant.score, best.trial.outcomes):
                return True
        return self._trails(best.trial.outcomes, entrant.score)

    def _distil(self, entrant: Entrant, effort: int) -> None:
        simulator, found = self.simulator, None
        steps = min(effort, simulator.left - 2 * self._test_steps)
        if self.best and steps < _FEWEST_EPISODES * simulator.longest.length:
            return
        with simulator.phase(steps):
            try:
                teacher = Teacher(entrant.best, simulator.env)
                found = distilled(teacher, self.judge, self._max_rules)
            except (ValueError, MemoryError) as limit:
                self.race.dropped[entrant.name] = f"in distilling, {described(limit)}"
        if found:
            self.enter(found.policy, entrant, found.others)

    def _compact(self, entrant: Entrant) -> None:
        """A table has no short list that earns its return, but it has an exact one."""
        simulator, found = self.simulator, None
        with simulator.phase(min(simulator.left / 2, _LEAST_EFFORT / 2)):
            decisions = decisions_in(entrant.best, simulator)
            exact = compacted(entrant.best, decisions, 0.0, self._max_rules)
            cuts = [it for it in exact.others if len(it.clauses) < len(exact.policy.clauses)]
            found = pruned(exact.policy, cuts, self.judge)
        if found:
            self.enter(found, entrant, [*cuts, exact.policy])

    def entry(self, policy: Policy, entrant: Entrant | None = None, others: Any = ()) -> Finalist:
        trial = self.simulator.trial(ListPlayer(policy), self.race.seeds)
        return Finalist(policy, entrant, trial, others)

    def enter(
        self, policy: Policy, entrant: Entrant | None = None, others: Sequence[Policy] = ()
    ) -> None:
        if entrant:
            policy = without_unused_offers(policy, self.race.languages.whole)
        new, old = self.entry(policy, entrant, others), self.best
        self.best = old or new
        with self.simulator.phase():
            new.trial.extend(self._test_steps / 2)
        if old:
            shorter, longer = sorted((old, new), key=lambda entry: size(entry.policy))
            test = self.judge.test(shorter.trial, longer.trial, self._test_steps, thorough=math.inf)
            if test.episodes:
                self.best = longer if test.is_worse() else shorter


def _knows_a_table(agent: Any) -> bool:
    attributes = agent.language.perceived
    return agent.tabular and all(attribute.integer for attribute in attributes)
