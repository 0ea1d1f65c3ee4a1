"""XCS for control: linear rules that learn from replayed stretches of episodes."""

from typing import Any

from gymlcs.agents.accuracy.xcs.adaptation import MOST_COVERED_ACTIONS, Adaptation, Profile
from gymlcs.agents.accuracy.xcs.learner import XCSLearner
from gymlcs.agents.accuracy.xcs.linear.prediction import LinearPrediction
from gymlcs.agents.accuracy.xcs.migrations import TRAJECTORY_REPLAY_MIGRATIONS
from gymlcs.agents.accuracy.xcs.trajectory_replay.buffer import NEVER, ReplayBuffer
from gymlcs.agents.accuracy.xcs.trajectory_replay.exploration import CalmingExploration
from gymlcs.agents.accuracy.xcs.trajectory_replay.mutation import NarrowingMutation
from gymlcs.agents.accuracy.xcs.trajectory_replay.targets import (
    attainable,
    traced_value,
    with_wider_gap,
)
from gymlcs.agents.accuracy.xcs.trajectory_replay.tuning import (
    CLEARLY_WORSE,
    DRIFT,
    ENOUGH_TERMINATIONS,
    ERROR_RATE,
    GAP_WIDENING,
    INHERITED_UPDATES,
    LAST_PACE,
    MATURE_AFTER,
    REPLAYS_PER_STEP,
    STRETCH,
    TRACE_DECAY,
    UPDATES_PER_GA,
    replay_tuning,
)
from gymlcs.compiled import kernel, require
from gymlcs.encoding.layout import Percept
from gymlcs.engine.episode import Task
from gymlcs.engine.exploration import PersistentEpisode, annealed
from gymlcs.engine.learner import best, epsilon_greedy
from gymlcs.engine.rules.population import DRAFT


class ReplayedEpisode(PersistentEpisode):
    moment: int
    """The present, in the buffer."""
    unlearned: int
    """How many of the latest steps no sweep has seen."""

    saved = ["moment", "unlearned"]

    def restored(self) -> None:
        super().restored()
        require(self.unlearned < STRETCH, "replay is too far behind")


