"""AXCS: XCS that maximises the reward per step, after Tharakunnel and Goldberg (2002)."""

import math
from typing import Annotated, Any

from gymlcs.agents.accuracy.xcs.adaptation import Adaptation
from gymlcs.agents.accuracy.xcs.family import XCSFamily
from gymlcs.agents.accuracy.xcs.learner import XCSLearner
from gymlcs.agents.accuracy.xcs.migrations import AXCS_MIGRATIONS
from gymlcs.agents.accuracy.xcs.settings import SUBSUMPTION, xcs_settings
from gymlcs.compiled import kernel
from gymlcs.engine.episode import Episode
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import setting
from gymlcs.population.agent import sized_for

_ACCURACY = ("error_threshold", "accuracy_falloff", "accuracy_power")
_Base = xcs_settings(*_ACCURACY, *SUBSUMPTION, "gradient", "initial_prediction")


class AXCSSettings(_Base):  # type: ignore[misc, valid-type]
    """Those of XCS, with no discount. None means that the agent sets the value from experience."""

    average_reward_rate: Annotated[
        float, setting("The step size of the estimate of the reward per step.", "β_ρ", gt=0, le=1)
    ] = 0.001
    earnings_floor: Annotated[
        bool, setting("Keep that estimate from falling below the reward per step really earned.")
    ] = False


class AXCSLearner(XCSLearner):
    """Schwartz's R-learning in place of Q-learning."""

    adaptation: Adaptation

    average_reward_rate: float
    earnings_floor: bool
    earnings: float
    """The recent reward per step, exploration included."""
    average_reward: float
    """ρ: what the greedy policy earns in a step."""

    saved = ["average_reward", "earnings"]
    migrations = AXCS_MIGRATIONS

    @kernel
    def commit(self, episode: Episode) -> None:
        """`payoff` will ask whether this action was the best legal one, when the mask is gone."""
        self.form_action_set(episode)
        for action in range(self.actions):
            if not episode.legal[action]:
                episode.predictions[action] = math.nan

    @kernel
    def payoff(self, episode: Episode, reward: float, terminated: bool) -> float:
        """P = r - ρ + max PA. After a greedy action, ρ takes up a share of the surprise."""
        expected = episode.predictions[episode.action]
        greedy = expected == expected
        for action in range(self.actions):
            greedy &= not episode.predictions[action] > expected
        payoff = reward - self.average_reward + (0.0 if terminated else self.next_value(episode))
        if greedy:
            self.average_reward += self.average_reward_rate * (payoff - expected)
        self.earnings += self.average_reward_rate * (reward - self.earnings)
        if self.earnings_floor:  # else a greedy loop drags ρ to 0, where nothing punishes loops
            self.average_reward = max(self.average_reward, self.earnings)
        return payoff


class AXCS(XCSFamily):
    """XCS with the average-reward criterion, for long chains and for tasks that never end."""

    Settings = AXCSSettings

    @property
    def average_reward(self) -> float:
        """ρ, the estimate of the reward per step that is taken off every payoff."""
        return self._learner.average_reward

    def _auto_settings(self) -> dict[str, Any]:
        return sized_for(len(self._observations.attributes), self._actions.count) | {
            **dict.fromkeys(("exploration_rate", "error_threshold", "gradient")),
            "ga_threshold": 400,
            "ga_subsumption": False,
            "exploit_every": 0,
            "earnings_floor": True,
            "selection": "tournament",
            "crossover": "uniform",
            "initial_prediction": 0.0,
        }

    def _learner_class(self) -> type[Learner]:
        return AXCSLearner
