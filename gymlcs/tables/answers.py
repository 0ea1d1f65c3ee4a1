"""An agent's answers to many rows, and how sure it is of each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.rule_list import RuleList

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
_TIE_BREAK = 1e-6


def inputs_of(agent: Any, observations: dict[str, np.ndarray]) -> Floats:
    """A row of attributes for each observation of a batch, with NaN for a gap."""
    return agent._observations.numbers(observations, (len(observations["missing"]),))


def actions_for(agent: Any, observations: dict[str, np.ndarray]) -> Ints:
    """Each row is an episode of its own."""
    starts = np.ones(len(observations["missing"]), bool)
    return agent.predict(observations, state=None, episode_start=starts)[0]


def decisions(agent: Any, inputs: Floats) -> tuple[Ints, Floats]:
    """For each row, the action of `predict` and the values of `explain`."""
    predictor = agent._predictor
    episode = predictor.episode
    actions, values = np.empty(len(inputs), np.int64), np.empty((len(inputs), len(episode.legal)))
    offered, predictions = episode.offered, episode.predictions
    for row, given in enumerate(inputs):
        offered[:] = given
        actions[row] = predictor.on_offer(False, None, None, True)[0]
        values[row] = predictions
    return actions, values


def probabilities(agent: Any, inputs: Floats, class_counts: Any) -> Floats:
    """By row and action."""
    if hasattr(agent, "_class_probabilities"):
        return agent._class_probabilities(inputs)
    prior = np.add(class_counts, 1) / np.add(class_counts, 1).sum()
    shares = from_accuracies if isinstance(agent, RuleList) else from_votes
    return shares(decisions(agent, inputs)[1], prior)


def from_votes(values: Floats, prior: Floats) -> Floats:
    """Each class's share of the votes; and where no rule votes, of the training rows."""
    votes = np.nan_to_num(values).clip(0, 1e300)
    votes = np.where(votes.any(axis=1, keepdims=True), votes, prior)
    return votes / votes.sum(axis=1, keepdims=True)


def from_accuracies(values: Floats, prior: Floats) -> Floats:
    """The deciding rule's class has its accuracy, and the others share the rest as they do rows."""
    accuracies, others = np.nan_to_num(values).clip(0, 1), np.isnan(values) * prior
    rest = 1 - accuracies.sum(axis=1, keepdims=True)
    return accuracies + rest * others / others.sum(axis=1, keepdims=True)


def with_answers_first(shares: Floats, actions: Ints) -> Floats:
    """Where a tie, or a constraint, has the answer short of first, put it just ahead."""
    rows, rivals = np.arange(len(actions)), shares.copy()
    rivals[rows, actions] = 0.0
    rivals[rows, actions] = np.maximum(shares[rows, actions], rivals.max(axis=1) + _TIE_BREAK)
    return rivals / rivals.sum(axis=1, keepdims=True)
