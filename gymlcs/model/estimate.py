"""A mean with its interval, and how it reads."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Estimate(NamedTuple):
    """A mean over some episodes, and half the width of its 95% interval by Student's t."""

    mean: float
    doubt: float
    episodes: int

    @classmethod
    def of(cls, numbers: ArrayLike) -> "Estimate":
        from scipy.special import stdtrit  # slow to import, and a saved list has no need of it

        values = np.asarray(numbers, float)
        if (count := len(values)) < 2:
            return cls(float(values.mean()), math.inf, count)
        error = (values - values[0]).std(ddof=1) / math.sqrt(count)  # exactly 0 for equal values
        return cls(float(values.mean()), float(stdtrit(count - 1, 0.975) * error), count)

    @property
    def low(self) -> float:
        return self.mean - self.doubt

    @property
    def high(self) -> float:
        return self.mean + self.doubt

    def in_words(self, digits: int = 4) -> str:
        doubt = f" ± {figure(self.doubt, 2)}" if math.isfinite(self.doubt) else ""
        return figure(self.mean, digits) + doubt


def figure(number: float, digits: int = 4) -> str:
    return f"{number:,.0f}" if abs(number) >= 10 ** (digits - 1) else f"{number:.{digits}g}"
