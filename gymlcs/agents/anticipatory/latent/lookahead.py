"""Acting on a model: value iteration over the situations seen, with the rules as transitions."""

from typing import Annotated, Any

import numpy as np

from gymlcs.agents.anticipatory.acs2.settings import ACS2Settings
from gymlcs.agents.anticipatory.bins import Bins, as_conditions, per_word, unpack
from gymlcs.agents.anticipatory.learner import ENDS, GAIN, LOSS, AnticipatoryLearner, signals_of
from gymlcs.compiled import Bools, Floats, Floats2D, Ints, Struct, kernel, require
from gymlcs.compiled.bits import shift_right
from gymlcs.encoding.layout import MISSING, Layout, Percept
from gymlcs.engine import settings as shared
from gymlcs.engine.episode import Episode, RuleSet, Task
from gymlcs.engine.settings import count, setting
from gymlcs.population.conditions import Conditions
from gymlcs.population.equations import widrow_hoff
from gymlcs.population.key_table import ABSENT, KeyTable
from gymlcs.population.population import MAX_BYTES

# The situations in which an agent has acted, and what each is worth.


def check_memory(needed: int, cause: str) -> None:
    if needed > MAX_BYTES:
        raise ValueError(
            f"{cause} needs {needed / 2**30:.0f} GiB and the limit is {MAX_BYTES // 2**30}"
        )


class KnownPercepts(Struct):
    """A key is a percept's packed symbols, and then the fields of its missing ones.

    A full table takes no more situations.
    """

    layout: Layout
    actions: int
    table: KeyTable
    values: Floats
    masked: Bools
    """For each row in turn, the actions that were illegal at the latest visit."""
    rewards: Floats2D
    """For each row and action, its usual reward and then its usual penalty; 0 if it had none."""
    key: Ints

    saved = ["table", "values", "masked", "rewards"]

    def __init__(self, layout: Layout, actions: int, capacity: int) -> None:
        needed = capacity * (16 * layout.words + 17 * actions)
        check_memory(needed, f"table_size {capacity:,} with {actions:,} actions")
        self.layout, self.actions = layout, actions
        self.table, self.key = (
            KeyTable(capacity, 2 * layout.words),
            np.zeros(2 * layout.words, np.int64),
        )
        self.values, self.masked = np.zeros(capacity), np.zeros(capacity * actions, bool)
        self.rewards = np.zeros((capacity, 2 * actions))

    def restored(self) -> None:
        layout, size = self.layout, self.table.size
        bits, missing = np.hsplit(self.table.keys[:size], 2)
        as_conditions(layout, per_word(layout, layout.symbol_mask) ^ missing, bits).restored()
        masks = self.masked.reshape(-1, self.actions)[:size]
        require(~masks.all(axis=1), "a situation has no legal action")

    @kernel
    def make_key(self, situation: Percept) -> None:
        words = self.layout.words
        for word in range(words):
            self.key[word], self.key[words + word] = situation.bits[word], ~situation.known[word]

    @kernel
    def find(self, situation: Percept) -> int:
        """A situation's row, or `ABSENT`."""
        self.make_key(situation)
        return self.table.find(self.key)

    @kernel
    def visit(self, situation: Percept, legal: Bools) -> bool:
        """Returns whether there was room for it."""
        self.make_key(situation)
        row = self.table.enter(self.key)
        for action in range(self.actions if row != ABSENT else 0):
            self.masked[row * self.actions + action] = not legal[action]
        return row != ABSENT

    @kernel
    def is_full(self) -> bool:
        return self.table.size == len(self.values)

    @kernel
    def clear(self) -> None:
        for row in range(self.table.size):
            self.values[row] = 0.0
            for column in range(2 * self.actions):
                self.rewards[row, column] = 0.0
        self.table.size = 0
        self.table.rehash()

    @kernel
    def recall(self, row: int, situation: Percept) -> None:
        keys, words = self.table.keys, self.layout.words
        for word in range(words):
            situation.bits[word], situation.known[word] = keys[row, word], ~keys[row, words + word]
        unpack(situation)

    @kernel
    def highest(self, row: int, action_values: Floats) -> float:
        """The best value of a row's legal actions. One of which nothing is known is worth 0."""
        highest = -np.inf
        for action in range(self.actions):
            if not self.masked[row * self.actions + action]:
                value = action_values[action]
                highest = max(highest, value if value == value else 0.0)
        return highest

    @kernel
    def code(self, row: int, symbol: int) -> int:
        layout, keys = self.layout, self.table.keys
        word, mask = layout.symbol_word[symbol], layout.symbol_mask[symbol]
        if keys[row, layout.words + word] & mask:
            return MISSING
        return shift_right(keys[row, word] & mask, layout.symbol_shift[symbol])

    @kernel
    def matches(self, row: int, conditions: Conditions, slot: int) -> bool:
        keys, words = self.table.keys, self.layout.words
        for word in range(words):
            tested = conditions.care[slot, word] & ~keys[row, words + word]
            if tested & (conditions.bits[slot, word] ^ keys[row, word]):
                return False
        return True


SIGNALS = 0
"""The word of a rule's consequent that says whether the episode ends, and the reward's sign."""


PlanningSteps = Annotated[
    int, count("Remembered situations that are valued anew after each step.", most=10_000)
]


