"""PGCS, our policy-gradient classifier system.

At each step the matching rules add up their votes, and the action is drawn from the softmax of the
sums. The step goes into a batch. When that is full:

1. Credit: every rule moves its votes along the policy's gradient, and its share of the value.
2. Discovery: the specialisations that the gradient most favours become new rules.
3. Deletion: the rules of least influence make room.
"""

import math
from typing import Any

import numpy as np

from gymlcs.agents.policy_gradient.credit import Credit
from gymlcs.agents.policy_gradient.discovery import Discovery, Thresholds
from gymlcs.agents.policy_gradient.experience import GoodMoves, Path, StepRows
from gymlcs.agents.policy_gradient.population import PGCSPopulation, softmax
from gymlcs.agents.policy_gradient.settings import (
    COOLEST,
    COUNTERS,
    EPISODE_MARKS,
    IMITATED_SHARE,
    MEMORY_SIZE,
    RECENT_BATCHES,
)
from gymlcs.compiled import Bools, Floats, Floats2D, Ints, Slots, kernel, require
from gymlcs.compiled.bits import float_bits, scramble
from gymlcs.engine.episode import Episode, Task
from gymlcs.engine.learner import Learner, best, configure
from gymlcs.engine.random import Random
from gymlcs.lists.vocabulary import Vocabulary

MAX_BYTES = 2**31


class PathEpisode(Episode):
    bits: Ints
    matching: Slots
    matches: int
    totals: Floats
    """The votes for each action, and then the value."""
    policy: Floats
    latest: StepRows
    """The one step that awaits its outcome."""
    path: Path
    last_step: int
    """The number, among all of the agent's steps, of this episode's last."""
    number: int
    marks: Ints
    """By hash, the observations of this episode."""

    saved = ["latest", "path", "last_step", "number", "marks"]

    def __init__(self, task: Task, vocabulary: Vocabulary, slots: int) -> None:
        super().__init__(task, notes=vocabulary.notes + 1)
        self.bits, self.matching = (
            np.zeros(2 * vocabulary.words, np.int64),
            np.zeros(slots, np.int32),
        )
        self.totals, self.policy = np.zeros(task.actions + 1), np.zeros(task.actions)
        self.latest, self.path = (
            StepRows(1, vocabulary, task.actions),
            Path(vocabulary, task.actions),
        )
        self.marks = np.zeros(EPISODE_MARKS, np.int64)

    def restored(self) -> None:
        super().restored()
        require(self.latest.size == 1 or not self.pending, "an action is pending with no step")
        self.prepared_at = 0


