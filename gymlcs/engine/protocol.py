"""What a built-in agent offers to the layers above it, beyond its public contract.

None of this is public. Everything else of an agent is private to it and to the engine.
"""

from collections.abc import Sequence
from typing import Any, Protocol

from gymlcs.encoding.scale import Scale
from gymlcs.engine.agent import Info
from gymlcs.engine.predictor import Predictor
from gymlcs.engine.trial_log import TrialLog
from gymlcs.model.language import Language
from gymlcs.model.policy import Policy


class Inspectable(Protocol):
    language: Language
    has_real_units: bool
    """Whether it is known to have learned from observations that no wrapper had scaled."""

    @property
    def predictor(self) -> Predictor:
        """Its episode shows the inputs, legal actions and values of the last `predict`."""

    @property
    def steps_observed(self) -> int: ...

    @property
    def scale(self) -> Scale:
        """What it has seen of each ordered value."""

    @property
    def trial_log(self) -> TrialLog: ...

    def greedy_policy(self) -> Policy:
        """What `predict` does, as data. It needs the trait `has_policy`."""

    def finalists(self) -> list[Policy]:
        """If it is `linear`: the lists that may be its best, the likeliest first."""

    def appraise(self, rows: Any, legal: Any, actions: Any) -> tuple[Any, Any]:
        """If it `has_critic`: its chances of the actions, and its value, along an episode."""

    def reschedule(self, steps: int) -> None:
        """If it `sifts_attributes`: cool over so many steps in all."""

    def rules(self) -> Sequence[Any]: ...

    def predict(self, observation: Any, state: Any, *, info: Info) -> tuple[Any, Any]: ...
