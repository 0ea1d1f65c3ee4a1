import numpy as np
import pytest
from gymnasium import spaces

from gymlcs.agents import QLearning


def seen_after(first, then, space):
    """The first step settles which arrays take the tray."""
    agent = QLearning(space, spaces.Discrete(2), seed=0)
    agent.act(first)
    agent.observe(first, 0.0, True, False)
    agent.act(then)
    return agent._interface.episode.inputs.tolist()


@pytest.mark.parametrize("first", ["i1", "u1", "i4", "i8", "f4", "f8"])
@pytest.mark.parametrize("then", ["i1", "u1", "i4", "i8", "f4", "f8", ">i8", "O"])
def test_every_type_gives_the_same_numbers_whichever_came_first(first, then):
    strided = np.array([3, 9, 0, 9, 100, 9], then)[::2]
    assert seen_after(np.ones(3, first), strided, spaces.MultiDiscrete([101] * 3)) == [3, 0, 100]


def test_a_value_passes_through_its_spaces_precision():
    assert seen_after(np.zeros(1), np.array([0.1]), spaces.Box(0, 1, (1,))) == [0.10000000149011612]


@pytest.mark.parametrize("shape", [(2,), (4,), (3, 2), ()])
def test_another_shape_is_still_refused(shape):
    with pytest.raises(ValueError, match="expected an observation"):
        seen_after(np.ones(3, int), np.ones(shape, int), spaces.MultiDiscrete([2] * 3))
