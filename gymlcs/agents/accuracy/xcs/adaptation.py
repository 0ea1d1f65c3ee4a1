"""The part that sets from experience what the settings leave open."""

from typing import Any

from gymlcs.agents.accuracy.xcs.parts import NoAdaptation
from gymlcs.compiled import Struct, kernel, require
from gymlcs.compiled.migration import Migrations, add, drop
from gymlcs.encoding.extremes import REWARD_BLOCK, RunningRange, range_from
from gymlcs.encoding.layout import Layout

MOST_COVERED_ACTIONS = 256
"""With more, rules for all that a step lacks would push out those that have learned something."""
_LEAST_THRESHOLD = 1e-100
_ONE_STEP_AFTER = 1024
"""So many one-step episodes in a row show that longer ones were strays, or are over."""


def one_step_tuning(width: int) -> dict[str, float]:
    """For an input of this many attributes. The values with no remark are the textbook's."""
    return {
        "learning_rate": 0.2,
        "discount": 0.71,
        "exploration_rate": 1.0,
        "exploit_every": 0,  # no later step depends on acting well
        "gradient": False,
        "ga_threshold": 25,
        "wildcard_probability": max(0.33, 1 - 7 / width),  # about 7 tests, however wide the input
        "mutation_rate": min(0.04, 0.4 / width),  # likewise, under one change to an offspring
        "cover_spread": 0.5,
        "mutation_spread": 0.1,
        "error_share": 0.01,  # the textbook's ε₀ of 10, for its rewards of 1000
        "payoff_block": REWARD_BLOCK,
    }


def multi_step_tuning(width: int) -> dict[str, float]:
    """Payoffs now depend on other rules, and over-general ones spread their errors."""
    return one_step_tuning(width) | {
        "exploration_rate": 0.5,  # random moves alone seldom reach a distant reward
        "gradient": True,  # an unfit rule should not drag its prediction from niche to niche
        "ga_threshold": 100,  # predictions need time to settle between runs of the GA
        "mutation_rate": min(0.02, 0.25 / width),  # and fewer untested rules among them
        "error_share": 0.005,  # far from a reward, payoff levels lie close together
    }


class Profile(Struct):
    """Values, for one kind of task, of the settings that may be left open."""

    learning_rate: float
    discount: float
    exploration_rate: float
    exploit_every: int
    gradient: bool
    ga_threshold: int
    wildcard_probability: float
    mutation_rate: float
    cover_spread: float
    mutation_spread: float
    error_share: float
    """ε₀ as a share of the range of payoffs, unless the user gave `error_threshold`."""
    payoff_block: int
    """The longest block of the estimate of that range."""

    saved = ["exploration_rate"]  # `predict` samples at this rate, so retuning must not reach it

    def __init__(self, config: Any, tuned: dict[str, float]) -> None:
        """A setting that the user gave wins over its tuned value."""
        self.given = {name for name in tuned if getattr(config, name, None) is not None}
        for name, value in tuned.items():
            setattr(self, name, getattr(config, name) if name in self.given else value)

    def restored(self) -> None:
        require(0 <= self.exploration_rate <= 1, "an exploration rate is no probability")

    @kernel
    def apply_to(self, learner: Any) -> None:
        learner.learning_rate, learner.discount = self.learning_rate, self.discount
        learner.exploration_rate, learner.exploit_every = self.exploration_rate, self.exploit_every
        learner.gradient, learner.ga_threshold = self.gradient, self.ga_threshold
        learner.variation.wildcard_probability = self.wildcard_probability
        learner.variation.mutation_rate = self.mutation_rate
        learner.variation.cover_spread = self.cover_spread
        learner.variation.mutation_spread = self.mutation_spread


class Adaptation(NoAdaptation):
    """One profile while episodes end at their first step, and another while they do not.

    ε₀ stays in proportion to the payoffs, whatever their scale. No rule subsumes until payoffs
    have differed: before the first reward all look accurate, and the most general would win.
    """

    one_step: Profile
    many_steps: Profile
    multi_step: bool
    """Whether `many_steps` is the profile in force."""
    endings: int
    """How many steps in a row have ended their episodes."""
    payoffs: RunningRange
    error_threshold: float
    fixed_threshold: bool

    saved = ["one_step", "many_steps", "multi_step", "endings", "payoffs", "error_threshold"]
    migrations = Migrations(
        "XCS's adaptation",
        range_from("payoffs", "lowest_payoff", "highest_payoff"),
        drop("lowest_payoff"),
        drop("highest_payoff"),
        add("endings"),
    )

    def __init__(self, layout: Layout, config: Any) -> None:
        self.one_step = Profile(config, one_step_tuning(layout.width))
        self.many_steps = Profile(config, multi_step_tuning(layout.width))
        self.payoffs, self.fixed_threshold = RunningRange(), config.error_threshold is not None
        self.error_threshold = config.error_threshold or _LEAST_THRESHOLD
        self.averages_young_rules = True  # their low fitness would stall the gradient update

    @property
    def method(self) -> str:
        return "multi-step" if self.multi_step else "one-step"

    def idle_settings(self) -> set[str]:
        return set() if self.multi_step else {"discount"}

    def resume(self, learner: Any) -> None:
        self.assume(learner, self.multi_step)
        self.delays_subsumption = self.payoffs.low == self.payoffs.high
        learner.error_threshold = self.error_threshold

    @kernel
    def assume(self, learner: Any, multi_step: bool) -> None:
        self.multi_step = multi_step
        profile = self.many_steps if multi_step else self.one_step
        profile.apply_to(learner)
        self.payoffs.longest_block = profile.payoff_block

    @kernel
    def note_step(self, learner: Any, terminated: bool) -> None:
        if not terminated and not self.multi_step:
            self.assume(learner, True)
        self.endings = self.endings + 1 if terminated else 0
        if self.endings == _ONE_STEP_AFTER:
            self.assume(learner, False)

    @kernel
    def note_payoff(self, learner: Any, payoff: float) -> None:
        self.payoffs.note(payoff)
        spread = self.payoffs.high - self.payoffs.low
        self.delays_subsumption = spread == 0.0
        if not self.fixed_threshold:
            share = (self.many_steps if self.multi_step else self.one_step).error_share
            learner.error_threshold = self.error_threshold = max(share * spread, _LEAST_THRESHOLD)
