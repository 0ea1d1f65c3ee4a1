"""The individuals of ATNoSFERES: strings of tokens, the edges they build, and their variation."""

import math
from typing import Any

import numpy as np

from gymlcs.agents.pittsburgh.ls1.agent import CheckedRule
from gymlcs.agents.pittsburgh.ls1.rule_lists import RuleLists
from gymlcs.compiled import Floats2D, Ints, Ints2D, kernel, require
from gymlcs.encoding.layout import Layout, Percept
from gymlcs.engine.learner import configure
from gymlcs.engine.random import Random
from gymlcs.model.condition import Range

TEST, ACTION, CONNECT = 0, 2, 3
"""A token's two lowest bits, of which 1 is a test as well. The other bits are its operand."""
_OPERATION_BITS = 2
BITS, INTEGERS = 0, 1
_TOKENS_PER_EDGE, _FIRST_EDGES, _MOST_NEW_TESTS = 12, 3, 3


@kernel
def token_of(operation: int, operand: int) -> int:
    return operand << _OPERATION_BITS | operation


class Genomes(RuleLists):
    """Each list is what its string of tokens builds.

    The operand of `CONNECT` is an edge's two ends. An end beyond the nodes is open: the edge then
    leaves any node, or stays where it is.
    """

    tokens: int
    edge_rate: float
    register_bits: int
    nodes: int
    strings: Ints2D
    thresholds: Floats2D
    """Beside each token: where it cuts an ordered value, if it is the test of one."""
    string_length: Ints
    targets: Ints
    """By slot: the node to which an edge leads."""
    observed_symbols: int
    first_test: Ints
    """The tests are numbered: each value of each observed symbol, then two for an ordered value."""
    token_bits: int

    saved = ["strings", "thresholds", "string_length", "targets"]

    def __init__(self, layout: Layout, actions: int, count: int, longest: int, random: Random):
        super().__init__(layout, actions, count, longest, random)
        self.targets, self.string_length = np.zeros_like(self.action), np.zeros(count, np.int64)
        self.strings = np.zeros((count, _TOKENS_PER_EDGE * longest), np.int64)
        self.thresholds = np.zeros(self.strings.shape)

    def take_settings(self, config: Any) -> None:
        configure(self, config)
        layout, self.nodes = self.conditions.layout, 2**self.register_bits
        self.observed_symbols = layout.symbols - self.register_bits
        choices = [*layout.symbol_count[: self.observed_symbols], *[2] * layout.dimensions]
        self.first_test = np.cumsum([0, *choices])
        operands = max(int(self.first_test[-1]), self.actions, 4 * self.nodes**2)
        self.token_bits = _OPERATION_BITS + (operands - 1).bit_length()

    def restored(self) -> None:
        super().restored()
        lengths = self.string_length
        require((lengths >= 0) & (lengths <= self.strings.shape[1]), "a string is too long")
        require((self.strings >= 0).all() and (self.targets >= 0).all(), "a bad token or edge")

    @kernel
    def copy_rule(self, source: int, target: int) -> None:
        self.conditions.copy(source, target)
        self.action[target], self.targets[target] = self.action[source], self.targets[source]

    @kernel
    def write_of(self, slot: int) -> tuple[int, int]:
        return (self.nodes - 1, self.targets[slot]) if self.targets[slot] < self.nodes else (0, 0)

    # From tokens to edges

    @kernel
    def express(self, member: int) -> None:
        """Run the tokens. Tests gather until an edge takes them, with the latest action."""
        pending, action, self.length[member] = len(self.action) - 1, 0, 0
        self.conditions.clear(pending)
        for place in range(self.string_length[member]):
            operand, operation = divmod(self.strings[member, place], 1 << _OPERATION_BITS)
            if operation == ACTION:
                action = operand % self.actions
            elif operation != CONNECT:
                self.apply_test(pending, operand, self.thresholds[member, place])
            elif self.length[member] < self.longest:
                origin, target = divmod(operand % (4 * self.nodes**2), 2 * self.nodes)
                for bit in range(self.register_bits if origin < self.nodes else 0):
                    self.conditions.set_symbol(
                        pending, self.observed_symbols + bit, origin >> bit & 1
                    )
                self.action[pending], self.targets[pending] = action, target
                self.copy_rule(pending, member * self.longest + self.length[member])
                self.length[member] += 1
                self.conditions.clear(pending)

    @kernel
    def test_of(self, operand: int) -> tuple[int, int]:
        """Its subject (the observed symbols, and then the ordered values), and which test."""
        test = operand % self.first_test[-1]
        subject = int(np.searchsorted(self.first_test, test, "right")) - 1
        return subject, test - self.first_test[subject]

    @kernel
    def apply_test(self, slot: int, operand: int, threshold: float) -> None:
        subject, choice = self.test_of(operand)
        if subject < self.observed_symbols:
            self.conditions.set_symbol(slot, subject, choice)
        else:
            self.set_end(slot, subject - self.observed_symbols, choice == 1, threshold)

    def spelled(self, entry: CheckedRule) -> list[tuple[int, float]]:
        """For Python: the tokens of an edge, with their thresholds."""
        layout, tests = self.conditions.layout, []
        subjects = [*layout.symbol_position[: self.observed_symbols], *layout.dimension_position]
        for first, position in zip(self.first_test.tolist(), subjects, strict=False):
            span = entry.ranges.get(position, ())
            if layout.attributes[position].ordered:
                tests += [
                    (first + side, end) for side, end in enumerate(span) if math.isfinite(end)
                ]
            elif span:
                tests.append((first + int(span[0] - layout.low[position]), 0.0))
        ends = self.origin_of(entry.ranges) * 2 * self.nodes + entry.rest
        tokens = [(token_of(TEST, test), threshold) for test, threshold in tests]
        return [*tokens, (token_of(ACTION, entry.action), 0.0), (token_of(CONNECT, ends), 0.0)]

    def origin_of(self, ranges: dict[int, Range]) -> int:
        """For Python: the node that an edge leaves."""
        first = self.conditions.layout.width - self.register_bits
        bits = [int(span[0]) << at - first for at, span in ranges.items() if at >= first]
        require(len(bits) in (0, self.register_bits), "an edge must test all of memory, or none")
        return sum(bits) if bits else self.nodes

    # Variation

    @kernel
    def set_token(self, member: int, place: int, token: int, example: Percept) -> None:
        """A threshold comes from an input that the agent has met."""
        dimension = self.test_of(token >> _OPERATION_BITS)[0] - self.observed_symbols
        value = example.values[dimension] if dimension >= 0 else 0.0
        self.strings[member, place] = token
        self.thresholds[member, place] = value if value == value else 0.0

    @kernel
    def any_token(self) -> int:
        return self.random.below(1 << self.token_bits)

    @kernel
    def copy_token(self, parent: int, source: int, child: int, target: int) -> None:
        self.strings[child, target] = self.strings[parent, source]
        self.thresholds[child, target] = self.thresholds[parent, source]

    @kernel
    def append_tokens(self, child: int, parent: int, start: int, stop: int) -> None:
        room = self.strings.shape[1] - self.string_length[child]
        for place in range(start, min(stop, start + room)):
            self.copy_token(parent, place, child, self.string_length[child])
            self.string_length[child] += 1

    @kernel
    def insert_token(self, member: int, place: int, token: int, example: Percept) -> None:
        if self.string_length[member] < self.strings.shape[1]:
            for later in range(self.string_length[member], place, -1):
                self.copy_token(member, later - 1, member, later)
            self.set_token(member, place, token, example)
            self.string_length[member] += 1

    @kernel
    def delete_tokens(self, member: int, start: int, stop: int) -> None:
        length, self.string_length[member] = self.string_length[member], start
        self.append_tokens(member, member, stop, length)

    @kernel
    def start_of_edge(self, member: int, place: int) -> int:
        while place and self.strings[member, place - 1] & CONNECT != CONNECT:
            place -= 1
        return place

    @kernel
    def delete_edge(self, member: int, place: int) -> None:
        """Without this, every string soon has as many edges as fit, and can gain no better one."""
        last = place
        while last < self.string_length[member] and self.strings[member, last] & CONNECT != CONNECT:
            last += 1
        self.delete_tokens(member, self.start_of_edge(member, place), last + 1)

    @kernel
    def insert_edge(self, member: int, place: int, example: Percept) -> None:
        """Ours: a whole edge, before the one at a place. An input that was met passes its tests."""
        random, subjects = self.random, len(self.first_test) - 1
        place = self.start_of_edge(member, place)
        self.insert_token(member, place, self.any_token() | CONNECT, example)
        self.insert_token(member, place, token_of(ACTION, random.below(self.actions)), example)
        for _ in range(1 + random.below(min(subjects, _MOST_NEW_TESTS))):
            subject = random.below(subjects)
            choice = example.codes[subject] if subject < self.observed_symbols else random.below(2)
            test = token_of(TEST, self.first_test[subject] + max(choice, 0))
            self.insert_token(member, place, test, example)

    @kernel
    def draw(self, member: int, example: Percept) -> None:
        self.string_length[member] = 0
        for _ in range(_FIRST_EDGES):
            self.insert_edge(member, 0, example)
        self.express(member)

    @kernel
    def clone(self, child: int, parent: int) -> None:
        self.string_length[child] = self.length[child] = 0
        self.append(child, parent, 0, self.length[parent])
        self.append_tokens(child, parent, 0, self.string_length[parent])

    @kernel
    def splice(self, child: int, mother: int, father: int) -> None:
        """Both strings are cut at one place, so that crossover makes none longer."""
        lengths = self.string_length
        lengths[child], cut = 0, self.random.below(min(lengths[mother], lengths[father]) + 1)
        self.append_tokens(child, mother, 0, cut)
        self.append_tokens(child, father, cut, lengths[father])
        self.express(child)

    @kernel
    def mutate(self, member: int, example: Percept) -> None:
        """One change or a few: an edge or a token is inserted or deleted, or a token is changed."""
        random = self.random
        for _ in range(1 + random.failures(0.5)):
            length, change = self.string_length[member], random.below(4)
            place = random.below(max(length, 1))
            if random.chance(self.edge_rate):
                if random.chance(0.5) and self.length[member] < self.longest:
                    self.insert_edge(member, place, example)
                else:
                    self.delete_edge(member, place)
            elif length == 0 or change == 0:
                self.insert_token(member, place, self.any_token(), example)
            elif change == 1:
                self.delete_tokens(member, place, place + 1)
            elif self.tokens == BITS:
                flipped = self.strings[member, place] ^ 1 << random.below(self.token_bits)
                self.set_token(member, place, flipped, example)
            else:
                self.set_token(member, place, self.any_token(), example)
        self.express(member)
