"""How `solve` shares its steps among the ways to a list: a model, the climb and the race."""

from gymlcs.lists.edits import at_rest, is_constant, is_quantity
from gymlcs.lists.linear.genome import MAX_WEIGHTS
from gymlcs.lists.simpler import without_dead_rules
from gymlcs.model.policy import Policy
from gymlcs.solving.climbing.climb import Climb, in_four_digits
from gymlcs.solving.climbing.constants import (
    FEWEST_CONSTANTS,
    best_constant,
    is_vast,
    reach_beside,
    sizes_by_bounds,
)
from gymlcs.solving.climbing.contest import Contest
from gymlcs.solving.distillation.distill import distilled
from gymlcs.solving.distillation.linear import weights_in_a_rule
from gymlcs.solving.distillation.teacher import Teacher
from gymlcs.solving.entrants import Entrant, estimate
from gymlcs.solving.languages import Languages
from gymlcs.solving.mbcs.agent import MBCS
from gymlcs.solving.mbcs.apprenticeship import WORTH_GOING_ON, Apprenticeship
from gymlcs.solving.mbcs.suiting import agent_for
from gymlcs.solving.progress import Progress
from gymlcs.solving.race import Race
from gymlcs.solving.shortlist import Finalist, Shortlist
from gymlcs.solving.start import Start
from gymlcs.training.judge import Judge

_CONSTANTS_SHARE, _MOST_FOR_CONSTANTS = 0.04, 10_000
"""Half as much again where the climb will build on them."""
_CLIMB_SHARE, _LEAST_FOR_THE_CLIMB, _CLIMB_OF_CHOICES = 0.15, 250_000, 0.35
"""Where all actions are choices, learners do more with a step, so the climb gets only a part."""
_START_SHARE = 0.25
"""Of the climb's steps, for making a list of a start that is none."""
_WORTH_A_RACE = 100_000
"""With fewer steps left, no learner of real actions would catch up with a climb that has paid."""
_LISTS_SHARE, _LISTS_AFTER_A_SCHEDULE, _MOST_FOR_LISTS = 0.3, 0.2, 600_000
"""A learner with a schedule is still improving when it ends, so it leaves less."""
_FOR_SIZES = 20
"""The episodes that show how large a vast output has to be."""
_EPISODES_BESIDE_A_MODEL = 6
"""A model needs few whole episodes, so longer ones can be afforded."""
_WITH_CHECKS = 1.5
"""Of a model's steps, all that a slow simulator is asked for if there is no budget."""


