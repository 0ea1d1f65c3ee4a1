"""Genetic generalisation: the counterweight to the ALP, which only ever specialises."""

from typing import Any

from gymlcs.compiled import kernel
from gymlcs.engine.episode import RuleSet
from gymlcs.population.population import DRAFT, NOWHERE, TWIN

TOURNAMENT_SHARE = 1 / 3
QUALITY_MARGIN = 0.1


@kernel
def generalise(learner: Any, niche: RuleSet) -> None:
    """Breed two rules in an action set, if its turn has come. Enhanced rules take no part."""
    for place in range(niche.size):
        if learner.effects.is_enhanced(niche.slots[place]):
            return
    if not takes_its_turn(learner, niche):
        return
    for child in (DRAFT, TWIN):
        reproduce(learner, niche, child)
        learner.mutate_condition(child)
    cross(learner)
    admit_offspring(learner, niche)


@kernel
def takes_its_turn(learner: Any, niche: RuleSet) -> bool:
    """Whether the GA has been away for over θ_GA steps on average. If so, the wait starts anew."""
    rules, waited, copies = learner.population.rules, 0.0, 0
    for place in range(niche.size):
        rule = rules[niche.slots[place]]
        waited += float(learner.steps - rule.ga_time) * rule.numerosity
        copies += rule.numerosity
    if waited <= float(learner.ga_threshold) * copies:
        return False
    for place in range(niche.size):
        rules[niche.slots[place]].ga_time = learner.steps
    return True


@kernel
def reproduce(learner: Any, niche: RuleSet, child: int) -> None:
    learner.population.copy(learner.select_parent(niche), child)
    rule = learner.population.rules[child]
    rule.numerosity = rule.experience = 1
    rule.quality /= 2


@kernel
def cross(learner: Any) -> bool:
    """With chance χ, if the two children have one effect. Returns whether they were crossed."""
    population = learner.population
    if not (learner.random.chance(learner.crossover_rate) and population.same_effect(DRAFT, TWIN)):
        return False
    learner.cross_conditions()
    one, other = population.rules[DRAFT], population.rules[TWIN]
    one.quality = other.quality = (one.quality + other.quality) / 2
    one.prediction = other.prediction = (one.prediction + other.prediction) / 2
    return True


@kernel
def admit_offspring(learner: Any, niche: RuleSet) -> None:
    """Make room for both children within θ_as, and add those that still read anything."""
    copies = 0
    for place in range(niche.size):
        copies += learner.population.rules[niche.slots[place]].numerosity
    for _ in range(copies + 2 - learner.action_set_size):
        learner.change_copies(select_victim(learner, niche), -1)
        learner.population.prune(niche)
    for child in (DRAFT, TWIN):
        if learner.specificity(child):
            add_offspring(learner, child, niche)


@kernel
def by_quality(learner: Any, niche: RuleSet) -> int:
    """In proportion to the cube of quality."""
    found, total = niche.slots[0], 0.0
    for place in range(niche.size):
        rule = learner.population.rules[niche.slots[place]]
        weight = rule.quality**3 * rule.numerosity
        total += weight
        if learner.random.uniform() * total < weight:
            found = niche.slots[place]
    return found


@kernel
def select_victim(learner: Any, niche: RuleSet) -> int:
    """The worst of about a third of a niche's copies. The niche must not be empty."""
    found = NOWHERE
    while found == NOWHERE:
        for place in range(niche.size):
            slot = niche.slots[place]
            absent = (1.0 - TOURNAMENT_SHARE) ** learner.population.rules[slot].numerosity
            entered = not learner.random.chance(absent)
            if entered and (found == NOWHERE or is_worse(learner, slot, found)):
                found = slot
    return found


@kernel
def is_worse(learner: Any, slot: int, other: int) -> bool:
    """By clearly lower quality; then by being marked; then by being applied more rarely."""
    rule, rival = learner.population.rules[slot], learner.population.rules[other]
    lead = rule.quality - rival.quality
    if abs(lead) > QUALITY_MARGIN:
        return lead < 0.0
    if learner.marks.is_marked(slot) != learner.marks.is_marked(other):
        return learner.marks.is_marked(slot)
    return rule.application_average > rival.application_average


@kernel
def add_offspring(learner: Any, child: int, niche: RuleSet) -> None:
    """A rule that stands for the child gains a copy instead, unless it is marked."""
    slot = learner.subsumer_or_equal(child, niche)
    if slot != NOWHERE:
        if learner.marks.is_marked(slot):
            return
        learner.population.copy(slot, child)
        learner.population.rules[child].numerosity = 1
    learner.population.join(niche, learner.insert(child))
