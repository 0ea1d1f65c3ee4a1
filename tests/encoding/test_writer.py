"""The quick writer against `Observations.numbers`, which leaves all the work to NumPy."""

from collections import OrderedDict, namedtuple

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from gymlcs.encoding.observations import Observations

pytestmark = pytest.mark.xdist_group("q-learning")
NUMBER_TYPES = [np.dtype(code) for code in "dlfbB?ihHILqQe"]
SHAPES = arrays.array_shapes(min_dims=0, max_dims=3, max_side=3)
PAIR = spaces.Box(-1, 1, (2,), np.float64)
NESTED = spaces.Dict(a=spaces.Tuple([spaces.Discrete(3), PAIR]), b=spaces.MultiBinary((2, 2)))


def read(space, observation, batches=False):
    observations = Observations(space)
    row = np.zeros(len(observations.attributes))
    return row.tolist() if observations.writer(row, batches)(observation) else None


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def as_scalars(array):
    return [as_scalars(part) for part in array] if array.ndim else array[()]


FORMS = [
    lambda array: array,
    lambda array: array.T.copy().T,
    lambda array: np.asarray(np.flip(np.flip(array).copy())),
    lambda array: np.stack([array, array], axis=-1)[..., 1],
    lambda array: array[None, ..., None],
    lambda array: array.tolist(),
    lambda array: tuple(array[None]),
    lambda array: list(np.atleast_1d(array)),
    as_scalars,
    unaligned,
]


@settings(deadline=None, derandomize=True, database=None)
@given(st.data(), SHAPES, st.sampled_from(NUMBER_TYPES), st.sampled_from(["f4", "f8"]))
def test_any_numbers_in_any_layout_are_read_as_numpy_reads_them(data, shape, dtype, precision):
    space = spaces.Box(-np.inf, np.inf, shape, np.dtype(precision))
    whole = {"max_value": min(np.iinfo(dtype).max, 2**53)} if dtype.kind in "iu" else {}
    whole |= {"min_value": max(np.iinfo(dtype).min, -(2**53))} if whole else {}
    array = data.draw(arrays.arrays(dtype, shape, elements=whole))
    for form in FORMS:
        expected = Observations(space).numbers(form(array))
        assert np.array_equal(read(space, form(array)), expected, equal_nan=True)


@settings(deadline=None, derandomize=True, database=None)
@given(SHAPES, SHAPES, st.sampled_from(FORMS))
def test_only_axes_of_length_one_may_differ(declared, shape, form):
    fits = np.empty(declared).squeeze().shape == np.empty(shape).squeeze().shape
    assert (read(spaces.Box(0, 1, declared), form(np.ones(shape))) is not None) == fits


def test_the_extremes_of_each_integer_type_keep_their_sign():
    for dtype in (dtype for dtype in NUMBER_TYPES if dtype.kind in "iu"):
        ends = [np.iinfo(dtype).min, np.iinfo(dtype).max]
        assert read(PAIR, np.array(ends, dtype)) == [float(end) for end in ends]


def test_a_repeated_row_is_read_from_one_place():
    assert read(spaces.Box(0, 9, (2, 2)), np.broadcast_to([3, 4], (2, 2))) == [3, 4, 3, 4]


def test_parts_are_found_by_key_and_by_place():
    named = namedtuple("Named", "first second")(2, (0.5, -1))
    for kind in dict, OrderedDict:
        assert read(NESTED, kind(b=[[0, 1], [1, 0]], a=named)) == [2, 0.5, -1, 0, 1, 1, 0]


class Doubling(dict):
    def __getitem__(self, key):
        return 2 * super().__getitem__(key)


@pytest.mark.parametrize(
    ("space", "observation"),
    [
        (PAIR, np.ones(2, complex)),
        (PAIR, np.ones(2, "m8[s]")),
        (PAIR, np.ma.masked_array([1.0, 1.0], [True, False])),
        (PAIR, [0, 2**64]),
        (PAIR, [0, [0, 0]]),
        (PAIR, [[0], 0]),
        (PAIR, [[], []]),
        (PAIR, {0: 0, 1: 0}),
        (PAIR, None),
        (spaces.MultiBinary((2, 2)), [[0, 1], [0]]),
        (spaces.MultiBinary((2, 2)), [np.ones(2), np.ones(3)]),
        (spaces.Dict(a=spaces.Discrete(9)), Doubling(a=1)),
        (spaces.Dict(a=spaces.Discrete(9)), {"a": 1, "action_mask": [1]}),
        (spaces.Dict(a=spaces.Discrete(9)), [1]),
        (spaces.Tuple([PAIR, PAIR]), np.zeros((2, 2))),
    ],
    ids=lambda _: "",
)
def test_anything_else_is_left_to_numpy(space, observation):
    assert read(space, observation) is None


def test_an_extra_axis_is_left_alone_where_it_may_be_a_batch():
    for form in [[0, 1]], np.array([[0, 1]]), [np.array([0, 1])]:
        assert read(PAIR, form) == [0, 1]
        assert read(PAIR, form, batches=True) is None
