"""Random play beside an agent, which must keep to its constraints as the agent does."""

import copy
from typing import Any

import numpy as np

from gymlcs.model.constraints import constraints_of, limits_at
from gymlcs.model.language import Language
from gymlcs.training.masks import RandomPolicy
from gymlcs.training.stable_baselines import FirstMember


def random_policy_for(language: Language) -> "RandomPolicy | ConstrainedRandomPolicy":
    if language.settings.get("constraints"):
        return ConstrainedRandomPolicy(language)
    return RandomPolicy(language.actions.space)


def constrained_language(policy: Any) -> Language | None:
    """The language of one of our agents, if that has constraints."""
    language = getattr(policy, "language", None)
    return language if isinstance(language, Language) and constraints_of(language) else None


def random_policy_in(env: Any, language: Language | None) -> Any:
    """It keeps to the constraints of the language, if there is one."""
    return ConstrainedRandomPolicy(language) if language else RandomPolicy(env.action_space)


def constrain_other_members(env: Any, policy: Any) -> None:
    """While a policy plays the first member of a `VecEnv`, the others move at random."""
    if isinstance(env.unwrapped, FirstMember) and (language := constrained_language(policy)):
        env.unwrapped.others = ConstrainedRandomPolicy(language)


class ConstrainedRandomPolicy:
    def __init__(self, language: Language) -> None:
        self.language = language
        self._space = copy.deepcopy(language.actions.space)
        self._space.seed(0)

    def predict(self, observation: Any, state: Any, *, info: Any) -> tuple[Any, None]:
        actions, limits = self.language.actions, limits_at(self.language, observation, info)
        if actions.outputs:
            values = self._space.sample().ravel().astype(float)
            return actions.real(values.clip(limits.lowest, limits.highest)), None
        return actions.action(self._space.np_random.choice(np.flatnonzero(limits.legal))), None
