"""Callbacks for `gymlcs.train`, and what it and `gymlcs.evaluate` return."""

from gymlcs.training.callbacks import Checkpoint, PeriodicEvaluation, TensorBoard
from gymlcs.training.evaluation import Evaluation
from gymlcs.training.state import History, TrainingState

__all__ = [
    "Checkpoint",
    "Evaluation",
    "History",
    "PeriodicEvaluation",
    "TensorBoard",
    "TrainingState",
]
