"""XCSM and XCSMH: XCS with a memory register."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from gymlcs.agents.accuracy import clues
from gymlcs.agents.accuracy.xcs.adaptation import (
    Adaptation,
    Profile,
    multi_step_tuning,
    one_step_tuning,
)
from gymlcs.agents.accuracy.xcs.family import XCS_HOOKS, XCSFamily
from gymlcs.agents.accuracy.xcs.learner import XCSLearner
from gymlcs.agents.accuracy.xcs.migrations import XCSM_MIGRATIONS
from gymlcs.agents.accuracy.xcs.settings import FROM_EXPERIENCE, AccuracySettings
from gymlcs.compiled import kernel, require
from gymlcs.compiled.bits import float_bits, scramble
from gymlcs.compiled.migration import ChangeSettings, Migrations
from gymlcs.encoding.layout import Layout, Percept
from gymlcs.engine import settings as shared
from gymlcs.engine.chance import Chance
from gymlcs.engine.episode import DRAFTS, Episode, Task
from gymlcs.engine.learner import E, Learner, any_best, any_legal, best
from gymlcs.engine.settings import probability, setting
from gymlcs.population.conditions import WILDCARD
from gymlcs.population.operators.agent import OperatorAgent, WithOperators
from gymlcs.population.population import DRAFT, NOWHERE
from gymlcs.population.register import RegisterAgent, RegisterLearner

# XCS with a memory register, after XCSM (Lanzi 1998) and XCSMH (Lanzi and Wilson 2000).


PAIRS, MOVES_OF_BEST_WRITE, MOVES = 0, 1, 2


def register_tuning(layout: Layout) -> dict[str, float]:
    """What a write means must stay put while specify learns which bits are worth reading."""
    return multi_step_tuning(layout.width) | {
        "wildcard_probability": 0.0,  # each observation and move gets a write of its own,
        "mutation_rate": 0.0,  # and keeps it
        "cover_spread": 0.25,  # likewise, as far as intervals allow
        "exploration_rate": 0.3,  # a random move leaves a trace that the policy never meets,
        "exploit_every": 2,  # so half of the episodes have none
        "discount": 0.95 if layout.dimensions else 0.8,  # ordered values change by small steps
        "error_share": 0.01,  # the textbook's
    }


CHANCE_TUNING = {"discount": 0.98, "learning_rate": 0.04, "exploration_rate": 0.6}
"""Where moves slip, a safe way may be long, and only many tries show its small lead."""
_STEPS_OF_A_DRAW = 4096
"""Few candidates happen to keep a clue for several steps, so new ones are drawn so often."""
_STUCK_STEPS = 1000
"""For so long after a greedy episode has been cut, exploring steps count as evidence too."""


class XCSMLearner(RegisterLearner, XCSLearner[E]):
    """XCS on the engine's register. It adds the choice of a pair, and the mutation of a write."""

    adaptation: Adaptation

    exploration: int
    write_mutation_rate: float
    bits_in_use: int

    migrations = XCSM_MIGRATIONS

    def __init__(self, task: Task, config: Any, extras: int = 0) -> None:
        super().__init__(task, config, extras)
        self.bits_in_use, seen = task.register_bits, task.layout.width - task.register_bits
        self.adaptation.one_step = Profile(config, one_step_tuning(seen))
        self.adaptation.many_steps = Profile(config, register_tuning(task.layout))
        self.adaptation.assume(self, True)

    @contextmanager
    def taking_given_rules(self) -> Iterator[None]:
        yield

    @kernel
    def learn(self, episode: E, reward: float, terminated: bool, truncated: bool) -> None:
        self.learn_step(episode, reward, terminated)

    @kernel
    def learn_step(self, episode: E, reward: float, terminated: bool) -> None:
        """Unlike XCS, assume many steps at first: one early general rule would blur the writes."""
        if self.is_one_step():
            self.adaptation.assume(self, False)
        self.multi_step |= not terminated
        self.learn_online(episode, reward, terminated)

    @kernel
    def choose(self, episode: Episode) -> int:
        if not episode.exploring:
            return best(episode.predictions, episode.legal)
        if not self.random.chance(self.epsilon()):
            return any_best(episode.predictions, episode.legal, self.random)
        if self.exploration != MOVES:
            self.picked = self.any_pair(episode)
        if self.picked == NOWHERE:
            return any_legal(episode.legal, self.random)
        return self.population.rules[self.picked].action

    @kernel
    def any_pair(self, episode: Episode) -> int:
        """A random pair with a legal action; in the hierarchy, one that has the best write."""
        self.population.prune(episode.match_set)
        self.form_pairs(episode.match_set, episode.now)
        leader = self.best_pair(best(episode.predictions, episode.legal))
        choice, candidates = NOWHERE, 0
        for place in range(self.pairs.size):
            pair = self.pairs.slots[place]
            allowed = self.exploration == PAIRS or self.write_of(pair) == self.write_of(leader)
            if allowed and episode.legal[self.population.rules[pair].action]:
                candidates += 1
                choice = pair if self.random.below(candidates) == 0 else choice
        return choice

    @kernel
    def mutate(self, child: int, percept: Percept) -> None:
        self.mutate_condition(child, percept)
        self.mutate_action(child)
        self.mutate_write(child, self.write_mutation_rate)


