"""A bounded model of what followed each action in each situation."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.accuracy.xcs.equations import averaging_rate
from gymlcs.agents.accuracy.xcs.model_replay.equations import cautious, novelty, persistent_payoff
from gymlcs.agents.accuracy.xcs.model_replay.situations import Situations
from gymlcs.agents.accuracy.xcs.model_replay.tuning import BENEFIT_OF_THE_DOUBT
from gymlcs.compiled import Bools, Floats, Ints, Struct, array_field, kernel, require
from gymlcs.compiled.migration import Migrations, Step, convert
from gymlcs.encoding.layout import Layout, Percept
from gymlcs.engine.learner import best
from gymlcs.population.equations import widrow_hoff

END = -1
"""The successor of a step that terminated."""
MOST_SITUATIONS, MOST_PAIRS, MOST_KEY_WORDS, MOST_OUTCOMES = 2**14, 2**17, 2**21, 2**18
_FORGOTTEN = -2

SUMMARY = np.dtype(
    [
        ("value", np.float64),  # the rules' best legal prediction when they were last asked
        ("spread", np.float64),  # between the best and the worst action's payoff
        ("novelty", np.float64),
        ("seen", np.int64),
        ("masks", np.int64),  # how many were noted
        ("redrawn", np.int64),  # whether the mask has changed in a step that led back here
    ]
)
PAIR = np.dtype(
    [
        ("tries", np.int64),
        ("reward", np.float64),
        ("episode", np.int64),  # of the latest try
        ("latest", np.int32),  # the successor of that try
        ("first", np.int32),  # outcome, of a chain that ends at 0
        ("masked", np.int64),  # in the latest mask
        ("masked_share", np.float64),
    ]
)
OUTCOME = np.dtype(
    [
        ("share", np.float64),
        ("situation", np.int32),
        ("action", np.int32),
        ("successor", np.int32),
        ("next", np.int32),
    ]
)
Summaries = Annotated[NDArray[Any], array_field(SUMMARY)]
Pairs = Annotated[NDArray[Any], array_field(PAIR, 2)]
Outcomes = Annotated[NDArray[Any], array_field(OUTCOME)]


def _with_columns(name: str, record: np.dtype[Any], **sources: str | int) -> Step:
    """A migration for new last columns. Each starts as a number, or as an older column."""
    names = record.names or ()
    kept = names[: names.index(next(iter(sources)))]

    def columns(old: NDArray[Any]) -> dict[str, Any]:
        added = {new: old[it] if isinstance(it, str) else it for new, it in sources.items()}
        return {column: old[column] for column in kept} | added

    return convert(name, columns, was=[(column, record[column]) for column in kept])


class TransitionModel(Struct):
    """Each pair of situation and action keeps its mean reward and the shares of its successors.

    Payoffs that are averaged over these carry none of the environment's noise.
    """

    detects_aliasing: bool
    situations: Situations
    summaries: Summaries
    pairs: Pairs
    outcomes: Outcomes
    last_outcome: int
    discoveries: int
    """How many situations were ever entered."""
    clock: int
    surprises: float
    chance_surprises: float
    """How often a pair tried twice in one episode led elsewhere, and how often chance would."""
    new_numbers: Ints

    saved = [
        *("situations", "summaries", "pairs", "outcomes", "last_outcome", "discoveries"),
        *("clock", "surprises", "chance_surprises"),
    ]
    migrations = Migrations(
        "XCS's model",
        _with_columns("summaries", SUMMARY, masks=1, redrawn=0),
        _with_columns("pairs", PAIR, masked_share="masked"),
    )

    def __init__(self, layout: Layout, actions: int, capacity: int = MOST_SITUATIONS) -> None:
        key_words = layout.words + layout.dimensions
        capacity = max(min(capacity, MOST_PAIRS // actions, MOST_KEY_WORDS // key_words), 4)
        self.detects_aliasing, self.situations = True, Situations(layout, capacity)
        self.summaries = np.zeros(capacity, SUMMARY)
        self.pairs = np.zeros((capacity, actions), PAIR)
        self.outcomes = np.zeros(MOST_OUTCOMES, OUTCOME)
        self.new_numbers = np.zeros(capacity, np.int64)

    def restored(self) -> None:
        require(0 <= self.last_outcome < len(self.outcomes), "too many outcomes")
        outcomes, size = self.outcomes[1 : self.last_outcome + 1], self.situations.table.size
        for field, least, limit in (
            ("situation", 0, size),
            ("action", 0, self.pairs.shape[1]),
            ("successor", END, size),
            ("share", 0, 1.001),
        ):
            require((least <= outcomes[field]) & (outcomes[field] < limit), f"a bad {field}")
        tries = self.pairs["tries"][:size]
        require((tries >= 0) & (tries < 2**60), "a count of tries is absurd")
        shares, masks = self.pairs["masked_share"][:size], self.summaries["masks"][:size]
        require((shares >= 0) & (shares <= 1), "a bad share of masks")
        require((masks >= 0) & (masks < 2**60), "a count of masks is absurd")
        seen = self.summaries["seen"][:size]
        require((seen >= 0) & (seen <= self.clock), "a situation was seen in the future")
        if size:
            self.chain_outcomes()

    @kernel
    def size(self) -> int:
        return self.situations.table.size

    @kernel
    def enter(self, percept: Percept) -> int:
        """A percept's situation, new if need be. Call `make_room` first."""
        size = self.size()
        situation = self.situations.enter(percept)
        summary = self.summaries[situation]
        if situation == size:
            self.discoveries += 1
            summary.value, summary.spread, summary.novelty = 0.0, 0.0, 1.0
            summary.masks = summary.redrawn = 0
            for action in range(self.pairs.shape[1]):
                pair = self.pairs[situation, action]
                pair.tries = pair.episode = pair.first = pair.masked = 0
                pair.reward = pair.masked_share = 0.0
        self.clock += 1
        summary.seen = self.clock
        return situation

    @kernel
    def note_mask(self, situation: int, legal: Bools, rate: float) -> bool:
        """Average a mask into its situation. Returns whether it differs from the one before."""
        summary, changed = self.summaries[situation], False
        summary.masks += 1
        rate = averaging_rate(summary.masks, rate)
        for action in range(len(legal)):
            pair = self.pairs[situation, action]
            changed |= pair.masked == legal[action]
            pair.masked = not legal[action]
            pair.masked_share = widrow_hoff(pair.masked_share, 1.0 * pair.masked, rate)
        return changed

    @kernel
    def expected_best(self, situation: int, values: Floats, legal: Bools) -> float:
        """The best value that a mask leaves, on average if actions are masked independently.

        It uses up `legal`, the actions that are not always masked.
        """
        total, all_masked = 0.0, 1.0
        while all_masked > 0.0:
            action = best(values, legal)
            if action < 0 or values[action] != values[action]:
                break
            masked = self.pairs[situation, action].masked_share
            total += all_masked * (1.0 - masked) * values[action]
            all_masked, legal[action] = all_masked * masked, False
        return total / (1.0 - all_masked) if all_masked < 1.0 else 0.0

    @kernel
    def record(
        self, situation: int, action: int, reward: float, successor: int, episode: int, rate: float
    ) -> None:
        """Average a transition into its pair, with a weight of at least `rate`."""
        pair = self.pairs[situation, action]
        pair.tries += 1
        rate = averaging_rate(pair.tries, rate)
        pair.reward = widrow_hoff(pair.reward, reward, rate)
        place, found = pair.first, 0
        while place:
            outcome = self.outcomes[place]
            if pair.episode == episode and outcome.successor == pair.latest:
                self.surprises += successor != pair.latest
                self.chance_surprises += 1.0 - outcome.share
            outcome.share = widrow_hoff(outcome.share, 1.0 * (outcome.successor == successor), rate)
            found |= outcome.successor == successor
            place = outcome.next
        if not found:
            self.append(situation, action, successor, rate)
        pair.episode, pair.latest = episode, successor

    @kernel
    def append(self, situation: int, action: int, successor: int, share: float) -> None:
        self.last_outcome += 1
        outcome, pair = self.outcomes[self.last_outcome], self.pairs[situation, action]
        outcome.situation, outcome.action = situation, action
        outcome.successor, outcome.share = successor, share
        outcome.next, pair.first = pair.first, self.last_outcome

    @kernel
    def is_aliased(self) -> bool:
        """Whether outcomes vary between episodes but not within one: hidden state, not chance."""
        steady = 2.0 * self.surprises + BENEFIT_OF_THE_DOUBT < self.chance_surprises
        return self.detects_aliasing and steady

    @kernel
    def payoff(self, situation: int, action: int, discount: float) -> float:
        """What a rule should predict for a pair that has been tried.

        Where hidden state decides the outcome, trying again draws no new one. A mean would
        promise that it does, and the policy would turn in circles; so the payoff is cautious.
        Where masks are redrawn, staying put is a way to wait for a better one, and no dead end.
        """
        pair, waits = self.pairs[situation, action], self.summaries[situation].redrawn
        leaving, onward, squares, worst = 0.0, 0.0, 0.0, math.inf
        place, branches = pair.first, 0
        while place:
            outcome = self.outcomes[np.uint64(place)]
            if outcome.successor != situation or waits:
                ends = outcome.successor == END
                value = 0.0 if ends else self.summaries[np.uint64(outcome.successor)].value
                leaving += outcome.share
                onward += outcome.share * value
                squares += outcome.share * value * value
                worst, branches = min(worst, value), branches + (outcome.share > 0.0)
            place = outcome.next
        if branches > 1 and self.is_aliased():
            onward = leaving * cautious(onward / leaving, squares / leaving, worst)
        return persistent_payoff(pair.reward, onward, 1.0 - leaving, discount)

    @kernel
    def novelty_of(self, situation: int, action: int) -> float:
        """Under aliasing only the latest outcome counts: a rare, novel one will not come again."""
        pair = self.pairs[situation, action]
        place, onward, latest_only = pair.first, 0.0, pair.episode > 0 and self.is_aliased()
        while place:
            outcome = self.outcomes[np.uint64(place)]
            if outcome.successor != END:
                share = 1.0 * (outcome.successor == pair.latest) if latest_only else outcome.share
                onward += share * self.summaries[np.uint64(outcome.successor)].novelty
            place = outcome.next
        return novelty(pair.tries, onward)

    @kernel
    def review(self, situation: int, discount: float, payoffs: Floats, legal: Bools) -> float:
        """Give a situation's payoffs and mask, renew its summary, and return the best payoff."""
        lowest, highest, most_novel = math.inf, -math.inf, 0.0
        for action in range(len(legal)):
            legal[action] = self.pairs[situation, action].masked_share < 1.0
            if legal[action]:
                most_novel = max(most_novel, self.novelty_of(situation, action))
            if self.pairs[situation, action].tries:
                payoffs[action] = self.payoff(situation, action, discount)
                lowest, highest = min(lowest, payoffs[action]), max(highest, payoffs[action])
        summary = self.summaries[situation]
        summary.spread, summary.novelty = max(highest - lowest, 0.0), most_novel
        return highest

    @kernel
    def clear(self) -> None:
        self.situations.table.size = self.last_outcome = self.discoveries = 0
        self.situations.table.rehash()
        self.surprises = self.chance_surprises = 0.0

    @kernel
    def make_room(self) -> None:
        """For one transition: two situations and an outcome."""
        while self.size() + 2 > len(self.summaries) or self.last_outcome + 2 > len(self.outcomes):
            self.forget_half()

    @kernel
    def forget_half(self) -> None:
        """Drop the situations seen longest ago, and the pairs that led to them."""
        table, numbers, cutoff = self.situations.table, self.new_numbers, self.median_seen()
        kept = 0
        for situation in range(table.size):
            numbers[situation] = _FORGOTTEN
            if self.summaries[situation].seen > cutoff:
                numbers[situation] = kept
                self.summaries[kept] = self.summaries[situation]
                for word in range(table.keys.shape[1]):
                    table.keys[kept, word] = table.keys[situation, word]
                for action in range(self.pairs.shape[1]):
                    self.pairs[kept, action] = self.pairs[situation, action]
                    self.pairs[kept, action].first = self.pairs[kept, action].episode = 0
                kept += 1
        table.size = kept
        table.rehash()
        last, self.last_outcome = self.last_outcome, 0
        for place in range(1, last + 1):
            outcome = self.outcomes[place]
            outcome.situation = numbers[outcome.situation]
            outcome.successor = END if outcome.successor == END else numbers[outcome.successor]
            if outcome.successor == _FORGOTTEN and outcome.situation != _FORGOTTEN:
                self.pairs[outcome.situation, outcome.action].tries = 0
                self.pairs[outcome.situation, outcome.action].reward = 0.0
        for place in range(1, last + 1):
            old = self.outcomes[place]
            if old.situation != _FORGOTTEN and self.pairs[old.situation, old.action].tries:
                self.append(old.situation, old.action, old.successor, old.share)

    @kernel
    def median_seen(self) -> int:
        """The earliest time after which at most half of the situations were seen."""
        early, late = 0, self.clock
        while early < late:
            middle, later = (early + late) // 2, 0
            for situation in range(self.size()):
                later += self.summaries[situation].seen > middle
            early, late = (middle + 1, late) if 2 * later > self.size() else (early, middle)
        return late

    @kernel
    def chain_outcomes(self) -> None:
        """Rebuild the chains, so that no link from a file is followed."""
        for situation in range(self.size()):
            for action in range(self.pairs.shape[1]):
                self.pairs[situation, action].first = 0
        last, self.last_outcome = self.last_outcome, 0
        for place in range(1, last + 1):
            old = self.outcomes[place]
            self.append(old.situation, old.action, old.successor, old.share)
