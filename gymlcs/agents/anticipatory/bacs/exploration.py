"""ACS2's three kinds of exploring move, made to choose a rule and with it a sequence.

Each returns a first action and a rule, which is `NOWHERE` for the bare action.
"""

from typing import Any

from gymlcs.agents.anticipatory.acs2.learner import least_known, longest_delayed
from gymlcs.compiled import kernel
from gymlcs.engine.episode import NO_ACTION, Episode
from gymlcs.engine.learner import any_legal
from gymlcs.population.population import NOWHERE


@kernel
def explore(learner: Any, episode: Episode) -> tuple[int, int]:
    population, random = learner.population, learner.random
    draw = random.uniform()
    if draw < learner.action_delay_bias:
        action = longest_delayed(population, episode, learner.urges, random)
        return action, oldest_rule(learner, episode, action)
    if draw < learner.action_delay_bias + learner.knowledge_bias:
        action = least_known(population, episode, learner.urges, random)
        return action, any_rule(learner, episode, action, 0)
    bare_actions = 0
    for action in range(learner.actions):
        bare_actions += episode.legal[action]
    slot = any_rule(learner, episode, NO_ACTION, bare_actions)
    if slot == NOWHERE:
        return any_legal(episode.legal, random), slot
    return int(population.rules[slot].action), slot


@kernel
def oldest_rule(learner: Any, episode: Episode, action: int) -> int:
    """Of the matching rules that begin with an action, the one applied longest ago."""
    rules, found = learner.population.rules, NOWHERE
    for place in range(episode.match_set.size):
        slot = episode.match_set.slots[place]
        older = found == NOWHERE or rules[slot].alp_time < rules[found].alp_time
        if older and rules[slot].action == action:
            found = slot
    return found


@kernel
def any_rule(learner: Any, episode: Episode, action: int, blanks: int) -> int:
    """A draw among so many blanks and the matching rules that begin with an action, or with any
    legal one for `NO_ACTION`.
    """
    candidates = learner.tested
    candidates.size = 0
    for place in range(episode.match_set.size):
        first = learner.population.rules[episode.match_set.slots[place]].action
        if first == action or (action == NO_ACTION and episode.legal[first]):
            candidates.append(episode.match_set.slots[place])
    place = learner.random.below(max(candidates.size + blanks, 1))
    return int(candidates.slots[place]) if place < candidates.size else NOWHERE
