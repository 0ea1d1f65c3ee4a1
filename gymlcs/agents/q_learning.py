"""Q-learning: the baseline, with a sparse table and tile coding."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from gymlcs.compiled import Bools, Floats2D, Ints, Ints2D, Struct, kernel, require
from gymlcs.encoding.attributes import Attribute
from gymlcs.encoding.layout import Layout, Percept
from gymlcs.encoding.scale import SETTLED_AFTER, Scale
from gymlcs.engine import settings as shared
from gymlcs.engine.carried import taking_rules
from gymlcs.engine.compiled_agent import CompiledAgent
from gymlcs.engine.episode import Task
from gymlcs.engine.exploration import PersistentEpisode, annealed, choose_persistently
from gymlcs.engine.given_rules import Record, read_rules
from gymlcs.engine.learner import Learner, best
from gymlcs.engine.rule import Rule, Rules, RuleSource
from gymlcs.engine.settings import count, probability, setting
from gymlcs.model.actions import Scores
from gymlcs.model.condition import ANYTHING, Condition, Range, parse
from gymlcs.model.formulas import Formula
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.tests import Missing
from gymlcs.population.agent import checked_estimate
from gymlcs.population.key_table import ABSENT, KeyTable

# The settings of Q-learning. The defaults here are the textbook's one-step algorithm.


class QLearningSettings(shared.SpaceSettings):
    learning_rate: shared.LearningRate = 0.1
    learning_rate_decay: Annotated[
        float, setting("How fast an entry's step shrinks with its updates; 0 for not.", ge=0, le=1)
    ] = 0.0
    discount: shared.Discount = 0.95
    trace_decay: Annotated[float, probability("How far credit reaches back.", "λ")] = 0.0
    exploration_rate: shared.ExplorationRate | None = 0.1
    exploit_every: shared.ExploitEvery = 0
    schedule_steps: shared.ScheduleSteps = 200_000
    history: shared.History = 0
    history_repeats: shared.HistoryRepeats = False

    tilings: Annotated[int, count("Overlapping grids over real values.", least=1, most=64)] = 8
    tiles: Annotated[int, count("Tiles across a real value's range.", least=2, most=4096)] = 8
    table_size: Annotated[
        int, count("The most observations or tiles that are stored.", least=64, most=10**8)
    ] = 500_000


# Turns an input into keys of a table: one if it is discrete, else one for each tiling.


_MOST_EXACT_VALUES = 1024
_GAP = -(2**62)  # the coordinate of a missing value
_SHIFT = (3 - math.sqrt(5)) / 2  # keeps round numbers, such as 0, off the edges of tiles


def is_tiled(attribute: Attribute) -> bool:
    """Symbols and short ranges of integers are stored exactly."""
    short = attribute.integer and attribute.high - attribute.low < _MOST_EXACT_VALUES
    return attribute.ordered and not short


class Tiling(Struct):
    """Tile coding, with the uneven offsets (1, 3, 5, ...) that Sutton and Barto recommend.

    A key holds the packed symbols, then a coordinate for each ordered value, then the tiling.
    """

    layout: Layout
    tilings: int
    tiles: int
    tiled: Bools
    offsets: Floats2D
    key: Ints

    def __init__(self, layout: Layout, tilings: int, tiles: int) -> None:
        self.layout, self.tiles = layout, tiles
        self.tiled = np.array([is_tiled(a) for a in layout.attributes if a.ordered], bool)
        self.tilings = tilings if self.tiled.any() else 1
        strides = np.outer(range(self.tilings), 2 * np.arange(layout.dimensions) + 1)
        self.offsets = (strides + _SHIFT) / self.tilings % 1.0
        symbol_words = layout.words * (1 + layout.allows_missing)
        self.key = np.zeros(layout.dimensions + symbol_words + 1, np.int64)

    def possible_keys(self) -> int:
        """With room for integers that pass the bounds of their Box."""
        gap = self.layout.allows_missing
        return self.tilings * math.prod(
            (self.tiles + 1 if is_tiled(a) else _MOST_EXACT_VALUES if a.ordered else a.count) + gap
            for a in self.layout.attributes
        )

    def _names(self) -> list[str]:
        return [attribute.name for attribute in self.layout.attributes if attribute.ordered]

    def learned_scale(self) -> dict[str, list[float]]:
        """The centre and radius of each value whose tiles are not laid out by its bounds."""
        scale = self.layout.scale
        pairs = np.c_[scale.centre, scale.radius].tolist()
        return {name: pairs[d] for d, name in enumerate(self._names()) if scale.squashed[d]}

    def fix_scale(self, learned: Mapping[str, Sequence[float]]) -> None:
        """The inverse of `learned_scale`. It then changes only if it proves a misfit."""
        names, scale = self._names(), Scale([a for a in self.layout.attributes if a.ordered])
        for name, (centre, radius) in dict(learned).items():
            if name not in names or not (math.isfinite(centre) and 0 < radius < math.inf):
                raise ValueError(f"scale needs a centre and a radius of a real value: {name!r}")
            d = names.index(name)
            scale.centre[d], scale.radius[d], scale.squashed[d] = centre, radius, True
        scale.seen = SETTLED_AFTER
        self.layout.scale = scale

    @kernel
    def fill_key(self, percept: Percept, tiling: int) -> None:
        layout, key = self.layout, self.key
        for word in range(layout.words):
            key[word] = percept.bits[word]
        for dimension in range(layout.dimensions):
            value = percept.values[dimension]
            if value == value and self.tiled[dimension]:
                unit = layout.scale.unit(dimension, value)
                value = unit * self.tiles + self.offsets[tiling, dimension]
            key[layout.words + dimension] = int(value) if value == value else _GAP
        for word in range(layout.words if layout.allows_missing else 0):
            key[layout.words + layout.dimensions + word] = percept.known[word]
        key[len(key) - 1] = tiling

    def ranges(self, key: Ints) -> dict[int, Range]:
        """For Python: the inputs that have this key, by position."""
        layout = self.layout
        masks = layout.symbol_mask.view(np.uint64)
        fields = key[layout.symbol_word].view(np.uint64) & masks
        values = layout.low[layout.symbol_position] + (
            fields >> layout.symbol_shift.view(np.uint64)
        )
        known = np.ones(layout.symbols, bool)
        if layout.allows_missing:
            words = key[layout.words + layout.dimensions + layout.symbol_word]
            known = words & layout.symbol_mask != 0
        symbols = zip(layout.symbol_position[known].tolist(), values[known].tolist(), strict=True)
        ranges = {position: (value, value) for position, value in symbols}
        for dimension, position in enumerate(layout.dimension_position.tolist()):
            coordinate = int(key[layout.words + dimension])
            if coordinate != _GAP:
                ranges[position] = self._interval(dimension, coordinate, int(key[-1]))
        return ranges

    def _interval(self, dimension: int, coordinate: int, tiling: int) -> Range:
        if not self.tiled[dimension]:
            return coordinate, coordinate
        start, real = coordinate - float(self.offsets[tiling, dimension]), self.layout.scale.real
        return real(dimension, start / self.tiles), real(dimension, (start + 1) / self.tiles)

    def key_for(self, ranges: Mapping[int, Range], tiling: int) -> Ints:
        """For Python: the inverse of `ranges`."""
        layout, percept = self.layout, Percept(self.layout)
        ranges = {position: span for position, span in ranges.items() if span != ANYTHING}
        inside = np.full(layout.width, np.nan)
        for position, (low, high) in ranges.items():
            open_below, open_above = math.isinf(low), math.isinf(high)
            inside[position] = -1e300 if open_below else 1e300 if open_above else (low + high) / 2
        exact = [not is_tiled(attribute) for attribute in layout.attributes]
        if layout.first_fault(np.where(exact | np.isnan(inside), inside, layout.low)) < 0:
            percept.load(inside)
            self.fill_key(percept, tiling)
            found = self.ranges(self.key)
            if all(np.allclose(found[at], span, 1e-9, 0) for at, span in ranges.items()):
                return self.key.copy()
        raise ValueError("a table holds no general rules: give one observation, or one tile")


# Watkins's Q(λ) (1989) over a sparse table. With λ = 0 it is one-step Q-learning.


MAX_TABLE_BYTES = 2**30
TRACE_STEPS = 32
FIRST_EPSILON, LAST_EPSILON = 0.6, 0.1
TILED_FIRST_EPSILON, TILED_LAST_EPSILON, LONGEST_HOLD = 0.2, 0.02, 30.0


class QEpisode(PersistentEpisode):
    rows: Ints
    """The table's row for each tiling of the present input, or `ABSENT`."""
    trace: Ints2D
    """A ring of the latest steps: their rows, and then their action."""
    traced: int
    """How many of the latest steps still share in an update."""
    traced_since: int

    saved = ["rows", "trace", "traced", "traced_since"]

    def __init__(self, task: Task, tilings: int, capacity: int) -> None:
        super().__init__(task)
        self.capacity = capacity
        self.rows = np.zeros(tilings, np.int64)
        self.trace = np.zeros((TRACE_STEPS, tilings + 1), np.int64)

    def restored(self) -> None:
        super().restored()
        rows, actions = np.append(self.rows, self.trace[:, :-1]), self.trace[:, -1]
        require((rows >= ABSENT) & (rows < self.capacity), "a row is outside the table")
        require((actions >= 0) & (actions < len(self.legal)), "a bad action")
        require(0 <= self.traced <= TRACE_STEPS, "the trace is too long")