class XCSMEpisode(Episode):
    trace: int
    """The register as it would be if every candidate bit were in use."""

    saved = ["trace"]


class GrowingLearner(XCSMLearner[XCSMEpisode]):
    """It starts with no memory, and takes a bit into use when that would change a decision.

    Each observation and action has a random *stamp*, which says what it would write to each of the
    candidate bits. A candidate that explains the misses of some rule becomes a bit of the register.
    """

    episode_class = XCSMEpisode

    salt: int
    stuck_until: int
    """Exploring leaves traces that the policy never meets. They count only until this step."""
    wanted: int
    """The candidate that this step has found, or `NO_CLUE`."""
    chance: Chance
    under_chance: Profile

    saved = ["bits_in_use", "salt", "stuck_until", "chance"]

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config, clues.COLUMNS)
        self.bits_in_use, self.stuck_until = 0, shared.LARGEST_COUNT
        self.salt, self.chance = self.random.below(2**32), Chance()
        self.under_chance = Profile(config, register_tuning(task.layout) | CHANCE_TUNING)

    def restored(self) -> None:
        super().restored()
        require(0 <= self.bits_in_use <= self.register_bits, "more bits are in use than there are")
        self.suit_chance()

    @contextmanager
    def taking_given_rules(self) -> Iterator[None]:
        """They may use any bits, and growth goes on after the last of those."""
        self.bits_in_use, population = self.register_bits, self.population
        try:
            yield
        finally:
            start, living = self.layout.width - self.register_bits, population.living().tolist()
            read = [at + 1 - start for it in living for at in population.conditions.ranges(it)]
            written = [self.write_of(slot)[0].bit_length() for slot in living]
            self.bits_in_use = max([0, *read, *written])

    @kernel
    def learn(self, episode: XCSMEpisode, reward: float, terminated: bool, truncated: bool) -> None:
        self.wanted = clues.NO_CLUE
        if episode.steps == 1:
            episode.trace = 0
        self.learn_step(episode, reward, terminated)
        self.chance.note(episode)
        if not episode.exploring and (terminated or truncated):
            soon = self.steps + _STUCK_STEPS
            self.stuck_until = min(self.stuck_until, soon) if terminated else soon
        if self.wanted != clues.NO_CLUE and self.bits_in_use < self.register_bits:
            self.take_into_use(self.wanted)
        if self.steps % _STEPS_OF_A_DRAW == 0:
            self.draw_candidates()
        self.suit_chance()

    @kernel
    def draw_candidates(self) -> None:
        self.salt = self.random.below(2**32)
        for slot in range(DRAFTS, self.population.end):
            clues.forget(self.population.extra[slot])

    @kernel
    def suit_chance(self) -> None:
        """Places that look alike seem like chance too, but there memory helps."""
        if self.chance.rules_the_task and self.adaptation.multi_step:
            profile = self.adaptation.many_steps if self.bits_in_use else self.under_chance
            profile.apply_to(self)

    usual_payoff = XCSMLearner.payoff

    @kernel
    def payoff(self, episode: XCSMEpisode, reward: float, terminated: bool) -> float:
        predicted, rival = episode.predictions[episode.action], -math.inf
        for action in range(self.actions):
            if action != episode.action and episode.predictions[action] > rival:
                rival = episode.predictions[action]
        payoff, lead = self.usual_payoff(episode, reward, terminated), predicted - rival
        self.population.prune(episode.action_set)
        counts = not episode.exploring or self.steps <= self.stuck_until
        if counts and self.multi_step and lead < math.inf:
            for place in range(episode.action_set.size):
                sums = self.population.extra[episode.action_set.slots[place]]
                clues.note(sums, episode.trace, payoff - predicted, lead)
                clue = clues.telling_bit(sums, self.bits_in_use, self.error_threshold)
                self.wanted = max(self.wanted, clue)
        if episode.action_set.size:
            self.extend_trace(episode)
        return payoff

    @kernel
    def extend_trace(self, episode: XCSMEpisode) -> None:
        lands = episode.always_write
        for position in range(episode.observed):
            new, old = episode.inputs[position], episode.previous_inputs[position]
            lands |= new != old and (new == new or old == old)
        if lands:
            mask, bits = self.stamp_of(episode.action_set.slots[0])
            unused = -1 << self.bits_in_use
            mask, bits = mask & unused | episode.write_mask, bits & unused | episode.write_bits
            episode.trace = episode.trace & ~mask | bits

    @kernel
    def stamp_of(self, slot: int) -> tuple[int, int]:
        """A digest of all but the memory that a rule reads, so that its offspring share it."""
        conditions = self.population.conditions
        word = scramble(self.salt ^ int(self.population.rules[slot].action))
        for symbol in range(self.layout.symbols - self.register_bits):
            word = scramble(word ^ conditions.symbol(slot, symbol))
        for dimension in range(self.layout.dimensions):
            word = scramble(word ^ float_bits(conditions.lower[slot, dimension]))
        mask = word & (1 << clues.CANDIDATES) - 1
        return mask, mask & word >> clues.CANDIDATES

    @kernel
    def take_into_use(self, candidate: int) -> None:
        """A living rule never changes, so each gives way to one that also writes the new bit."""
        population, births, bit = self.population, self.population.births, self.bits_in_use
        self.bits_in_use += 1
        for slot in range(DRAFTS, population.end):
            if population.rules[slot].numerosity and population.rules[slot].birth <= births:
                mask, bits = self.stamp_of(slot)
                population.copy(slot, DRAFT)
                self.change_copies(slot, -population.rules[slot].numerosity)
                if mask >> candidate & 1:
                    self.set_write(DRAFT, bit, bits >> candidate & 1)
                self.insert(DRAFT)
        self.version += 1

    usual_insert = XCSMLearner.insert

    @kernel
    def insert(self, draft: int) -> int:
        """No rule reads or writes a bit that is not in use."""
        first = self.layout.symbols - self.register_bits
        for bit in range(self.bits_in_use, self.register_bits):
            self.population.conditions.set_symbol(draft, first + bit, WILDCARD)
            self.set_write(draft, bit, WILDCARD)
        clues.forget(self.population.extra[draft])
        return self.usual_insert(draft)


