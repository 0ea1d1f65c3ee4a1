"""What every learner of a model shares: a binned input, and the step that is being learned."""

import math
from dataclasses import replace
from typing import Any

from gymlcs.agents.anticipatory.bins import Bins
from gymlcs.compiled import Ints, Ints2D, kernel
from gymlcs.encoding.layout import Percept
from gymlcs.engine.episode import Episode, RuleSet, Task
from gymlcs.population.learner import RuleLearner
from gymlcs.population.population import DRAFT, NOWHERE

ENDS, GAIN, LOSS = 1, 2, 4
"""An outcome's signals: the episode ends, and the reward is above or below zero."""
UNKNOWN = -1
_UNRELIABLE_TICKETS = 8.0


@kernel
def signals_of(reward: float, terminated: bool) -> int:
    return ENDS * terminated + GAIN * (reward > 0.0) + LOSS * (reward < 0.0)


class AnticipatoryLearner(RuleLearner):
    """The rules live on the binned input. `before` and `after` hold the step being learned."""

    bins: Bins
    before: Percept
    after: Percept

    saved = ["bins"]

    def __init__(self, task: Task, config: Any, bins: Bins, *sizes: int) -> None:
        """`sizes` are those of a rule's consequent and extras, as for any `RuleLearner`."""
        self.bins = bins
        super().__init__(replace(task, layout=bins.layout), config, *sizes)
        self.task, self.layout = task, task.layout  # episodes still take the real input
        self.before, self.after = Percept(bins.layout), Percept(bins.layout)

    @kernel
    def anticipate(self, codes: Ints, outcomes: Ints2D, signals: Ints) -> None:
        """For each action in a binned situation, its likeliest outcome's codes and signals; the
        signals are `UNKNOWN` where no reliable rule speaks.
        """
        raise NotImplementedError

    @kernel
    def imagine(self, codes: Ints) -> None:
        """Make `before` the situation with these codes."""
        layout = self.bins.layout
        for symbol in range(len(codes)):
            code = codes[symbol]
            self.bins.row[symbol] = layout.low[symbol] + code if code >= 0 else math.nan
        self.before.load(self.bins.row)

    @kernel
    def rescaled(self) -> None:
        """If the bins must move, the rules lose their meaning."""
        if self.layout.scale.is_new() and self.bins.replace_misfits():
            self.forget()

    @kernel
    def forget(self) -> None:
        self.delete_all()

    @kernel
    def match_and_predict(self, episode: Episode) -> None:
        self.bins.take(episode.inputs, episode.now, self.after)
        self.population.match(self.after, episode.match_set)
        self.form_prediction_array(episode)

    @kernel
    def prepare(self, episode: Episode) -> None:
        """Covering waits for the outcome."""
        self.match_and_predict(episode)

    @kernel
    def commit(self, episode: Episode) -> None:
        self.population.select(episode.match_set, episode.action, episode.action_set)

    @kernel
    def recall_step(self, episode: Episode) -> None:
        """Put the step that an episode has just taken into `before` and `after`."""
        self.bins.take(episode.previous_inputs, episode.before, self.before)
        self.bins.take(episode.inputs, episode.now, self.after)
        self.population.prune(episode.action_set)

    # The population

    @kernel
    def is_reliable(self, slot: int) -> bool:
        raise NotImplementedError

    @kernel
    def add_if_new(self) -> int:
        """Returns the slot of `DRAFT`, or of the rule that equals it."""
        slot = self.population.find(DRAFT)
        return self.insert(DRAFT) if slot == NOWHERE else slot

    @kernel
    def is_gone(self, slot: int, members: RuleSet) -> bool:
        """Whether a member of a set has since been deleted."""
        rule = self.population.rules[slot]
        return rule.numerosity == 0 or rule.birth > members.births

    @kernel
    def deletion_vote(self, slot: int) -> float:
        """It counts only in a full population."""
        tickets = 1.0 if self.is_reliable(slot) else _UNRELIABLE_TICKETS
        return tickets * self.population.rules[slot].numerosity
