"""XCS whose rules are evaluated against a model, once observations turn out to repeat."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gymlcs.agents.accuracy.xcs.adaptation import Adaptation, Profile
from gymlcs.agents.accuracy.xcs.learner import XCSLearner
from gymlcs.agents.accuracy.xcs.migrations import MODEL_REPLAY_MIGRATIONS
from gymlcs.agents.accuracy.xcs.model_replay.discovery import WideningDiscovery
from gymlcs.agents.accuracy.xcs.model_replay.evaluation import COLUMNS, ExactEvaluation
from gymlcs.agents.accuracy.xcs.model_replay.exploration import NoveltySeeking
from gymlcs.agents.accuracy.xcs.model_replay.model import END, TransitionModel
from gymlcs.agents.accuracy.xcs.model_replay.repetition import Repetition
from gymlcs.agents.accuracy.xcs.model_replay.tuning import (
    GREEDY_VOTE,
    INACCURATE_VOTE,
    SPECIFIC_VOTE,
    SWEPT_PER_STEP,
    TRIAL_STEPS,
    replay_tuning,
)
from gymlcs.compiled import Floats, kernel, require
from gymlcs.encoding.layout import Percept
from gymlcs.engine.episode import Task
from gymlcs.engine.exploration import PersistentEpisode
from gymlcs.engine.learner import configure, epsilon_greedy
from gymlcs.population.key_table import ABSENT
from gymlcs.population.learner import ActionSets
from gymlcs.population.population import NOWHERE

ONLINE_ONLY = {
    *("accuracy_falloff", "accuracy_power", "gradient", "specify", "mutation_spread"),
    *("ga_subsumption", "action_set_subsumption", "subsumption_experience"),
    *("deletion_experience", "deletion_share"),
}
PASSED_OVER = (
    "on this task XCS learns by model replay, which has no place for the operators accuracy and "
    f"payoff, or for the settings {', '.join(sorted(ONLINE_ONLY))}: leave those out, or give "
    'replay=False or preset="classic", to this agent and to any that it is compared with'
)


class NumberedEpisode(PersistentEpisode):
    """An episode that the model can tell from others."""

    number: int

    saved = ["number"]


class ModelReplayLearner(XCSLearner[NumberedEpisode]):
    """It learns online at first, and replays for as long as the task allows it."""

    adaptation: Adaptation
    model: TransitionModel
    repetition: Repetition
    evaluation: ExactEvaluation
    discovery: WideningDiscovery
    exploration: NoveltySeeking

    replay_profile: Profile
    population_size: int
    online_limit: int
    """The N in force before replay, which needs room for far more rules than evolve well."""
    has_own_covering: bool
    refuses_replay: bool
    """Whether the user gave an operator or a setting that replay would pass over."""

    replaying: bool
    cursor: int
    replayed: NumberedEpisode
    niches: ActionSets
    payoffs: Floats

    saved = [
        *("model", "repetition", "evaluation"),
        *("replay_profile", "online_limit", "replaying", "cursor"),
    ]
    migrations = MODEL_REPLAY_MIGRATIONS

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config, extras=COLUMNS)
        self.replay_profile = Profile(config, replay_tuning(task.layout.width))
        self.online_limit = self.population_size
        self.model = TransitionModel(task.layout, task.actions)
        configure(self.model, config)
        self.repetition = Repetition(self.model)
        discount, threshold = self.replay_profile.discount, config.error_threshold
        self.evaluation = ExactEvaluation(self.model, self.population, discount, threshold)
        self.discovery = self.fields["discovery"](self.evaluation, self.random)
        self.exploration = self.fields["exploration"](self.model, self.random)
        self.replayed, self.payoffs = self.new_episode(), np.zeros(task.actions)
        self.niches = ActionSets(self.population)

    def new_episode(self) -> NumberedEpisode:
        return NumberedEpisode(self.task, len(self.population.rules))

    def restored(self) -> None:
        super().restored()
        fits = self.actions <= self.online_limit <= self.population_size
        require(fits, "the population's limit is out of range")
        self.limit_online(self.online_limit)
        if self.replaying:
            self.replay_profile.apply_to(self)

    def limit_online(self, limit: int) -> None:
        self.online_limit = limit
        self.population.limit = self.population_size if self.replaying else limit

    @contextmanager
    def room_for_given_rules(self) -> Iterator[None]:
        """A user's rules may fill the whole population, and `online_limit` grows to hold them."""
        self.population.limit = self.population_size
        try:
            yield
        finally:
            self.limit_online(max(self.online_limit, self.population.numerosity))

    @property
    def method(self) -> str:
        return "model replay" if self.replaying else super().method

    def idle_settings(self) -> set[str]:
        idle = super().idle_settings()
        if self.replaying:
            idle |= ONLINE_ONLY
            if not self.evaluation.error_threshold:
                idle.add("error_threshold")
            if not self.variation.wildcard_probability:
                idle.add("cover_spread")
        return idle

    # Acting

    @kernel
    def prepare(self, episode: NumberedEpisode) -> None:
        """In replay an action is covered once it has been tried, and not here."""
        self.match_and_predict(episode)
        if not self.replaying and self.cover_gaps(episode):
            self.form_prediction_array(episode)

    @kernel
    def choose(self, episode: NumberedEpisode) -> int:
        if self.replaying:
            return self.exploration.choose(episode, self.exploration_rate, self.initial_prediction)
        return epsilon_greedy(episode, self.exploration_rate, self.random)

    @kernel
    def commit(self, episode: NumberedEpisode) -> None:
        if episode.steps == 0:
            episode.number = self.episodes
        else:
            self.note_mask(episode)
        if self.replaying:
            episode.action_set.size = 0  # in case replay ends before this step does
        else:
            self.form_action_set(episode)

    @kernel
    def note_mask(self, episode: NumberedEpisode) -> None:
        """Of the situation that a step has led to. It is final only once `act` has had it."""
        model, rate = self.model, self.replay_profile.learning_rate
        situation = model.situations.find(episode.now)
        if situation != ABSENT and model.note_mask(situation, episode.legal, rate):
            model.summaries[situation].redrawn |= model.situations.find(episode.before) == situation

    # Learning

    @kernel
    def learn(
        self, episode: NumberedEpisode, reward: float, terminated: bool, truncated: bool
    ) -> None:
        if not self.replaying:
            self.learn_online(episode, reward, terminated)
        if not self.adaptation.multi_step:
            return
        self.update_model(episode, reward, terminated, truncated)
        for _ in range(SWEPT_PER_STEP if self.replaying else 0):
            self.replay(self.next_in_sweep(), episode.exploring)
        self.review_method()

    @kernel
    def review_method(self) -> None:
        if self.replaying:
            if self.repetition.refutes_replay():
                self.stop_replay()
        elif self.repetition.calls_for_replay():
            self.start_replay()
        elif self.repetition.steps >= TRIAL_STEPS:
            self.model.clear()
            self.repetition.restart()

    @kernel
    def start_replay(self) -> None:
        if self.refuses_replay:
            raise ValueError(PASSED_OVER)
        self.replaying, self.population.limit = True, self.population_size
        self.replay_profile.apply_to(self)
        self.version += 1
        for situation in range(self.model.size()):
            self.replay(situation, False)

    @kernel
    def stop_replay(self) -> None:
        """Its rules go too: they were fitted, with another discount, to what will not recur."""
        self.delete_all()
        self.model.clear()
        self.replaying, self.population.limit = False, self.online_limit
        self.adaptation.assume(self, True)

    @kernel
    def update_model(
        self, episode: NumberedEpisode, reward: float, terminated: bool, truncated: bool
    ) -> None:
        """Record a transition, and in replay bring the rules up to date with it."""
        model = self.model
        model.make_room()
        situation, successor = model.enter(episode.before), END
        if not terminated:
            known = model.size()
            successor = model.enter(episode.now)
            if truncated:  # no `act` will follow
                self.note_mask(episode)
            if self.replaying and (truncated or successor == known):
                self.replay(successor, False)
        if successor != situation:
            episode.held_until = 0
        self.repetition.count(situation, episode.number, episode.steps == 1)
        rate = self.replay_profile.learning_rate
        model.record(situation, episode.action, reward, successor, episode.number, rate)
        if self.replaying:
            self.replay(situation, False)

    @kernel
    def next_in_sweep(self) -> int:
        """Situations take turns, the newest first: those tend to be nearer the end."""
        if not 0 < self.cursor <= self.model.size():
            self.cursor = self.model.size()
            self.evaluation.sweep += 1
        self.cursor -= 1
        return self.cursor

    @kernel
    def replay(self, situation: int, evolve: bool) -> None:
        """Give each tried action an accurate rule, and note what the rules now predict."""
        model, population, replayed = self.model, self.population, self.replayed
        highest = model.review(situation, self.discount, self.payoffs, replayed.legal)
        model.situations.recall(situation, replayed.now)
        population.match(replayed.now, replayed.match_set)
        self.niches.split(replayed.match_set)
        evolve = evolve and self.ga and self.steps <= self.condense_after
        for action in range(self.actions):
            self.covers[action] = NOWHERE
            if model.pairs[situation, action].tries:
                payoff, niche = self.payoffs[action], replayed.action_set
                self.niches.select(action, niche)
                best_rule = self.evaluation.update_niche(self, niche, situation, payoff)
                covering = best_rule == NOWHERE
                if covering:
                    best_rule = self.discovery.cover_pair(self, situation, action, payoff)
                    self.covers[action] = best_rule
                vote = GREEDY_VOTE if payoff == highest else self.deletion_vote(best_rule)
                self.deletion.weigh(best_rule, vote)
                if evolve and not covering and self.random.below(self.ga_threshold + 1) == 0:
                    self.discovery.breed(self, best_rule, niche, situation)
        population.join_each(replayed.match_set, self.covers)
        self.form_prediction_array(replayed)
        value = model.expected_best(situation, replayed.predictions, replayed.legal)
        model.summaries[situation].value = value

    @kernel
    def mutate_condition(self, child: int, percept: Percept) -> None:
        if self.replaying:
            self.discovery.drop_tests(child, self.variation.mutation_rate)
        else:
            self.variation.mutate_in_niche(child, percept)

    @kernel
    def deletion_vote(self, slot: int) -> float:
        if not self.replaying:
            return self.niche_size_vote(slot)
        rule = self.population.rules[slot]
        return SPECIFIC_VOTE / max(rule.experience, 1) if rule.fitness else INACCURATE_VOTE