# The XCSM and XCSMH agents, and their settings.


Exploration = Annotated[
    Literal["pairs", "moves-of-best-write", "moves"],
    setting("What an exploring step picks at random; a move alone then takes its best write."),
]


class XCSMSettings(WithOperators, AccuracySettings):
    """None, where `auto` leaves it, means that the agent sets the value from experience."""

    register_bits: shared.RegisterBits = 1
    grow_register: Annotated[
        bool, setting("Start with no memory, and use up to `register_bits` as the task needs them.")
    ] = False
    always_write: shared.AlwaysWrite = True
    exploration: Exploration = "pairs"
    register_wildcard_probability: Annotated[
        float, probability("The chance that a covering rule ignores a bit of the register.")
    ] = 0.33
    write_wildcard_probability: Annotated[
        float, probability("The chance that a covering rule leaves a bit of the register alone.")
    ] = 0.33
    write_mutation_rate: Annotated[
        float, probability("The chance that a position of an offspring's write mutates.")
    ] = 0.01
    mutation_rate: shared.MutationRate | None = 0.01
    exploration_rate: shared.ExplorationRate | None = 0.5
    specify: Annotated[bool, AccuracySettings.model_fields["specify"]] = True


class XCSMHSettings(XCSMSettings):
    register_bits: shared.RegisterBits = 4
    always_write: shared.AlwaysWrite = False
    exploration: Exploration = "moves-of-best-write"


_FIXED = {"grow_register": False}


class XCSM(RegisterAgent, XCSFamily, OperatorAgent):
    """XCS with a register, which explores moves and writes together."""

    Settings = XCSMSettings
    default_adds = "writes that do not evolve, and a register that grows as the task needs it"
    migrations = Migrations("XCSM's settings", ChangeSettings(lambda old: _FIXED | old))
    _hooks = XCS_HOOKS

    def _auto_settings(self) -> dict[str, Any]:
        return dict.fromkeys(FROM_EXPERIENCE) | {
            "population_size": max(8000, 20 * self._actions.count),
            "initial_prediction": 0.0,
            "selection": "tournament",
            "register_bits": 16,
            "grow_register": True,
            "always_write": False,
            "register_wildcard_probability": 1.0,
            "write_wildcard_probability": 0.5,
            "write_mutation_rate": 0.0,
        }

    def _learner_class(self) -> type[Learner]:
        return GrowingLearner if self.config.grow_register else XCSMLearner

    def _set_records(self, records: list[Mapping[str, Any]]) -> None:
        with self._learner.taking_given_rules():
            super()._set_records(records)

    def population_figures(self) -> dict[str, float]:
        return super().population_figures() | {"memory_bits": self._learner.bits_in_use}


class XCSMH(XCSM):
    """XCS with a register, which explores its moves but always writes what seems best.

    Pick it where places look alike. Pass `predict` the state that it returned before, which holds
    the register. `preset="classic"` evolves its writes, as published. The default starts with no
    memory, and takes bits into use as the task needs them.
    """

    Settings = XCSMHSettings
    default_adds = XCSM.default_adds

    def _auto_settings(self) -> dict[str, Any]:
        return super()._auto_settings() | {"exploration": "moves"}