class TrajectoryReplayLearner(XCSLearner[ReplayedEpisode]):
    """It learns online while episodes end at their first step, and else it replays."""

    adaptation: Adaptation
    prediction_model: LinearPrediction
    exploration: CalmingExploration
    mutation: NarrowingMutation
    buffer: ReplayBuffer

    replay: bool
    schedule_steps: int
    replays_per_step: int
    trace_decay: float
    gap_widening: float
    last_pace: float
    mature_after: int

    replayed: ReplayedEpisode
    surplus: int
    """Steps that were replayed before they were due."""
    terminations: int
    lowest_reward: float
    highest_reward: float
    """Of all time, outliers too: these only bound a return, and a rare prize must fit."""

    saved = ["buffer", "mature_after", "surplus", "terminations", "lowest_reward", "highest_reward"]
    migrations = TRAJECTORY_REPLAY_MIGRATIONS

    def __init__(self, task: Task, config: Any) -> None:
        self.replays_per_step, self.trace_decay = REPLAYS_PER_STEP, TRACE_DECAY
        self.gap_widening, self.last_pace, self.mature_after = GAP_WIDENING, LAST_PACE, MATURE_AFTER
        super().__init__(task, config)
        self.covers_late = task.actions > MOST_COVERED_ACTIONS
        if self.replay:
            self.adaptation.many_steps = Profile(config, replay_tuning(task.layout))
        self.exploration = self.fields["exploration"](self.random, config)
        self.mutation = self.fields["mutation"](self.population, self.variation, config)
        self.buffer, self.replayed = ReplayBuffer(task.layout, task.actions), self.new_episode()

    def new_episode(self) -> ReplayedEpisode:
        return ReplayedEpisode(self.task, len(self.population.rules))

    def restored(self) -> None:
        super().restored()
        require(self.surplus <= STRETCH, "replay is too far ahead")
        require(self.mature_after > 0, "rules mature before they are born")

    @property
    def method(self) -> str:
        return "trajectory replay" if self.replaying() else super().method

    def current_settings(self) -> dict[str, Any]:
        settings = super().current_settings()
        if self.replaying():
            settings["exploration_rate"] = self.exploration.rate(self.calm(), self.exploration_rate)
            settings["ga_threshold"] = self.slowed_ga_threshold()
        return settings

    def idle_settings(self) -> set[str]:
        idle = super().idle_settings()
        return idle - {"schedule_steps"} | {"initial_prediction"} if self.replaying() else idle

    @kernel
    def replaying(self) -> bool:
        return self.replay and self.adaptation.multi_step

    # Acting

    @kernel
    def vote(self, slot: int, percept: Percept) -> tuple[float, float]:
        """Lines are mixed by their copies: fitness would let one speak alone, errors and all."""
        rule = self.population.rules[slot]
        maturity = min((rule.experience + 1) / self.mature_after, 1.0)
        weight = rule.numerosity * maturity if self.prediction_model.fits_slopes else rule.fitness
        return self.prediction_model.predict(slot, percept), weight

    @kernel
    def prepare(self, episode: ReplayedEpisode) -> None:
        """In replay, covering waits for a payoff to start the rule from."""
        self.match_and_predict(episode)
        if not self.replaying() and self.cover_gaps(episode):
            self.form_prediction_array(episode)

    @kernel
    def choose(self, episode: ReplayedEpisode) -> int:
        if self.replaying() and episode.exploring:
            return self.exploration.choose(episode, self.calm(), self.exploration_rate)
        return epsilon_greedy(episode, self.exploration_rate, self.random)

    @kernel
    def calm(self) -> float:
        """Rises to 1 over half of `schedule_steps`, or sooner where episodes often terminate."""
        by_time = 2 * self.steps / self.schedule_steps
        return min(max(by_time, self.terminations / ENOUGH_TERMINATIONS), 1.0)

    @kernel
    def commit(self, episode: ReplayedEpisode) -> None:
        if not self.replaying():
            episode.moment = NEVER
            self.form_action_set(episode)
        elif episode.steps == 0 or not self.buffer.is_present(episode.moment, episode):
            episode.moment = self.buffer.record(episode, NEVER, 0.0, False)
            episode.unlearned = 0
        else:  # the mask may have come only with `act`
            self.buffer.store_mask(episode.moment, episode)

    # Replay

    @kernel
    def learn(
        self, episode: ReplayedEpisode, reward: float, terminated: bool, truncated: bool
    ) -> None:
        first, paid = self.steps == 1, self.target(reward, 0.0, terminated)
        self.lowest_reward = paid if first else min(self.lowest_reward, paid)
        self.highest_reward = paid if first else max(self.highest_reward, paid)
        self.terminations += terminated
        if episode.moment == NEVER:
            self.learn_online(episode, reward, terminated)
        else:
            self.adaptation.note_step(self, terminated)
            if self.replaying():
                self.learn_by_replay(episode, reward, terminated, truncated)
        self.prediction_model.fits_slopes |= self.replaying()
        self.prediction_model.drift = 0.0
        self.layout.scale.following = self.replaying()

    @kernel
    def learn_by_replay(
        self, episode: ReplayedEpisode, reward: float, terminated: bool, truncated: bool
    ) -> None:
        episode.moment = self.buffer.record(episode, episode.moment, reward, terminated)
        episode.unlearned += 1
        if episode.unlearned >= STRETCH or terminated or truncated:
            self.prediction_model.drift = DRIFT * (self.pace() * self.pace())
            self.ga_threshold = self.slowed_ga_threshold()
            self.surplus -= (1 + self.replays_per_step) * episode.unlearned
            moment, steps = episode.moment, episode.unlearned
            evolve = episode.exploring and self.has_signal()
            while self.surplus < 0:
                self.surplus += max(self.sweep(moment, steps, evolve), 1)
                moment, steps = self.buffer.latest - self.random.below(self.buffer.size()), STRETCH
            episode.unlearned = 0

    @kernel
    def has_signal(self) -> bool:
        """While all steps pay alike and none ends, the most general rule would win."""
        return self.terminations > 0 or self.highest_reward > self.lowest_reward

    @kernel
    def sweep(self, moment: int, steps: int, evolve: bool) -> int:
        """Train on the steps that led to a moment, last first. Returns how many there were."""
        buffer, adaptation = self.buffer, self.adaptation
        value = onward = self.value_at(moment, 0.0)
        for step in range(steps):
            arrival = buffer.arrivals[buffer.row(moment)]
            moment, action = arrival.origin, arrival.action
            if not buffer.holds(moment):
                return step
            ahead = 0.0 if arrival.terminal else traced_value(value, onward, self.trace_decay)
            payoff = self.target(arrival.reward, ahead, arrival.terminal != 0)
            payoff = attainable(payoff, self.lowest_reward, self.highest_reward, self.discount)
            adaptation.note_payoff(self, payoff)
            value = self.value_at(moment, payoff)
            gap = value - self.replayed.predictions[action]
            gap = gap if gap > 0.0 else 0.0
            spread = adaptation.payoffs.high - adaptation.payoffs.low
            onward = value if gap > CLEARLY_WORSE * spread else payoff
            self.train(action, with_wider_gap(payoff, gap, self.gap_widening, spread), evolve)
        return steps

    @kernel
    def value_at(self, moment: int, unknown: float) -> float:
        """Match a moment. Returns its best legal value, or `unknown` if no rule matches."""
        replayed = self.replayed
        self.buffer.recall(moment, replayed)
        self.match_and_predict(replayed)
        value = replayed.predictions[best(replayed.predictions, replayed.legal)]
        return value if value == value else unknown

    @kernel
    def train(self, action: int, payoff: float, evolve: bool) -> None:
        """Update an action set of the moment that was last matched, or cover it."""
        replayed = self.replayed
        self.population.select(replayed.match_set, action, replayed.action_set)
        if replayed.action_set.size:
            self.reinforce(replayed.action_set, replayed.now, payoff, evolve)
        else:
            self.new_draft(action)
            self.population.rules[DRAFT].prediction = payoff
            self.cover_condition(replayed.now)
            self.insert(DRAFT)

    # Evolution, on targets that move and that come in runs

    @kernel
    def pace(self) -> float:
        """Falls from 1 over `schedule_steps`, and with it the rates of change, but never to 0."""
        return annealed(1.0, self.last_pace, self.steps, self.schedule_steps)

    @kernel
    def slowed_ga_threshold(self) -> int:
        return int(self.adaptation.many_steps.ga_threshold / (self.pace() * self.pace()))

    @kernel
    def error_rate(self, slot: int, rate: float) -> float:
        """Large errors are rare, so a rule's own are long mixed with its parents'."""
        rule = self.population.rules[slot]
        if not self.replaying():
            return rate
        updates = rule.experience + (INHERITED_UPDATES if rule.error > 0.0 else 0)
        return max(1.0 / updates, ERROR_RATE * self.pace())

    @kernel
    def may_evolve(self) -> bool:
        return not self.replaying() or self.random.chance(self.pace() / UPDATES_PER_GA)

    @kernel
    def mutate(self, child: int, percept: Percept) -> None:
        self.mutate_condition(child, percept)
        if self.replaying():
            self.mutation.mutate(child, percept)
        else:
            self.mutate_action(child)
