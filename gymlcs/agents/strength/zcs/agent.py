"""The ZCS and ZCSM agents, and their settings."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

from gymnasium import Space

from gymlcs.agents.strength.zcs.learner import ZCSLearner
from gymlcs.engine import settings as shared
from gymlcs.engine.learner import Learner
from gymlcs.engine.operators.adapters import COVERING, CROSSOVER, PAYOFF, Hook
from gymlcs.engine.operators.agent import OperatorAgent, WithOperators
from gymlcs.engine.register_agent import RegisterAgent
from gymlcs.engine.settings import probability, setting


class ZCSSettings(shared.SpaceSettings):
    """The defaults here are Wilson's. None means that the agent sets it from experience."""

    population_size: shared.PopulationSize = 400
    learning_rate: shared.LearningRate = 0.2
    discount: shared.Discount = 0.71
    tax: Annotated[
        float | None, probability("What a matching rule loses if it is not chosen.", "τ")
    ] = 0.1
    bootstrap: Annotated[
        Literal["chosen", "best"],
        setting("Which next action pays an action set: as the bucket brigade, or as Q-learning."),
    ] = "chosen"
    normalize_rewards: Annotated[bool, setting("Scale the highest reward seen to 1000.")] = False
    roulette: Annotated[
        bool | None, setting("Explore in proportion to strength; else take the strongest action.")
    ] = True
    exploration_rate: Annotated[
        float, probability("The chance of a uniformly random move before that.", "ε")
    ] = 0.0
    exploit_every: shared.ExploitEvery = 0

    covering: Annotated[
        Literal["weak-sets", "every-action"],
        setting("Start with random rules and cover weak match sets, or cover each missing action."),
    ] = "weak-sets"
    initial_strength: Annotated[
        float, setting("The strength of a random or every-action rule.", "S₀", ge=1e-100, le=1e100)
    ] = 20.0
    cover_threshold: Annotated[
        float, setting("A match set with less than this share of a mean rule is weak.", "φ", ge=0)
    ] = 0.5
    wildcard_probability: shared.WildcardProbability | None = 0.33
    cover_spread: shared.CoverSpread = 0.5
    ga_rate: Annotated[
        float | None, probability("The chance that an exploring step breeds two offspring.", "ρ/2")
    ] = 0.125
    crossover_rate: shared.CrossoverRate = 0.5
    mutation_rate: shared.MutationRate = 0.002
    mutation_spread: shared.MutationSpread = 0.1


class ZCSMSettings(ZCSSettings):
    register_bits: shared.RegisterBits = 1
    always_write: shared.AlwaysWrite = True


class OpenZCSSettings(WithOperators, ZCSSettings):
    """Those of ZCS itself, whose operators are open to users. Its relatives' are not."""


class ZCS(OperatorAgent):
    """Wilson's zeroth-level classifier system: one strength for each rule, and little else."""

    Settings: ClassVar[type[ZCSSettings]] = OpenZCSSettings
    _hooks = {
        "deletion_vote": Hook("deletion_vote", ["slot"], {"mean_strength": "self.mean_strength()"}),
        "selection": Hook("select_parent", candidates="self.bench.everyone(self.population)"),
        "mutation": Hook("mutate_condition", ["child"]),
        "crossover": CROSSOVER,
        "covering": COVERING,
        "payoff": replace(PAYOFF, needs={"bootstrap": "best"}),
    }
    _estimates: ClassVar[dict[str, str]] = {name: name for name in ("strength", "experience")}
    _remarks: ClassVar[dict[str, str]] = {"strength": "strength"}

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        *,
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(observation_space, action_space, seed=seed, **settings)
        self._learner.needs_ga = bool({"selection", "mutation", "crossover"} & {*self._operators})

    def _auto_settings(self) -> dict[str, Any]:
        width = len(self._observations.attributes)
        return dict.fromkeys(("tax", "roulette", "ga_rate", "wildcard_probability")) | {
            "population_size": max(min(max(2000, 80 * width), 8000), 20 * self._actions.count),
            "discount": 0.5,
            "bootstrap": "best",
            "normalize_rewards": True,
            "exploration_rate": 0.2,
            "exploit_every": 2,
            "cover_spread": 0.25,
            "covering": "every-action",
            "initial_strength": 1.0,
            "mutation_rate": min(0.02, 0.2 / width),
        }

    def _learner_class(self) -> type[Learner]:
        return ZCSLearner


class ZCSM(RegisterAgent, ZCS):
    """ZCS with Cliff and Ross's memory register, which its rules read and write."""

    Settings = ZCSMSettings

    def _auto_settings(self) -> dict[str, Any]:
        return super()._auto_settings() | {"register_bits": 4, "always_write": False}
