"""Boolean functions to learn from reward: multiplexers, parity, carry and majority-on."""

from collections.abc import Iterable, Iterator
from itertools import combinations, product
from math import comb
from typing import Any

import numpy as np
from gymnasium import spaces

from gymlcs.envs.base import (
    MAX_BITS,
    PLAIN_REWARDS,
    OneStep,
    Question,
    flag,
    named,
    numbered,
    real_number,
    refusal,
    whole_number,
)

MAX_EXHAUSTIVE_BITS = 11
MAX_OPTIMAL_RULES = 100_000
_ADDRESS_BITS = {k + 2**k: k for k in range(1, 14)}  # by the multiplexer's size

Implicant = tuple[dict[int, int], int]
"""The values of some bits, and the answer that they settle."""


class BooleanProblem(OneStep):
    """Give a function's value on random bits, for a reward of 1000 if right and 0 if wrong.

    Args:
        bits: How many bits the function takes.
        distractors: How many irrelevant bits follow them.
        reward_noise: The standard deviation of Gaussian noise on the reward.
    """

    def __init__(
        self,
        bits: int,
        distractors: int = 0,
        reward_noise: float = 0.0,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(["0", "1"], reward_noise, render_mode)
        self._bits = whole_number("bits", bits, 1, MAX_BITS)
        distractors = whole_number("distractors", distractors, 0, MAX_BITS)
        self._width = self._bits + distractors
        names = self._input_names() + numbered("distractor", distractors)
        self.observation_space = named(self._space(), feature_names=names)

    def exhaustive_starts(self) -> list[dict[str, Any]] | None:
        """The `reset` options for every input of up to 11 bits. Distractors stay random."""
        if self._bits > MAX_EXHAUSTIVE_BITS:
            return None
        return [{"start": bits} for bits in product((0, 1), repeat=self._bits)]

    @property
    def optimal_population_size(self) -> int | None:
        """How many rules `optimal_population` has, or None where no such rules exist."""
        return 2 * self._count_implicants()

    def optimal_population(self) -> list[dict[str, Any]]:
        """[O]: the rules whose answer is always right or always wrong, and that need every test.

        Each has a `condition` such as `01#1##`, an `action`, and whether that is `correct`.
        """
        size = self.optimal_population_size
        if size is None or size > MAX_OPTIMAL_RULES:
            cause = f"has over {MAX_OPTIMAL_RULES:,} rules" if size else "is not defined"
            raise ValueError(f"the optimal population of this {type(self).__name__} {cause}")
        rules = []
        for tests, answer in self._implicants():
            condition = "".join(str(tests.get(bit, "#")) for bit in range(self._width))
            rules += [{"condition": condition, "action": a, "correct": a == answer} for a in (0, 1)]
        return rules

    def _implicants(self) -> Iterator[Implicant]:
        raise NotImplementedError

    def _count_implicants(self) -> int:
        raise NotImplementedError

    def _answers(self, bits: np.ndarray) -> np.ndarray:
        """The function's value, 0 or 1, for each row of bits."""
        raise NotImplementedError

    def _rewards(self, bits: np.ndarray) -> Iterable[tuple[float, float]]:
        return [PLAIN_REWARDS] * len(bits)

    def _input_names(self) -> list[str]:
        return numbered("bit", self._bits)

    def _space(self) -> spaces.Space:
        return spaces.MultiBinary(self._width)

    def _draw_observations(self, count: int) -> np.ndarray:
        return self.np_random.integers(2, size=(count, self._width), dtype=bool).astype(np.int8)

    def _bits_of(self, observations: np.ndarray) -> np.ndarray:
        return observations[:, : self._bits]

    def _questions_about(self, observations: np.ndarray) -> Iterable[Question]:
        bits = self._bits_of(observations)
        answers = self._answers(bits).astype(int).tolist()
        return zip(observations, observations.copy(), answers, self._rewards(bits), strict=True)

    def _draw_questions(self, count: int) -> Iterable[Question]:
        return self._questions_about(self._draw_observations(count))

    def _question(self, start: np.ndarray) -> Question:
        observations = self._draw_observations(1)
        observations[0, : self._bits] = start
        (question,) = self._questions_about(observations)
        return question

    def _read_start(self, start: Any) -> np.ndarray:
        values = _numbers(start)
        if values.shape != (self._bits,) or not ((values == 0) | (values == 1)).all():
            raise refusal("start", f"a sequence of {self._bits} bits", start)
        return values


class Multiplexer(BooleanProblem):
    """The first bits, most significant first, are the address of the data bit to give.

    With `layered`, a wrong answer pays 200 × address + 100 × the addressed bit, and a right one
    300 more. The other arguments are those of `BooleanProblem`.
    """

    def __init__(self, bits: int, layered: bool = False, **arguments: Any) -> None:
        if whole_number("bits", bits, 3, MAX_BITS) not in _ADDRESS_BITS:
            raise refusal("bits", "k + 2**k for k address bits: 3, 6, 11, 20, 37 and so on", bits)
        self._address_bits = _ADDRESS_BITS[bits]
        self._place_values = 2 ** np.arange(self._address_bits)[::-1]
        self._layered = flag("layered", layered)
        super().__init__(bits, **arguments)
        if self._layered:
            self.optimal_return = self._mean_layer() + 300

    def _input_names(self) -> list[str]:
        return numbered("address", self._address_bits) + numbered("data", 2**self._address_bits)

    def _implicants(self) -> Iterator[Implicant]:
        """By convention only those that read the whole address, which do not overlap."""
        for place, address in enumerate(product((0, 1), repeat=self._address_bits)):
            for answer in 0, 1:
                yield dict(enumerate(address)) | {self._address_bits + place: answer}, answer

    def _count_implicants(self) -> int:
        return 2 ** (self._address_bits + 1)

    def _addresses(self, bits: np.ndarray) -> np.ndarray:
        return bits[:, : self._address_bits] @ self._place_values

    def _answers(self, bits: np.ndarray) -> np.ndarray:
        return bits[np.arange(len(bits)), self._address_bits + self._addresses(bits)]

    def _rewards(self, bits: np.ndarray) -> Iterable[tuple[float, float]]:
        if not self._layered:
            return super()._rewards(bits)
        layers = 200.0 * self._addresses(bits) + 100.0 * self._answers(bits)
        return zip(layers.tolist(), (layers + 300).tolist(), strict=True)

    def _mean_layer(self) -> float:
        return self._chance_of_one() * (200.0 * int(self._place_values.sum()) + 100)

    def _chance_of_one(self) -> float:
        return 0.5


class RealMultiplexer(Multiplexer):
    """A multiplexer over numbers in [0, 1), of which those at or above `threshold` count as 1."""

    def __init__(self, bits: int, threshold: float = 0.5, **arguments: Any) -> None:
        self._threshold = real_number("threshold", threshold, 0, 1)
        super().__init__(bits, **arguments)

    def exhaustive_starts(self) -> None:
        """None: the inputs are real numbers."""

    @property
    def optimal_population_size(self) -> None:
        """None: an interval is never exactly the optimal one."""

    def _chance_of_one(self) -> float:
        return 1 - self._threshold

    def _space(self) -> spaces.Space:
        return spaces.Box(0, 1, (self._width,), np.float32)

    def _draw_observations(self, count: int) -> np.ndarray:
        return self.np_random.random((count, self._width), np.float32)

    def _bits_of(self, observations: np.ndarray) -> np.ndarray:
        return observations[:, : self._bits] >= self._threshold

    def _read_start(self, start: Any) -> np.ndarray:
        values = _numbers(start)
        if values.shape != (self._bits,) or not ((values >= 0) & (values <= 1)).all():
            raise refusal("start", f"a sequence of {self._bits} numbers from 0 to 1", start)
        return values


class Parity(BooleanProblem):
    """The answer is 1 if an odd number of bits are on. No bit can be ignored."""

    def _answers(self, bits: np.ndarray) -> np.ndarray:
        return bits.sum(axis=1) % 2

    def _implicants(self) -> Iterator[Implicant]:
        for bits in product((0, 1), repeat=self._bits):
            yield dict(enumerate(bits)), sum(bits) % 2

    def _count_implicants(self) -> int:
        return 2**self._bits


class MajorityOn(BooleanProblem):
    """The answer is 1 if more than half of the bits are on. Its best rules overlap."""

    def _answers(self, bits: np.ndarray) -> np.ndarray:
        return 2 * bits.sum(axis=1) > self._bits

    def _enough(self, answer: int) -> int:
        """So many bits of this value settle the answer. A tie is 0."""
        return self._bits // 2 + 1 if answer else self._bits - self._bits // 2

    def _implicants(self) -> Iterator[Implicant]:
        for answer in 0, 1:
            for places in combinations(range(self._bits), self._enough(answer)):
                yield dict.fromkeys(places, answer), answer

    def _count_implicants(self) -> int:
        return sum(comb(self._bits, self._enough(answer)) for answer in (0, 1))


class Carry(BooleanProblem):
    """The answer is 1 if adding the two halves, each most significant bit first, overflows."""

    def __init__(self, bits: int, **arguments: Any) -> None:
        if whole_number("bits", bits, 2, MAX_BITS) % 2:
            raise refusal("bits", "even, to hold two numbers of one length", bits)
        super().__init__(bits, **arguments)

    def _input_names(self) -> list[str]:
        return numbered("first", self._bits // 2) + numbered("second", self._bits // 2)

    def _answers(self, bits: np.ndarray) -> np.ndarray:
        # A place where the numbers differ passes a carry on, so the first where they agree decides.
        first, second = np.split(bits, 2, axis=1)
        deciding = (first == second).argmax(axis=1)
        return (first & second)[np.arange(len(bits)), deciding]

    def _implicants(self) -> Iterator[Implicant]:
        """Both bits of one place, and one bit of each higher place, have the answer's value.

        No carry comes into the lowest place, so there one 0 is enough.
        """
        length = self._bits // 2
        for answer, place in product((0, 1), range(length)):
            both = () if (answer, place) == (0, length - 1) else (place, length + place)
            either = ((higher, length + higher) for higher in range(place + (not both)))
            for chosen in product(*either):
                yield dict.fromkeys((*chosen, *both), answer), answer

    def _count_implicants(self) -> int:
        return 5 * 2 ** (self._bits // 2 - 1) - 2


def _numbers(start: Any) -> np.ndarray:
    """The start as an array of floats, empty if it is not one."""
    try:
        return np.asarray(start, dtype=float)
    except (TypeError, ValueError):
        return np.empty(0)
