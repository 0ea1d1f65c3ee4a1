"""XCSM and XCSMH: XCS with a memory register."""

from typing import Annotated, Any, Literal

from gymlcs.agents.accuracy.xcs.adaptation import Adaptation, Profile, multi_step_tuning
from gymlcs.agents.accuracy.xcs.family import XCSFamily
from gymlcs.agents.accuracy.xcs.learner import XCSLearner
from gymlcs.agents.accuracy.xcs.migrations import XCSM_MIGRATIONS
from gymlcs.agents.accuracy.xcs.settings import FROM_EXPERIENCE, AccuracySettings
from gymlcs.compiled import kernel
from gymlcs.encoding.layout import Layout, Percept
from gymlcs.engine import settings as shared
from gymlcs.engine.episode import Episode, Task
from gymlcs.engine.learner import Learner, any_best, any_legal, best
from gymlcs.engine.settings import probability, setting
from gymlcs.population.population import NOWHERE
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
        "discount": 0.95 if layout.dimensions else 0.71,  # ordered values change by small steps
        "error_share": 0.01,  # the textbook's
    }


class XCSMLearner(RegisterLearner, XCSLearner):
    """XCS on the engine's register. It adds the choice of a pair, and the mutation of a write."""

    adaptation: Adaptation

    exploration: int
    write_mutation_rate: float

    migrations = XCSM_MIGRATIONS

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        self.adaptation.many_steps = Profile(config, register_tuning(task.layout))
        self.adaptation.assume(self, True)

    @kernel
    def learn(self, episode: Episode, reward: float, terminated: bool, truncated: bool) -> None:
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
        self.variation.mutate_in_niche(child, percept)
        self.mutate_action(child)
        self.mutate_write(child, self.write_mutation_rate)


# The XCSM and XCSMH agents, and their settings.


Exploration = Annotated[
    Literal["pairs", "moves-of-best-write", "moves"],
    setting("What an exploring step picks at random; a move alone then takes its best write."),
]


class XCSMSettings(AccuracySettings):
    """None, where `auto` leaves it, means that the agent sets the value from experience."""

    register_bits: shared.RegisterBits = 1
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


class XCSM(RegisterAgent, XCSFamily):
    """XCS with a register, which explores moves and writes together."""

    Settings = XCSMSettings

    def _auto_settings(self) -> dict[str, Any]:
        return dict.fromkeys(FROM_EXPERIENCE) | {
            "population_size": max(8000, 20 * self._actions.count),
            "learning_rate": 0.1,
            "initial_prediction": 0.0,
            "register_bits": 16,
            "always_write": False,
            "register_wildcard_probability": 1.0,
            "write_wildcard_probability": 0.5,
            "write_mutation_rate": 0.0,
        }

    def _learner_class(self) -> type[Learner]:
        return XCSMLearner


class XCSMH(XCSM):
    """XCS with a register, which explores its moves but always writes what seems best."""

    Settings = XCSMHSettings

    def _auto_settings(self) -> dict[str, Any]:
        return super()._auto_settings() | {"exploration": "moves"}
