"""The blocks world, where what an action does says little about what it is worth."""

from itertools import combinations_with_replacement

from gymnasium import spaces

from gymlcs.envs.base import named, numbered, whole_number
from gymlcs.envs.puzzle import Puzzle, State

MAX_BLOCKS = MAX_STACKS = 8


class BlocksWorld(Puzzle):
    """Move every block to stack 0, with a gripper that holds one. The blocks are all alike.

    A state is the height of each stack, and a block that is in none is in the gripper. The
    observation says which places hold a block: each stack's from the bottom up, then the gripper.
    """

    def __init__(self, blocks: int = 4, stacks: int = 4, render_mode: str | None = None) -> None:
        self._blocks = whole_number("blocks", blocks, 1, MAX_BLOCKS)
        self._stacks = whole_number("stacks", stacks, 2, MAX_STACKS)
        actions = numbered("grip from stack", stacks) + numbered("release on stack", stacks)
        super().__init__(actions, render_mode)
        places = [
            it for name in numbered("stack", stacks) for it in numbered(f"{name} level", blocks)
        ]
        self.observation_space = named(
            spaces.MultiBinary(len(places) + 1),
            feature_names=[*places, "gripper"],
            value_names=["empty", "full"],
        )
        goal, *starts = (
            tuple(map(stack_of_each.count, range(stacks)))
            for stacked in (self._blocks, self._blocks - 1)
            for stack_of_each in combinations_with_replacement(range(stacks), stacked)
        )
        self._tabulate(starts, [goal])

    def _holds_one(self, state: State) -> bool:
        return sum(state) < self._blocks

    def _view(self, state: State) -> list[int]:
        filled = (level < height for height in state for level in range(self._blocks))
        return [*filled, self._holds_one(state)]

    def _successor(self, state: State, action: int) -> State:
        releasing, stack = divmod(action, self._stacks)
        height = state[stack] + (1 if releasing else -1)
        if releasing != self._holds_one(state) or height < 0:
            return state
        return *state[:stack], height, *state[stack + 1 :]

    def _as_text(self, state: State) -> str:
        levels = reversed(range(self._blocks))
        rows = ("".join(".#"[level < height] for height in state) for level in levels)
        return "\n".join([f"[{' #'[self._holds_one(state)]}]", *rows, ""])
