"""A rule's slopes as users read and write them."""

from collections.abc import Mapping
from typing import Any

from gymlcs.engine.rule_agent import checked_estimate
from gymlcs.engine.rules.population import DRAFT, Population


def read_slopes(population: Population, slot: int) -> dict[str, float]:
    """From the name of each ordered value to its slope, unless that is 0."""
    layout = population.conditions.layout
    slopes = population.extra[slot, : layout.dimensions]
    (sloping,) = slopes.nonzero()
    names = [layout.attributes[at].name for at in layout.dimension_position[sloping].tolist()]
    return dict(zip(names, slopes[sloping].tolist(), strict=True))


def write_slopes(population: Population, slopes: Any) -> None:
    """Give `DRAFT` a user's slopes."""
    names = [a.name for a in population.conditions.layout.attributes if a.ordered]
    if not isinstance(slopes, Mapping):
        raise ValueError(f"slopes must be a mapping from names to numbers, not {slopes!r}")
    for name, slope in slopes.items():
        if name not in names:
            raise ValueError(f"slopes names {name!r}, which is not an ordered value")
        checked = checked_estimate(f"the slope of {name}", "prediction", slope)
        population.extra[DRAFT, names.index(name)] = checked
