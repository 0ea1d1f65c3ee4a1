"""What a kernel finds in Python's objects, by each route."""

import numpy as np
import pytest

from gymlcs.compiled import entry_point, kernel, objects


def contents(anything, key, overflow):
    pair = objects.dict_item(objects.address_of(anything), key)
    numbers, array = objects.tuple_item(pair, 0), objects.tuple_item(pair, 1)
    dtype, data = (
        objects.word_at(array + objects.ARRAY_DTYPE),
        objects.word_at(array + objects.ARRAY_DATA),
    )
    return (
        objects.dict_length(objects.address_of(anything)),
        objects.type_flags(objects.word_at(pair + objects.TYPE)) & objects.IS_TUPLE != 0,
        objects.word_at(numbers + objects.CONTENT),
        objects.integer_value(objects.list_item(numbers, 0), overflow),
        objects.number_at(objects.list_item(numbers, 1) + objects.CONTENT, 0),
        objects.integer_value(objects.list_item(numbers, 2), overflow),
        objects.int_at(array + objects.ARRAY_AXES),
        objects.word_at(objects.word_at(array + objects.ARRAY_SHAPE) + 8),
        objects.word_at(objects.word_at(array + objects.ARRAY_STRIDES)),
        objects.word_at(dtype + objects.DTYPE_TYPE),
        objects.byte_at(dtype + objects.DTYPE_BYTE_ORDER),
        objects.number_at(data + 4, 2),
    )


@pytest.mark.parametrize("route", ["build", "stock", "python"])
def test_a_kernel_finds_what_python_put_there(route, use_route):
    use_route(route)
    key, overflow = "key", np.zeros(1, np.int64)
    things = {key: ([-7, 0.25, 2**70], np.float32([[1, -2.5, 3]])), "other": None}
    read = entry_point(kernel(contents), objects.AnyObject(), 0, 0)
    found = read(things, id(key), overflow.ctypes.data)
    assert found == (2, True, 3, -7, 0.25, -1, 2, 3, 12, id(np.float32), ord("="), -2.5)
    assert overflow[0]
