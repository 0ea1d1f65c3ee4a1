"""`refine_values`: payoffs that stay right where one effect holds in places of unequal worth."""

from typing import Any

from gymlcs.agents.anticipatory.acs2.extended.anticipation import SLOWEST_SHARE
from gymlcs.compiled import kernel
from gymlcs.engine.episode import Episode
from gymlcs.engine.rules.population import DRAFT, NOWHERE
from gymlcs.engine.rules.rule_set import RuleSet

PAYOFF_TOLERANCE = 0.01
"""Payoffs that differ by more than this share are too different for one rule."""
NOISY_UPDATES = 20.0
"""An enhanced rule's rate is this over its experience, within its limits."""


@kernel
def learn_refined_payoff(learner: Any, episode: Episode, reward: float, terminated: bool) -> None:
    """After a step that stays in place, a rule's next value is its own r: the worth of repeating
    its action. That is the same wherever the rule applies, so a general rule about walking into
    walls cannot carry value from good places to poor ones.
    """
    niche, stayed = episode.action_set, learner.effects.stayed()
    payoff = reward if stayed else learner.payoff(episode, reward, terminated)
    split_mixed_payoff(learner, niche, reward, payoff, stayed)
    for place in range(niche.size):
        slot = niche.slots[place]
        if stayed:
            payoff = learner.target(reward, learner.population.rules[slot].prediction, False)
        learner.reinforce(slot, payoff)


@kernel
def refined_rate(learner: Any, slot: int) -> float:
    """Young rules learn faster than β, and old enhanced ones slower."""
    rate, share = learner.learning_rate, 1.0 / max(learner.population.rules[slot].experience, 1)
    if learner.effects.is_enhanced(slot):
        rate = min(rate, max(NOISY_UPDATES * share, SLOWEST_SHARE * rate))
    return max(rate, share)


@kernel
def split_mixed_payoff(
    learner: Any, niche: RuleSet, reward: float, payoff: float, stayed: bool
) -> None:
    """Situations with one effect may differ in worth, which the ALP cannot see. If a reliable
    rule misses the payoff against the drift of its own errors, so that it is not merely
    catching up, this situation gets a rule of its own.
    """
    population, speaker = learner.population, niche.slots[0]
    for place in range(1, niche.size):
        if learner.trust(niche.slots[place]) > learner.trust(speaker):
            speaker = niche.slots[place]
    if niche.size == 0 or learner.is_specific(speaker) or learner.effects.is_enhanced(speaker):
        return
    rule = population.rules[speaker]
    expected = rule.immediate_reward if stayed else rule.prediction
    error = payoff - expected
    reversal = stayed or error * rule.drift < 0.0
    if reversal and abs(error) > PAYOFF_TOLERANCE * abs(expected) and learner.is_reliable(speaker):
        learner.conceive(speaker)
        learner.effects.adopt_seen(DRAFT, learner.before)
        learner.specify_all(DRAFT)
        if population.find(DRAFT) == NOWHERE:
            population.join(niche, learner.insert(DRAFT))
