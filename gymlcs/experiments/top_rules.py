"""The rules that a policy leans on most. The most numerous often describe moves it never makes."""

from collections import Counter
from typing import Any

import numpy as np
from gymnasium import Env

from gymlcs.training.constrained import constrained_language
from gymlcs.training.evaluation import evaluate

EPISODES, EPISODE_STEPS, DECISIONS = 30, 30, 120


def top_rules(agent: Any, env: Env, count: int) -> list[str]:
    """The rules with the most copies behind a sample of greedy decisions, as sentences."""
    witness = _Witness(agent)
    evaluate(witness, env, episodes=EPISODES, seed=0, max_steps=EPISODE_STEPS)
    return [sentence for sentence, _ in witness.support.most_common(count)]


class _Witness:
    def __init__(self, agent: Any) -> None:
        self.support: Counter[str] = Counter()
        self._agent, self._decisions = agent, 0
        self.language = constrained_language(agent)

    def predict(self, observation: Any, state: Any, *, info: Any) -> tuple[Any, Any]:
        self._decisions += 1
        if self._decisions <= DECISIONS:
            why = self._agent.explain(observation, state, info=info)
            for rule in why.rules:
                if np.array_equal(rule.action, why.action):
                    self.support[str(rule)] += rule.numerosity
        return self._agent.predict(observation, state, info=info)
