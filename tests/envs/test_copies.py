import numpy as np

from gymlcs.tables.copies import originals

RANDOM = np.random.default_rng(0)


def test_equal_measurements_are_copies_even_with_gaps_or_a_running_number():
    once = np.where(RANDOM.random((40, 4)) < 0.1, np.nan, RANDOM.random((40, 4)))
    order = [*range(40), 3, 3, 7]
    assert originals(once[order]).tolist() == order
    assert originals(np.column_stack([np.arange(43), once[order]])).tolist() == order


def test_a_few_categories_repeat_by_nature_unless_the_whole_table_does():
    once = np.column_stack(np.divmod(np.arange(300) % 36, 6))
    assert len(set(originals(once))) == 300
    assert len(set(originals(np.tile(once, (4, 1))))) == 36
