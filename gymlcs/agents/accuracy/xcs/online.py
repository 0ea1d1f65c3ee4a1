"""What `auto` does where nothing is replayed."""

from typing import Any

from gymlcs.agents.accuracy.xcs.adaptation import MOST_COVERED_ACTIONS, Adaptation
from gymlcs.agents.accuracy.xcs.learner import XCSLearner
from gymlcs.agents.accuracy.xcs.migrations import ADAPTIVE_MIGRATIONS
from gymlcs.engine.episode import Task


class AdaptiveLearner(XCSLearner):
    """Textbook XCS, with the settings that are left open taken from experience."""

    adaptation: Adaptation

    migrations = ADAPTIVE_MIGRATIONS

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        self.covers_late = task.actions > MOST_COVERED_ACTIONS
