"""Learning without acting: experience replay and mental acting."""

from typing import Any

from gymlcs.agents.anticipatory.learner import ENDS
from gymlcs.compiled import kernel
from gymlcs.engine.rules.population import NOWHERE


@kernel
def recall(learner: Any) -> int:
    """Put a random remembered step into `before`, `after` and `replayed`."""
    replayed, step = learner.replayed, learner.random.below(learner.memory.size())
    learner.memory.recall(step, learner.before, learner.after, replayed.legal)
    replayed.action = learner.memory.actions[step]
    learner.population.match(learner.before, replayed.match_set)
    learner.commit(replayed)
    return step


@kernel
def replay(learner: Any) -> None:
    step = recall(learner)
    learner.learn_step(
        learner.replayed, learner.memory.rewards[step], learner.memory.terminated[step]
    )


@kernel
def act_mentally(learner: Any) -> None:
    """Take a remembered action again in the mind: outcomes and reward come from the model."""
    recall(learner)
    replayed, effects = learner.replayed, learner.effects
    slot = learner.most_reliable(replayed.action_set, replayed.action)
    if slot == NOWHERE:
        return
    total, future, staying = 1e-300, 0.0, 0.0
    for outcome in range(effects.count(slot)):
        chance = learner.population.extra[slot, outcome]
        total += chance
        if effects.signals(slot, outcome) & ENDS:
            continue
        if effects.apply(slot, outcome, learner.before, learner.after) or not learner.refine_values:
            future += chance * learner.worth_after(replayed)
        else:
            staying += chance
    payoff = learner.population.rules[slot].immediate_reward + learner.discount * future / total
    for place in range(replayed.action_set.size):
        slot = replayed.action_set.slots[place]
        own = staying / total * learner.discount * learner.population.rules[slot].prediction
        learner.reinforce(slot, payoff + own)  # as in `learn_refined_payoff`, as far as it stays