class QLearner(Learner):
    """An action's value is the mean of its entries, over the tilings that have one."""

    learning_rate: float
    learning_rate_decay: float
    discount: float
    trace_decay: float
    schedule_steps: int
    annealing: bool

    tiling: Tiling
    table: KeyTable
    predictions: Floats2D
    experience: Ints2D
    """By row and action. An entry with no experience does not exist."""
    replaced_at: int
    """The `version` at which the table was last replaced, which voids the traces of that time."""

    saved = ["table", "predictions", "experience", "replaced_at"]

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        self.annealing = config.exploration_rate is None
        self.tiling = Tiling(task.layout, config.tilings, config.tiles)
        words = len(self.tiling.key)
        affordable = MAX_TABLE_BYTES // (8 * (words + 2 * task.actions))
        capacity = min(config.table_size, self.tiling.possible_keys(), affordable)
        self.table = KeyTable(capacity, words)
        self.predictions = np.zeros((capacity, task.actions))
        self.experience = np.zeros((capacity, task.actions), np.int64)

    def new_episode(self) -> QEpisode:
        return QEpisode(self.task, self.tiling.tilings, len(self.predictions))

    def restored(self) -> None:
        tilings = self.table.keys[: self.table.size, -1]
        require((tilings >= 0) & (tilings < self.tiling.tilings), "a tiling does not exist")
        require(self.experience[: self.table.size] >= 0, "an entry's experience is negative")

    @kernel
    def match_and_predict(self, episode: QEpisode) -> None:
        for tiling in range(self.tiling.tilings):
            self.tiling.fill_key(episode.now, tiling)
            episode.rows[tiling] = self.table.find(self.tiling.key)
        self.form_prediction_array(episode)

    @kernel
    def form_prediction_array(self, episode: QEpisode) -> None:
        for action in range(self.actions):
            episode.predictions[action] = self.value(episode.rows, action)

    @kernel
    def value(self, rows: Ints, action: int) -> float:
        total, entries = 0.0, 0
        for tiling in range(self.tiling.tilings):
            if rows[tiling] != ABSENT and self.experience[rows[tiling], action]:
                total += self.predictions[rows[tiling], action]
                entries += 1
        return total / entries if entries else math.nan

    @kernel
    def epsilon(self) -> float:
        if not self.annealing:
            return self.exploration_rate
        if self.tiling.tilings > 1:
            first, last = TILED_FIRST_EPSILON, TILED_LAST_EPSILON
        else:
            first, last = FIRST_EPSILON, LAST_EPSILON
        return annealed(first, last, self.steps, self.schedule_steps)

    @kernel
    def choose(self, episode: QEpisode) -> int:
        if not episode.exploring:
            return best(episode.predictions, episode.legal)
        untried, choice = 0, 0
        for action in range(self.actions):
            if episode.legal[action] and math.isnan(episode.predictions[action]):
                untried += 1
                choice = action if self.random.below(untried) == 0 else choice
        if untried:
            return choice
        persistent = self.annealing and self.tiling.tilings > 1
        longest = (
            annealed(LONGEST_HOLD, 1.0, self.steps, self.schedule_steps) if persistent else 1.0
        )
        return choose_persistently(episode, self.epsilon(), longest, self.random)

    @kernel
    def commit(self, episode: QEpisode) -> None:
        """Add the step to the trace. A move that is not greedy cuts off the earlier ones."""
        step, action = episode.trace[episode.steps % TRACE_STEPS], episode.action
        for tiling in range(self.tiling.tilings):
            step[tiling] = episode.rows[tiling]
            if step[tiling] == ABSENT:
                self.tiling.fill_key(episode.now, tiling)
                step[tiling] = self.table.enter(self.tiling.key)
                self.table_overflowed |= step[tiling] == ABSENT
        step[self.tiling.tilings] = action
        greedy = (
            episode.predictions[action]
            == episode.predictions[best(episode.predictions, episode.legal)]
        )
        continues = greedy and episode.steps > 0 and self.trace_decay > 0.0
        if not continues or episode.traced_since < self.replaced_at:
            episode.traced, episode.traced_since = 0, self.version
        episode.traced = min(episode.traced + 1, TRACE_STEPS)

    @kernel
    def learn(self, episode: QEpisode, reward: float, terminated: bool, truncated: bool) -> None:
        if episode.traced_since < self.replaced_at:
            return
        payoff = reward if terminated else reward + self.discount * self.next_value(episode)
        step = episode.trace[(episode.steps - 1) % TRACE_STEPS]
        surprise = payoff - self.visit(step, episode.action)
        for age in range(episode.traced):
            self.adjust(episode.trace[(episode.steps - 1 - age) % TRACE_STEPS], surprise)
            surprise *= self.discount * self.trace_decay
        self.form_prediction_array(episode)

    @kernel
    def visit(self, rows: Ints, action: int) -> float:
        """Count an update. A new entry starts at the action's value, which is returned."""
        value = self.value(rows, action)
        value = value if value == value else 0.0
        for tiling in range(self.tiling.tilings):
            if rows[tiling] != ABSENT:
                if self.experience[rows[tiling], action] == 0:
                    self.predictions[rows[tiling], action] = value
                self.experience[rows[tiling], action] += 1
        return value

    @kernel
    def adjust(self, step: Ints, surprise: float) -> None:
        action = step[self.tiling.tilings]
        for tiling in range(self.tiling.tilings):
            if step[tiling] != ABSENT:
                rate = self.rate(self.experience[step[tiling], action])
                self.predictions[step[tiling], action] += rate * surprise

    @kernel
    def rate(self, experience: int) -> float:
        """β / (1 + d √(n - 1))."""
        return self.learning_rate / (
            1.0 + self.learning_rate_decay * math.sqrt(max(experience - 1, 0))
        )


