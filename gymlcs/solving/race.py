"""Learners train in turns, and those that lead get the most."""

import math
from collections.abc import Callable, Iterator
from itertools import count

from gymlcs.solving.entrants import Entrant, beats, entrants, estimate
from gymlcs.solving.languages import Languages
from gymlcs.solving.turn import Turn
from gymlcs.training.judge import Judge
from gymlcs.training.known_tasks import stated_target
from gymlcs.training.workers import Workers

_SHORTEST_TURN, _LONGEST_TURN, _GROWTH = 20_000, 200_000, 3
"""Between those limits, a turn is a third of what the learner has had."""
_SCHEDULED_TRIALS = 25
_TRAILING_ROUNDS = 3
"""A learner that is neither the leader nor the favourite takes part in one round of so many."""
_FAVOUR = 5
"""A favourite with long lists is one until it trails a learner that took so many times fewer steps.
"""


class Race:
    def __init__(self, judge: Judge, languages: Languages) -> None:
        self.judge, self.simulator, self.languages = judge, judge.simulator, languages
        self.target, self.seeds = stated_target(self.simulator.env.env), judge.random.seeds
        self.dropped: dict[str, str] = {}
        """Why a learner is out, by its name."""
        self.entrants = entrants(languages, judge, self.dropped)

    def ranking(self) -> list[Entrant]:
        """Those that have a score, from the one that earns most. Of equals, the favourite."""
        waiting, ranked = [entrant for entrant in self.entrants if entrant.score], []
        while waiting:
            leader, *others = waiting
            for entrant in others:
                if self.judge.compare(leader.score, entrant.score).lead.mean > 0:
                    leader = entrant
            ranked.append(leader)
            waiting.remove(leader)
        return ranked

    def run(self, steps: float, note: Callable[[list[Entrant]], None]) -> bool:
        """Until the leader and the favourite have settled, or for so many steps. `note` is told
        after each round. Returns whether they settled.
        """
        self._spare = self.simulator.left - int(steps)
        with self.simulator.phase(steps):
            return self._rounds(note)
        return False

    def twin_of(self, entrant: Entrant) -> Entrant:
        """A learner like it that starts from another seed, after about as many steps."""
        agent, seed = entrant.agent, self.simulator.new_seed()
        settings = agent.config.model_dump(exclude_unset=True)
        twin, self._spare = Entrant(type(agent)(*agent.language.spaces, seed=seed, **settings)), 0
        with self.simulator.phase():
            while twin.steps < entrant.steps and twin.name not in self.dropped:
                if not self._round([twin]):
                    break
        return twin

    def _rounds(self, note: Callable[[list[Entrant]], None]) -> bool:
        running = self.entrants
        for number in count(1):
            if not (running and self._round(running) and self.ranking()):
                break
            note(self.entrants)
            solved, front = self._is_solved(), self._front()
            left_in = [entrant for entrant in self.entrants if entrant.name not in self.dropped]
            running = [entrant for entrant in left_in if not entrant.has_settled(solved)]
            if self.entrants[0].finished or front.isdisjoint(running):
                return all(it.finished for it in front if it.schedule)  # else it is out of time
            if number % _TRAILING_ROUNDS:
                running = [entrant for entrant in running if entrant in front]
        return False

    def _is_solved(self) -> bool:
        score = self.ranking()[0].score
        if self.target is not None:
            return estimate(score).high >= self.target
        return beats(score, self.judge.random.outcomes, self.judge)

    def _front(self) -> set[Entrant]:
        """The leader; and the favourite, while it may yet play better or give a shorter list."""
        left_in = [it for it in self.ranking() + self.entrants if it.name not in self.dropped]
        if not left_in:
            return set()
        leader, favourite = left_in[0], min(left_in, key=self.entrants.index)
        done = self.target is not None and bool(leader.score)
        done = done and estimate(leader.score).mean >= self.target  # type: ignore[operator]
        outrun = favourite.steps > _FAVOUR * leader.steps and self._is_solved()
        waits = favourite.agent.linear or not (done or outrun)
        return {leader, favourite} if waits else {leader}

    def _round(self, running: list[Entrant]) -> bool:
        """Returns whether the steps sufficed for one, and nothing has stopped the race."""
        simulator, turns = self.simulator, []
        if simulator.stop.cause:
            return False
        shortest = max(min(_SHORTEST_TURN, simulator.budget // 25), simulator.longest.length)
        for entrant in running:
            steps = max(shortest, min(entrant.steps // _GROWTH, _LONGEST_TURN))
            known = self.seeds, simulator.horizon, simulator.longest
            turns.append(turn := Turn(entrant.agent, steps, simulator.new_seed(), *known))
            if entrant.schedule:  # its trials decide little, and so can be short
                steps = max(steps, min(_SCHEDULED_TRIALS * simulator.longest.length, _LONGEST_TURN))
                turn.steps = min(steps, max(entrant.schedule - entrant.steps, shortest))
                turn.trial_share = _SCHEDULED_TRIALS
        while (planned := sum(turn.planned_steps for turn in turns)) > simulator.left:
            for turn in turns:
                turn.steps = turn.steps * 3 // 4
            if max(turn.steps for turn in turns) < shortest / 2:
                if self.ranking() or len(running) == 1:
                    return False
                # Better one learner than none, and one that needs many episodes goes first.
                return self._round(sorted(running, key=lambda it: it.agent.episodic)[:-1])
        for turn in turns:
            turn.spare = (simulator.left + self._spare - planned) // len(turns)

        for entrant, turn in zip(running, self._taken(turns), strict=False):
            entrant.agent, entrant.steps = turn.agent, entrant.steps + turn.steps
            entrant.episodes += turn.episodes
            if turn.score and entrant.take_score(turn.score, self.judge, self.target):
                entrant.draws, entrant.sample = turn.draws, turn.sample
            if turn.obstacle:
                self.dropped[entrant.name] = turn.obstacle
            if turn.cause and not simulator.stop.cause:
                simulator.stop.ask(turn.cause)
            simulator.used += turn.used
            simulator.horizon = min(simulator.horizon, turn.horizon)
            simulator.longest = max(simulator.longest, turn.longest, key=lambda it: it.length)
        simulator.show(simulator.used)
        return not simulator.stop.cause

    def _taken(self, turns: list[Turn]) -> Iterator[Turn]:
        simulator, stop, workers = self.simulator, self.simulator.stop, self.simulator.workers
        if workers and turns[1:] and workers.are_ready(wait=not simulator.clock.is_running):
            yield from self._taken_by(workers, turns)
            return
        for turn in turns:
            if not stop.cause:
                turn.seconds = simulator.clock.seconds_left
                yield turn.take(simulator.env, stop, lambda n: simulator.show(simulator.used + n))

    def _taken_by(self, workers: Workers, turns: list[Turn]) -> list[Turn]:
        """After a signal they bring back what they have learned. A second one kills them."""
        stop, waves = self.simulator.stop, math.ceil(len(turns) / max(workers.count, 1))
        for turn in turns:
            turn.seconds = self.simulator.clock.seconds_left / waves
        try:
            return workers.run([turn.take_elsewhere for turn in turns])
        except (Exception, KeyboardInterrupt) as cause:  # a worker may have crashed
            stop.ask(stop.cause or cause)
            self.simulator.used += sum(turn.planned_steps for turn in turns)
            return []
