"""Where a threshold goes between two neighbouring values: at a number that is easy to read."""

import math


def round_end(last: float, beyond: float) -> float:
    """For `x <= t`: the number of fewest digits in the middle half of the gap, or else `last`."""
    middle, reach = last / 2 + beyond / 2, beyond / 4 - last / 4
    rounded = (float(f"{middle:.{digits}g}") if digits else 0.0 for digits in range(18))
    return next((it for it in rounded if abs(it - middle) <= reach and last <= it < beyond), last)


def round_start(before: float, first: float) -> float:
    """Likewise for `x >= t`."""
    return 0.0 - round_end(-first, -before)


def ends_between(lower: float, upper: float, whole: bool) -> tuple[float, float]:
    """Where an interval that holds `lower` ends, and where one that holds `upper` begins."""
    if whole:
        end = float(min(math.floor(lower / 2 + upper / 2), upper - 1))
        return end, end + 1
    return round_end(lower, upper), round_start(lower, upper)