# The Q-learning agent, and its table as rules.


class _Entry(Condition):
    """A table holds no general rules: a value that an entry does not name is missing."""

    def gaps(self) -> list[Missing]:
        return [Missing(it.name) for it in self.attributes if it.name not in self]

    def in_words(self) -> str:
        known = [super().in_words()] if self else []
        return " AND ".join([*known, *(gap.in_words() for gap in self.gaps())])


class QLearning(CompiledAgent):
    """Watkins's Q-learning: a sparse table on discrete observations, tile coding on real ones.

    It is the baseline: hard to beat where observations repeat, and unable to ignore an irrelevant
    attribute. `history=k` gives it a memory, and `preset="classic"` the textbook's constant rates.
    """

    default_adds = "falling rates of learning and exploration, and traces on real values"
    Settings = QLearningSettings

    def _auto_settings(self) -> dict[str, Any]:
        tiled = sum(map(is_tiled, self.language.perceived))
        if not tiled:
            return {
                "learning_rate": 1.0,
                "learning_rate_decay": 0.5,
                "discount": 0.97,
                "exploration_rate": None,
            }
        return {
            "learning_rate": 1.0,
            "learning_rate_decay": 0.3,
            "discount": 0.99,
            "trace_decay": 0.9,
            "exploration_rate": None,
            "tilings": 32,
            "tiles": 6,
        }

    def _learner_class(self) -> type[Learner]:
        return QLearner

    def rules(self) -> Rules:
        return self._rules_in(np.arange(self._learner.table.size))

    def _matching_rules(self, episode: Any) -> Rules:
        return self._rules_in(episode.rows[episode.rows != ABSENT])

    def _rules_in(self, rows: Any) -> Rules:
        learner, rules = self._learner, Rules()
        scale = learner.tiling.learned_scale()
        for row in rows.tolist():
            key = learner.table.keys[row]
            condition = self._condition(row)
            for action in np.flatnonzero(learner.experience[row]).tolist():
                record = {
                    "condition": condition,
                    "action": copy.deepcopy(self._actions.plain[action]),
                    "numerosity": 1,
                    "prediction": float(learner.predictions[row, action]),
                    "experience": int(learner.experience[row, action]),
                }
                if learner.tiling.tiled.any():
                    record["tiling"] = int(key[-1])
                if scale:
                    record["scale"] = scale
                remarks = {"payoff": record["prediction"]}
                rules.append(Rule(record, self._actions.names[action], remarks))
        return Rules._under(self.language, rules)

    def _condition(self, row: int) -> Condition:
        kind, learner = _Entry if self.language.has_gaps else Condition, self._learner
        return kind(learner.layout.attributes, learner.tiling.ranges(learner.table.keys[row]))

    def _policy(self) -> Policy:
        table = self._learner.table
        rows = np.flatnonzero(self._learner.experience[: table.size].any(axis=1))
        if self._learner.tiling.tiled.any():
            rows = rows[np.argsort(table.keys[rows, -1], kind="stable")]
        return Policy(self.language, [self._clause(row) for row in rows.tolist()], "weighted mean")

    def _clause(self, row: int) -> Clause:
        learner, names, condition = self._learner, self._actions.names, self._condition(row)
        gaps = condition.gaps() if isinstance(condition, _Entry) else []
        tried, values = np.flatnonzero(learner.experience[row]), learner.predictions[row].tolist()
        votes = tuple((names[action], Formula(values[action])) for action in tried.tolist())
        return Clause((*condition.tests(), *gaps), Scores(votes))

    def set_rules(self, rules: RuleSource) -> None:
        with taking_rules(self, rules) as records:
            self._set_records(records)

    def _set_records(self, records: list[Mapping[str, Any]]) -> None:
        learner, table = self._learner, self._learner.table
        layout = Layout(learner.layout.attributes, learner.layout.allows_missing)
        tiling = Tiling(layout, learner.tiling.tilings, learner.tiling.tiles)
        scales: list[Any] = []
        entries = read_rules(records, lambda unread: self._entry(unread, tiling, scales))
        rows = len({key.tobytes() for key, *_ in entries})
        if rows > len(table.keys):
            raise ValueError(f"{rows} conditions exceed the table_size of {len(table.keys)}")
        if entries and learner.tiling.tiled.any():
            learner.tiling.fix_scale(scales[0])
        for array in table.keys, learner.predictions, learner.experience:
            array[: table.size] = 0
        table.size = 0
        table.rehash()
        for key, action, prediction, experience in entries:
            entry = table.enter(key), action
            learner.predictions[entry], learner.experience[entry] = prediction, experience
        learner.version += 1
        learner.replaced_at = learner.version

    def _entry(
        self, unread: Record, tiling: Tiling, scales: list[Any]
    ) -> tuple[Any, int, float, float]:
        """A rule's key, action, prediction and experience. The first rule fixes the scale."""
        scales.append(unread.pop("scale", {}))
        if len(scales) == 1:
            tiling.fix_scale(scales[0])
        elif scales[-1] != scales[0]:
            raise ValueError("its scale is not that of the first rule")
        number = unread.pop("tiling", 0)
        if number not in range(tiling.tilings):
            raise ValueError(f"tiling must be from 0 to {tiling.tilings - 1}, not {number!r}")
        ranges = parse(tiling.layout.attributes, unread.pop("condition"))
        checked_estimate("numerosity", "numerosity", unread.pop("numerosity", 1))
        return (
            tiling.key_for(ranges, int(number)),
            self._actions.index_or_name(unread.pop("action")),
            checked_estimate("prediction", "prediction", unread.pop("prediction", 0.0)),
            max(checked_estimate("experience", "experience", unread.pop("experience", 1)), 1),
        )

    def population_figures(self) -> dict[str, float]:
        entries = int(np.count_nonzero(self._learner.experience[: self._learner.table.size]))
        return {"rules": entries, "numerosity": entries}
