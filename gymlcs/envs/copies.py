"""Finds the rows of a table that are copies of one another, and so are one piece of evidence."""

import numpy as np

_EXPECTED_BY_CHANCE = 5


def originals(rows: np.ndarray) -> np.ndarray:
    """For each row of numbers, the index of the first row of which it is a copy, or its own.

    A table of a few categories repeats its rows by nature, and new rows will repeat them too. So a
    row is no copy if its cells are so common that chance alone would bring them together often.
    """
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in rows.T])
    expected = np.full(len(rows), float(len(rows)))
    for column in codes.T:
        expected *= np.bincount(column)[column] / len(rows)
    _, first, groups = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    return np.where(expected < _EXPECTED_BY_CHANCE, first[groups.ravel()], np.arange(len(rows)))
