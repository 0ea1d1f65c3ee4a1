"""The last check of `solve`, on episodes that played no part in any choice, and how it reads."""

import math
from collections.abc import Iterator

from gymlcs.lists.player import ListPlayer
from gymlcs.model.estimate import Estimate, figure
from gymlcs.model.policy import Policy
from gymlcs.solving.entrants import beats, estimate
from gymlcs.solving.shortlist import Shortlist
from gymlcs.solving.turn import Drawing
from gymlcs.solving.yardsticks import escapes_costs
from gymlcs.training.judge import PairedTest, rarest_disaster
from gymlcs.training.simulator import Trial

MOST_EPISODES = 30_000
"""They show a disaster of 1 episode in 10,000."""
_OWN_SHARE, _YARDSTICK_STEPS = 0.55, 4_000
_POOR_SHARE, _POOR_LOSS = 0.1, 5.0
"""A list is poor if it loses a tenth: of the best possible lead; or, in tolerances, of a learner's
return."""


class Verdict:
    def __init__(self, shortlist: Shortlist, constant: Policy, steps: float) -> None:
        """The list plays most of these steps, and the yardsticks what they need of the rest."""
        entry, race = shortlist.best, shortlist.race
        assert entry
        self.entry, self.race, self.simulator = entry, race, race.simulator
        self._runner_up = shortlist.runner_up
        self.constant, self.is_constant = constant, entry.entrant is None
        self.own = self.simulator.trial(ListPlayer(entry.policy))
        self.random = self.simulator.trial(race.judge.random_policy, self.own.seeds)
        self.of_constant = self.simulator.trial(ListPlayer(constant), self.own.seeds)
        self._steps, self._steps_each = steps, (1 - _OWN_SHARE) * steps / (3 - self.is_constant)
        with self.simulator.phase():
            self.own.extend(min(_YARDSTICK_STEPS, self._steps_each))
        self._over_random = self._lead_over(self.random)
        if not self.random.outcomes:  # a stop has left no time for it
            self.random = race.judge.random
        self._over_constant = None if self.is_constant else self._lead_over(self.of_constant)
        self._outplayed_by = self._much_better_learner()
        self.hunt(_OWN_SHARE * steps - self.own.steps)

    def hunt(self, steps: float) -> None:
        """Let the list play so many more steps, in search of rare disasters."""
        with self.simulator.phase():
            self.own.extend(self.own.steps + steps, MOST_EPISODES)

    def _lead_over(self, yardstick: Trial) -> PairedTest:
        """It plays enough for a figure, and then until the lead is clear."""
        judge, simulator = self.race.judge, self.simulator
        with simulator.phase(self._steps_each + simulator.longest.length):
            yardstick.extend(min(_YARDSTICK_STEPS, self._steps_each / 2))
            self.own.extend(self._steps_each, len(yardstick.outcomes))
            if not judge.compare(yardstick.outcomes, self.own.outcomes).lead.low > 0:
                judge.test(yardstick, self.own, self._steps_each, allowed=0, thorough=math.inf)
        return judge.compare(yardstick.outcomes, self.own.outcomes)

    def _much_better_learner(self) -> str | None:
        """The race's scores were picked for being high, so they only raise the question."""
        judge, simulator = self.race.judge, self.simulator
        for leader in self.race.ranking()[:1]:
            if judge.compare(self.entry.trial.outcomes, leader.score).loss > _POOR_LOSS:
                policy = Drawing(leader.best) if leader.draws else leader.best
                its_trial = simulator.trial(policy, self.own.seeds)
                with simulator.phase():
                    its_trial.extend(self._steps_each, MOST_EPISODES)
                    self.own.extend(_OWN_SHARE * self._steps, len(its_trial.outcomes))
                lead = judge.compare(self.own.outcomes, its_trial.outcomes).lead
                if lead.low > 0 and lead.mean > _POOR_LOSS:
                    return leader.name
        return None

    def findings(self) -> Iterator[str]:
        if not self.own.outcomes:
            return
        earned, episodes = estimate(self.own.outcomes), len(self.own.outcomes)
        fresh = f"{episodes:,} fresh episode{'s' * (episodes > 1)}"
        if earned.doubt:
            line = f"Return: {earned.in_words()} on {fresh}."
        else:
            line = f"Return: {figure(earned.mean)} in each of {fresh}."
        if self.random.outcomes:
            line += f" Random actions earn {estimate(self.random.outcomes).in_words()}."
        if self.of_constant.outcomes:
            action = self.constant.clauses[0].action
            assert action
            its = estimate(self.of_constant.outcomes).in_words()
            line += f" The best constant that was tried, {action.in_words()}, earns {its}."
        yield line
        if cut := sum(outcome.cut for outcome in self.own.outcomes):
            yield (
                f"{cut:,} of those episodes {'were' if cut > 1 else 'was'} cut at "
                f"{self.simulator.horizon:,} steps, and nothing is known of what comes later."
            )
        worst = f"The worst episode earned {figure(self.own.returns.min())}. " * bool(earned.doubt)
        yield worst + rarest_disaster(episodes)

    def learners(self) -> Iterator[str]:
        race, winner, ranking = self.race, self.entry.entrant, self.race.ranking()
        rivals = [entrant for entrant in ranking if entrant is not winner]
        if not self._runner_up:
            yield "The result is the best constant action."
        elif winner is None:
            yield "No list beat a constant action, so that is the result."
        elif not rivals:
            yield f"Learner: {winner.name}, the only one with a score."
        elif all(beats(winner.score, rival.score, race.judge) for rival in rivals):
            yield f"Learner: {winner.name}, which clearly played best."
        else:
            yield f"Learner: {winner.name}. No other gave a better list, or a shorter one as good."
        if ranking:
            standings = (
                f"{it.name} {figure(estimate(it.score).mean, 3)} after {it.steps:,} steps"
                for it in ranking
            )
            yield f"Race: {'; '.join(standings)}."
        for name, reason in race.dropped.items():
            yield f"{name} was dropped at its limit ({reason})."

    def flaws(self) -> Iterator[str]:
        own, target = self.own, self.race.target
        if not self._runner_up:
            yield "No learner got far enough for a list."
        if not (own.outcomes and self.random.outcomes):
            yield "The list could not be checked on fresh episodes."
            return
        earned, chance = estimate(own.outcomes), estimate(self.random.outcomes)
        if not self._is_above_chance(earned, chance):
            yield "The list is not clearly better than random actions."
        if self._is_below_constant():
            yield "A constant action earns more than the list."
        if escapes_costs(own, self.random, self.simulator):
            length = figure(own.steps / len(own.outcomes), 2)
            yield f"The list ends its episodes early, at step {length}, and so escapes their costs."
        if target is not None and earned.high < target:
            yield f"The environment counts as solved at {figure(target)}."
        best = getattr(self.simulator.env.unwrapped, "optimal_return", None)
        if best is not None and best - earned.high > _POOR_SHARE * (best - chance.mean):
            yield f"The best possible return is {figure(best)}."
        if self._outplayed_by:
            yield f"The list plays much worse than {self._outplayed_by} itself."

    def _is_above_chance(self, earned: Estimate, chance: Estimate) -> bool:
        """A constant that nothing beat need only be ahead."""
        if earned.mean < chance.mean:
            return False
        lead = self._over_random.lead
        apart = earned.mean - chance.mean > (earned.doubt**2 + chance.doubt**2) ** 0.5
        return apart or lead.low > 0 or (self.is_constant and earned.mean > chance.mean)

    def favours_runner_up(self) -> bool:
        """Fresh episodes may bring a disaster to light that the play-off did not meet."""
        if not (self.is_constant and self._runner_up and self._runner_up.trial.outcomes):
            return self._is_below_constant()
        its_low, own = estimate(self._runner_up.trial.outcomes).low, self.own
        return bool(own.outcomes) and own.returns.mean() + self._over_random.tolerance < its_low

    def _is_below_constant(self) -> bool:
        if not (test := self._over_constant) or not test.episodes:
            return False
        earned, its = self.own.returns.mean(), estimate(self.of_constant.outcomes)
        return earned + test.tolerance < its.low or test.lead.high < -1
