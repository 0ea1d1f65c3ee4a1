"""The Python half of an agent that gathers examples, and learns from them as a table."""

import warnings
from abc import abstractmethod
from os import PathLike
from typing import Annotated, Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gymlcs.compiled.snapshot import snapshot
from gymlcs.encoding.layout import Layout
from gymlcs.engine import archive
from gymlcs.engine.compiled_agent import CompiledAgent
from gymlcs.engine.constraints import GuardedInterface
from gymlcs.engine.examples import Examples
from gymlcs.engine.interface import Interface
from gymlcs.engine.settings import count

MaxExamples = Annotated[
    int | None,
    count(
        "The most different examples held; by default 100,000, or fewer if they are very wide.",
        least=1,
        most=2**26,
    ),
]


class BatchAgent(CompiledAgent):
    """Its learner is `supervised`, and has a saved field `examples`, to which `learn` adds.

    A learner may also have a flag `due` and a Python method `catch_up`, for work that a kernel
    cannot do. That is called after any step that leaves the flag set.
    """

    scales_by_bounds = False

    def save(self, path: str | PathLike[str], *, examples: bool | None = None) -> None:
        """The examples let training go on exactly. Without them the file is fit to hand on: it has
        the same rules and answers, and its next fit rests only on what it observes from then on.

        By default they are kept, unless the agent has the observation space of a table.
        """
        if examples is None:
            examples = not is_of_a_table(self.observation_space)
        archive.save(self if examples else self.without_examples(), path)

    @property
    def example_count(self) -> int:
        return self._learner.examples.size

    def without_examples(self) -> Self:
        """A copy. Its last episode and the ranges of its values would show rows too."""
        learner, state = self._learner, self.__getstate__()
        layout = Layout(learner.layout.attributes, allows_missing=self.language.has_gaps)
        examples = Examples(layout, learner.actions, 1)
        examples.seen = learner.examples.seen  # so it knows how many the rules rest on
        blank = {
            "episode": learner.new_episode(),
            "learner.layout": layout,
            "learner.examples": examples,
        }
        for name, struct in blank.items():
            state["arrays"].update(snapshot(struct, name))
        copy = type(self).__new__(type(self))
        copy.__setstate__(state)
        return copy

    def fit_table(self, inputs: NDArray[np.float64], labels: NDArray[np.int64]) -> None:
        """Add these rows to the examples, and do the whole fit, without `act` and `observe`.

        The rows are as `Observations.numbers` gives them, and the labels are indices of actions.
        """
        learner, examples = self._learner, self._learner.examples
        inputs = np.require(inputs, np.float64, ["C", "W"])
        labels = np.require(labels, np.int64, ["C", "W"])
        examples.check(inputs, labels)
        if not len(inputs):
            raise ValueError("there are no rows to learn from")
        self._unsettled, overflowed = None, examples.overflowed
        examples.add_table(inputs, labels)
        learner.steps += len(inputs)
        learner.version += 1
        if examples.overflowed and not overflowed:
            _warn_of_overflow(examples.size)
        self._fit_examples()

    @abstractmethod
    def _fit_examples(self) -> None:
        """Learn all that can be learned from the examples held, of which there are some."""

    def _new_interface(self, *, batches: bool = False) -> Interface:
        if self._guard:
            return _GuardedBatchInterface(self._learner, self._guard, batches)
        return _BatchInterface(self._learner, batches=batches)


class _BatchInterface(Interface):
    learner: Any
    adds_work = True

    def observe_offer(self, masked: bool, reward: Any, terminated: bool, truncated: bool) -> None:
        learner, examples = self.learner, self.learner.examples
        overflowed, lost = examples.overflowed, 0 if examples.size else examples.seen
        super().observe_offer(masked, reward, terminated, truncated)
        if lost and examples.size:
            _warn_of_lost(lost)
        if getattr(learner, "due", False) and _are_enough(examples):
            learner.catch_up()
        if not overflowed and examples.overflowed:
            _warn_of_overflow(examples.size)


class _GuardedBatchInterface(_BatchInterface, GuardedInterface):
    pass


def is_of_a_table(space: Any) -> bool:
    """By its parts, since the first release's had no `feature_kinds`."""
    parts = set(space.spaces) if isinstance(space, spaces.Dict) else set()
    return "missing" in parts and bool(parts & {"categorical", "numeric"})


def _are_enough(examples: Examples) -> bool:
    """A fit replaces the rules, so it waits for as many sightings as a file has left out."""
    return examples.overflowed or 2 * examples.held()[2].sum() >= examples.seen


def _warn_of_lost(sightings: int) -> None:
    warnings.warn(
        "the agent was saved without its examples: it keeps its rules until it has observed "
        f"{sightings:,} again, and then learns anew from those alone. To train on exactly, save "
        "with examples=True",
        stacklevel=1,
    )


def _warn_of_overflow(capacity: int) -> None:
    warnings.warn(
        f"there are more than {capacity:,} different examples, so the agent learns from a random "
        "sample of that many: raise max_examples to use them all",
        stacklevel=1,
    )