class LookaheadSettings(shared.borrowed(ACS2Settings, "observation_bins")):  # type: ignore[misc]
    population_size: shared.PopulationSize = 5000
    learning_rate: shared.LearningRate = 0.1
    discount: shared.Discount = 0.9
    exploration_rate: shared.ExplorationRate = 1.0
    exploit_every: shared.ExploitEvery = 0
    table_size: Annotated[
        int, count("The most situations that are remembered and valued.", "", 1, 10_000_000)
    ] = 10_000
    planning_steps: PlanningSteps = 0
    remember_rewards: Annotated[
        bool, setting("Take a reward's size from the situation where it was seen, not from a rule.")
    ] = False


class LookaheadLearner(AnticipatoryLearner):
    """A system defines `learn_model`, `look_ahead`, `anticipate` and `is_reliable`.

    Its rules have an `immediate_reward`, and no long-term payoff.
    """

    learning_rate: float
    discount: float
    planning_steps: int
    remember_rewards: bool

    situations: KnownPercepts
    next_row: int
    """Where value iteration has got to in its round of the table."""
    row: int
    """Of the situation from which it is looking ahead, or `ABSENT`."""
    recalled: Percept
    foreseen: Percept
    matches: RuleSet
    niche: RuleSet
    action_values: Floats

    saved = ["situations", "next_row"]

    def __init__(self, task: Task, config: Any, bins: Bins, consequent_words: int) -> None:
        super().__init__(task, config, bins, consequent_words)
        self.situations = KnownPercepts(bins.layout, task.actions, config.table_size)
        self.recalled, self.foreseen = Percept(bins.layout), Percept(bins.layout)
        self.matches, self.niche = self.population.new_set(), self.population.new_set()
        self.action_values = np.zeros(task.actions)

    def restored(self) -> None:
        super().restored()
        require(self.next_row >= 0, "value iteration is outside its table")

    @kernel
    def learn_model(self, action: int, reward: float, signals: int) -> None:
        """`action` led from `before` to `after`, and `niche` is its action set."""
        raise NotImplementedError

    @kernel
    def look_ahead(self, situation: Percept, matches: RuleSet, values: Floats) -> None:
        """Value each action by the `worth` of what the matching rules foresee; NaN if nothing."""
        raise NotImplementedError

    # Acting

    @kernel
    def form_prediction_array(self, episode: Episode) -> None:
        self.row = self.situations.find(self.after)
        self.look_ahead(self.after, episode.match_set, episode.predictions)

    @kernel
    def worth(self, slot: int) -> float:
        """r + γ V(s′), where s′ is `foreseen`. A situation never seen is worth 0."""
        reward, ahead = self.expected_reward(slot), self.foreseen_row(slot)
        return reward if ahead == ABSENT else reward + self.discount * self.situations.values[ahead]

    @kernel
    def expected_reward(self, slot: int) -> float:
        """The rule's own, unless one of the sign that it foresees is remembered from here."""
        rule, signals = self.population.rules[slot], self.population.consequent[slot, SIGNALS]
        if self.row == ABSENT or signals & (GAIN | LOSS) == 0:
            return rule.immediate_reward
        remembered = self.situations.rewards[self.row, 2 * rule.action + (signals & LOSS != 0)]
        return remembered if remembered else rule.immediate_reward

    @kernel
    def foreseen_row(self, slot: int) -> int:
        """`ABSENT` also if the rule expects the episode to end."""
        ends = self.population.consequent[slot, SIGNALS] & ENDS
        return ABSENT if ends else self.situations.find(self.foreseen)

    @kernel
    def commit(self, episode: Episode) -> None:
        self.bins.take(episode.inputs, episode.now, self.before)
        if not self.situations.visit(self.before, episode.legal):
            self.table_overflowed = True

    # Learning

    @kernel
    def learn(self, episode: Episode, reward: float, terminated: bool, truncated: bool) -> None:
        self.recall_step(episode)
        self.population.match(self.before, self.matches)
        self.population.select(self.matches, episode.action, self.niche)
        self.learn_model(episode.action, reward, signals_of(reward, terminated))
        row, rows = self.situations.find(self.before), self.situations.table.size
        if row != ABSENT:
            if self.remember_rewards and reward:
                self.remember_reward(row, episode.action, reward)
            self.back_up(row)
        for _ in range(min(self.planning_steps, rows)):
            self.next_row = (self.next_row + 1) % rows
            self.back_up(self.next_row)

    @kernel
    def back_up(self, row: int) -> None:
        self.back_up_payoff(row)

    @kernel
    def back_up_payoff(self, row: int) -> None:
        """V(s) ← the highest r + γ V(s′)."""
        self.row = row
        self.situations.recall(row, self.recalled)
        self.population.match(self.recalled, self.matches)
        self.look_ahead(self.recalled, self.matches, self.action_values)
        self.situations.values[row] = self.situations.highest(row, self.action_values)

    @kernel
    def remember_reward(self, row: int, action: int, reward: float) -> None:
        """Ours: a rule's own reward is a mean over its situations, which may pay differently."""
        rewards, column = self.situations.rewards, 2 * action + (reward < 0.0)
        usual = rewards[row, column]
        rewards[row, column] = widrow_hoff(usual, reward, self.learning_rate) if usual else reward

    @kernel
    def learn_reward(self, slot: int, reward: float) -> None:
        rule = self.population.rules[slot]
        rule.immediate_reward = widrow_hoff(rule.immediate_reward, reward, self.learning_rate)

    @kernel
    def forget(self) -> None:
        self.delete_all()
        self.situations.clear()

    # The population

    @kernel
    def initialise(self, draft: int) -> None:
        """A new rule knows nothing."""

    @kernel
    def add_child(self, symbol: int) -> None:
        """`DRAFT` has just been specialised in an attribute."""
        self.add_if_new()

    @kernel
    def remove(self, slot: int) -> None:
        self.change_copies(slot, -self.population.rules[slot].numerosity)