class PGCSLearner(Learner[PathEpisode]):
    discount: float
    batch_size: int
    schedule_steps: int

    vocabulary: Vocabulary
    population: PGCSPopulation
    batch: StepRows
    good_moves: GoodMoves
    credit: Credit
    discovery: Discovery
    thresholds: Thresholds
    visits: Slots
    largest_rewards: Floats
    """Of the latest batches that had any, the newest first."""
    large_reward: float
    """The unit of all values, so that the scale of rewards does not matter."""

    saved = [
        *("vocabulary", "population", "batch", "good_moves"),
        *("visits", "largest_rewards", "large_reward"),
    ]

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        if (size := config.population_size) < task.actions:
            raise ValueError(f"population_size {size} is below the {task.actions} actions")
        vocabulary = Vocabulary(task.language, last_action=True, earlier=config.memory)
        rows, slots = (
            config.batch_size + config.batch_size // IMITATED_SHARE,
            size + config.offspring,
        )
        if 4 * rows * slots + 8 * (rows + 64 * vocabulary.words) * task.actions > MAX_BYTES:
            raise ValueError("a batch needs over 2 GiB: lower population_size or batch_size")
        self.vocabulary, self.batch = vocabulary, StepRows(rows, vocabulary, task.actions)
        self.population = PGCSPopulation(slots, task.actions, 128 * vocabulary.words)
        self.good_moves = GoodMoves(MEMORY_SIZE, vocabulary, task.actions)
        self.credit = Credit(self.population, self.batch, self.random)
        self.discovery = Discovery(self.credit, config)
        self.thresholds = Thresholds(vocabulary, self.random)
        configure(self.credit, config)
        configure(self.discovery, config)
        self.visits, self.largest_rewards = np.zeros(COUNTERS, np.int32), np.zeros(RECENT_BATCHES)
        self.large_reward = 1.0

    def new_episode(self) -> PathEpisode:
        return PathEpisode(self.task, self.vocabulary, len(self.population.rules))

    def restored(self) -> None:
        require(self.batch.size < self.batch_size, "a batch is overfull")
        require(self.population.size <= self.discovery.population_size, "too many rules")
        require(self.large_reward > 0 and self.visits.min() >= 0, "a count or a scale is negative")

    # Acting

    @kernel
    def match_and_predict(self, episode: PathEpisode) -> None:
        self.vocabulary.read(episode, episode.bits)
        episode.matches = self.population.match(episode.bits, episode.matching)
        self.population.add_up(episode.matching, episode.matches, episode.totals)
        for action in range(self.actions):
            episode.predictions[action] = episode.totals[action]
        softmax(episode.totals, episode.legal, episode.policy)

    @kernel
    def choose(self, episode: PathEpisode) -> int:
        if episode.exploring:
            return drawn_from(episode.policy, self.random)
        return best(episode.predictions, episode.legal)

    @kernel
    def decide(self, episode: PathEpisode, deterministic: bool) -> int:
        self.match_and_predict(episode)
        action = best(episode.predictions, episode.legal)
        if not deterministic:
            action = drawn_from(episode.policy, self.sampler)
        episode.notes[-1] = action + 1  # so that the notes tell all of its memories apart
        return action

    @kernel
    def commit(self, episode: PathEpisode) -> None:
        latest, step = episode.latest, episode.latest.steps[0]
        if episode.steps == 0:
            episode.path.size, episode.last_step, episode.number = 0, 0, self.episodes
        self.vocabulary.gather(episode)
        latest.write(0, episode.bits, self.vocabulary.values, episode.legal)
        latest.size, latest.legal[0, episode.action] = 1, True  # a given action overrides the mask
        step.action, step.own = episode.action, episode.exploring and not episode.forced
        step.digest, step.value = digest_of(episode), episode.totals[self.actions]
        for place in range(episode.matches):
            self.population.rules[episode.matching[place]].experience += 1

    @kernel
    def appraise(
        self,
        episode: PathEpisode,
        rows: Floats2D,
        legal: Bools,
        actions: Ints,
        chances: Floats2D,
        values: Floats,
    ) -> None:
        for step in range(len(rows)):
            episode.replay(rows[step], step == 0)
            for action in range(self.actions):
                episode.legal[action] = legal[step * self.actions + action]
            self.match_and_predict(episode)
            episode.action, values[step] = actions[step], episode.totals[-1] * self.large_reward
            for action in range(self.actions):
                chances[step, action] = episode.policy[action]

    # Learning

    @kernel
    def learn(self, episode: PathEpisode, reward: float, terminated: bool, truncated: bool) -> None:
        batch, row = self.batch, self.batch.size
        episode.latest.steps[0].reward = reward
        episode.path.extend(episode.latest)
        batch.take(row, episode.latest, 0)
        batch.size += 1
        step, back = batch.steps[row], self.steps - episode.last_step
        step.follows, episode.last_step = (
            back if episode.last_step and 0 < back <= row else 0,
            self.steps,
        )
        step.goes_on, step.next_value, step.novelty = not terminated, 0.0, 0.0
        if terminated:
            self.good_moves.remember(episode.path, self.discount, self.large_reward)
        else:
            self.match_and_predict(episode)
            episode.prepared_at = self.version
            step.next_value, step.novelty = episode.totals[self.actions], self.novelty_of(episode)
        if batch.size == self.batch_size:
            self.update()

    @kernel
    def novelty_of(self, episode: PathEpisode) -> float:
        """1 / √visits, but only once an episode, or else walking in circles would pay."""
        digest = place_of(episode) if len(episode.tracker.tracks) else digest_of(episode)
        counter, mark = digest & (COUNTERS - 1), digest & (EPISODE_MARKS - 1)
        self.visits[counter] += self.visits[counter] < 2**30
        if episode.marks[mark] == digest ^ episode.number:
            return 0.0
        episode.marks[mark] = digest ^ episode.number
        return 1.0 / math.sqrt(self.visits[counter])

    @kernel
    def update(self) -> None:
        batch, played, good_moves = self.batch, self.batch.size, self.good_moves
        self.measure_rewards()
        if self.schedule_steps:
            self.credit.heat = max(1.0 - self.steps / self.schedule_steps, COOLEST)
        for _ in range(min(played // IMITATED_SHARE, good_moves.size)):
            batch.take(batch.size, good_moves, self.random.below(good_moves.size))
            batch.size += 1
        self.thresholds.follow(batch, played, self.population)
        if self.credit.assess(played, self.large_reward):
            self.credit.reinforce()
            self.discovery.track_shares()
            self.discovery.breed()
            self.discovery.delete_surplus()
        batch.size = 0
        self.version += 1

    @kernel
    def measure_rewards(self) -> None:
        recent, largest = self.largest_rewards, 0.0
        for row in range(self.batch.size):
            largest = max(largest, abs(self.batch.steps[row].reward))
        if largest > 0.0:
            for age in range(RECENT_BATCHES - 1, 0, -1):
                recent[age] = recent[age - 1]
            recent[0] = largest
            self.large_reward = lower_median(recent)


@kernel
def lower_median(values: Floats) -> float:
    """Of those that are positive, of which there must be one."""
    median = math.inf
    for candidate in values:
        lead = 0
        for other in values:
            lead += 0 if other <= 0.0 else 1 if other <= candidate else -1
        if candidate > 0.0 and lead >= 0:
            median = min(median, candidate)
    return median


@kernel
def drawn_from(policy: Floats, random: Random) -> int:
    choice, remaining = 0, random.uniform()
    for action in range(len(policy)):
        if policy[action] > 0.0 and remaining >= 0.0:
            choice, remaining = action, remaining - policy[action]
    return choice


@kernel
def place_of(episode: Episode) -> int:
    """A hash of where my own object is, to within its size."""
    digest, tracker = 1, episode.tracker
    for axis in range(2):
        if axis != tracker.drift:
            place = np.floor(episode.inputs[tracker.output + axis] / tracker.size[axis])
            digest = scramble(digest ^ float_bits(place + 0.0))
    return digest


@kernel
def digest_of(episode: Episode) -> int:
    """A hash of the observation, and of what the episode remembers but for its last action."""
    digest = 1
    for word in episode.now.bits:
        digest = scramble(digest ^ word)
    for value in episode.now.values:
        digest = scramble(digest ^ float_bits(value + 0.0))
    for note in episode.notes:
        digest = scramble(digest ^ float_bits(note))
    return digest