class Search:
    def __init__(
        self,
        judge: Judge,
        languages: Languages,
        start: Start | None,
        max_rules: int | None,
        progress: Progress,
        *,
        is_open_ended: bool,
    ) -> None:
        """It `is_open_ended` if the user has given no budget."""
        self.judge, self.simulator, self.languages = judge, judge.simulator, languages
        self.start, self._max_rules, self.progress = start, max_rules, progress
        self.race = Race(judge, languages)
        self.shortlist = Shortlist(self.race, max_rules)
        progress.resume(self.race.entrants)
        self.contest = Contest(judge, languages.playable)
        self.has_climbed = bool(progress["best"])
        self.has_settled = bool(progress["race_settled" if progress["race"] else "climb_settled"])
        self._is_open_ended, self._language = is_open_ended, languages.by_parts or languages.whole
        self.modeller: Entrant | None = None
        """MBCS, if it takes part."""
        self._has_constant = self._model_suffices = self._believes_model = False

    def begin(self) -> None:
        """Finds a constant to fall back on. A model will find one for nothing."""
        simulator, progress = self.simulator, self.progress
        agent = progress.agent(MBCS.__name__)
        if not (agent or progress["climbs_first"]):
            agent = agent_for(self.languages, self.judge, self._max_rules)
        if not agent:
            self._find_constant()
            if not simulator.stop.cause:
                progress.note(climbs_first=True)
            return
        self.modeller = Entrant(agent)
        self.constant = progress.policy("constant") or at_rest(self._language)
        whole = min(simulator.time_limit, simulator.budget // _EPISODES_BESIDE_A_MODEL)
        simulator.horizon = max(simulator.horizon, whole)
        if not agent.steps_observed and is_vast(self._language).any():
            self._find_constant()
            agent.planner.warm_up_within(reach_beside(self.constant, self._sizes))
        if not (progress["constant"] or simulator.stop.cause):
            progress.note(constant=self.constant)

    def _find_constant(self) -> None:
        simulator, language = self.simulator, self._language
        if self._has_constant:
            return
        self._has_constant = True
        if self.progress["sizes"] is not None and (kept := self.progress.policy("constant")):
            self.constant, self._sizes = kept, sizes_by_bounds(language)
            self._sizes[:] = self.progress["sizes"]
            return
        steps = max(_MOST_FOR_CONSTANTS, FEWEST_CONSTANTS * simulator.longest.length)
        steps = min(steps, int(_CONSTANTS_SHARE * simulator.budget))
        steps += steps // 2 * self.languages.has_quantities
        if self.modeller and not self.modeller.agent.steps_observed:  # it rests on their sizes
            steps = max(steps, min(_FOR_SIZES * simulator.longest.length, simulator.budget // 6))
        self.constant, self._sizes = best_constant(language, self.contest, steps)
        if not simulator.stop.cause:
            self.progress.note(constant=self.constant, sizes=self._sizes.tolist())

    def run(self) -> None:
        simulator, progress, shortlist = self.simulator, self.progress, self.shortlist
        if self.modeller:
            self._learn_a_model(self.modeller)
            if self._model_suffices or simulator.left < WORTH_GOING_ON:
                self.has_settled = self._model_suffices
                return
            self._find_constant()
        best = progress.policy("best")
        if (self.languages.by_parts or self.start) and not (progress["race"] or self.has_settled):
            best = self._climb(best)
        if best and not is_constant(best):
            shortlist.enter(without_dead_rules(self.languages.playable(best)))
        if not self._is_worth_racing():
            return
        if not progress["race_settled"]:
            is_scheduled = any(it.schedule for it in self.race.entrants)
            share = _LISTS_AFTER_A_SCHEDULE if is_scheduled else _LISTS_SHARE
            for_lists = min(share * simulator.budget, _MOST_FOR_LISTS)
            for_lists = min(for_lists, 2 * _LISTS_SHARE * simulator.left) if best else for_lists
            self.has_settled = self.race.run(simulator.left - for_lists, progress.note_race)
            progress.note(race_settled=self.has_settled)
        if listed := progress.policy("listed"):
            [learner] = (it for it in self.race.entrants if it.name == progress["learner"])
            shortlist.enter(listed, learner)
        elif self.race.ranking() and not simulator.stop.cause:
            shortlist.fill(with_twins=not (self._is_open_ended and simulator.is_slow))
            entry = None if simulator.stop.cause else shortlist.best
            if entry and entry.entrant and entry.entrant is not self.modeller:
                progress.note_race(self.race.entrants)  # a twin may have taken a place
                progress.note(listed=entry.policy, learner=entry.entrant.name)

    def _learn_a_model(self, modeller: Entrant) -> None:
        """With no budget, a model that real episodes bear out spares the race; and a slow simulator
        also the climb.
        """
        simulator, progress = self.simulator, self.progress
        kept = progress.policy("modelled")
        if kept and simulator.most_steps <= progress["modelled_for"]:
            self._model_suffices, self._believes_model = progress["model_is"]
            self.has_climbed = True
            if not is_constant(kept):
                self.shortlist.enter(kept, modeller)
            return
        work = Apprenticeship(modeller.agent, self.judge, self.race.target)
        starts = [self.start.rules] if self.start and self.start.rules else []
        work.run(starts, self.constant, progress.note_agent)
        simulator.clock.start_pricing(simulator.used)
        if not (work.round and work.best):
            return
        self.has_climbed = True
        if not self._has_constant:
            self.constant = in_four_digits(work.round.constant)
        if is_constant(best := without_dead_rules(work.best)):
            self.constant = best
        else:
            self.shortlist.best = Finalist(best, modeller, work.trial(work.best))
        with simulator.phase():
            may_believe = self._is_open_ended and self.race.target is None
            self._believes_model = may_believe and work.is_believable()
        self._model_suffices = work.is_solved or (self._believes_model and simulator.is_slow)
        if not simulator.stop.cause:
            progress.note(
                constant=self.constant,
                modelled=best,
                model_is=[self._model_suffices, self._believes_model],
                modelled_for=2**62 if work.has_settled else simulator.most_steps,
            )
        if self._model_suffices and self._is_open_ended and simulator.is_slow:
            simulator.most_steps = int(_WITH_CHECKS * simulator.used)

    def _climb(self, kept: Policy | None) -> Policy:
        simulator, languages, progress = self.simulator, self.languages, self.progress
        steps = min(simulator.left, max(_LEAST_FOR_THE_CLIMB, _CLIMB_SHARE * simulator.budget))
        if self.race.entrants and not languages.has_quantities:
            steps *= _CLIMB_OF_CHOICES
        first = kept or (self.start and self.start.rules) or self.constant
        rivals = [self.shortlist.best.policy] if self.shortlist.best and not kept else []
        climb = None
        with simulator.phase(steps):
            starts = [] if kept else self._lists_of_the_start(_START_SHARE * steps)
            climb = Climb(
                self.contest, first, self._sizes, self._max_rules, self.constant, self._note
            )
            climb.run(starts, None if progress["first_rungs"] else languages.of_units, rivals)
        if not climb:
            return first
        if rivals and climb.has_begun and not (is_constant(climb.best) or simulator.stop.cause):
            self.shortlist.best = None  # the model's list has been beaten, or tuned for real
        self.constant, self.has_climbed, self.has_settled = climb.constant, True, climb.has_settled
        progress.note(climb_settled=climb.has_settled)
        return climb.best

    def _note(self, climb: Climb) -> None:
        found = {"best": climb.best, "constant": climb.constant}
        self.progress.note(**found, first_rungs=climb.has_begun or self.progress["first_rungs"])

    def _lists_of_the_start(self, steps: float) -> list[Policy]:
        if not self.start:
            return []
        if self.start.rules:
            return [self.start.rules]
        language, found = self.languages.whole, None
        if outputs := language.actions.outputs:  # a formula makes a poor choice
            is_linear = all(is_quantity(language, name) for name in outputs)
            if not is_linear or weights_in_a_rule(language) > MAX_WEIGHTS:
                return []
        with self.simulator.phase(steps):
            teacher = Teacher(self.start.player, self.simulator.env, language)
            found = distilled(teacher, self.judge, self._max_rules, both_forms=True)
        return [found.policy] if found else []

    def _is_worth_racing(self) -> bool:
        race, best = self.race, self.shortlist.best
        if not best or self.progress["race"]:
            return bool(race.entrants)
        if self._believes_model:
            return False
        if race.target is not None:
            outcomes = best.trial.outcomes
            is_solved = bool(outcomes) and estimate(outcomes).low >= race.target
            self.has_settled |= is_solved
            return bool(race.entrants) and not is_solved
        is_hopeless = self.languages.has_quantities and self.simulator.left < _WORTH_A_RACE
        return bool(race.entrants) and not is_hopeless
