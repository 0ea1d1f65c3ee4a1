"""Where users' own operators go in XCS, and in UCS."""

from dataclasses import replace

from gymlcs.engine.operators.adapters import COVERING, CROSSOVER, PAYOFF, Hook

_IN_THE_GA = {"ga": True}
_MEAN_FITNESS = {"mean_fitness": "self.total_fitness / self.population.numerosity"}

NICHE_HOOKS = {
    "accuracy": Hook("accuracy", ["slot"]),
    "deletion_vote": Hook("deletion_vote", ["slot"], _MEAN_FITNESS),
    "selection": Hook("select_parent", ["niche"], needs=_IN_THE_GA),
    "mutation": Hook("mutate_condition", ["child", "percept"], needs=_IN_THE_GA),
    "crossover": replace(CROSSOVER, needs=_IN_THE_GA),
    "covering": COVERING,
}
XCS_HOOKS = NICHE_HOOKS | {"payoff": PAYOFF}
