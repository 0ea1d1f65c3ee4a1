"""`export_c`: a first-match list as C99 that allocates nothing and needs only `math.h`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gymlcs.encoding import minigrid
from gymlcs.export.c import spelling
from gymlcs.export.c.expressions import MOST_NAMED, Source
from gymlcs.export.c.structs import TEXT, Field, Inputs, outputs_of, writing
from gymlcs.export.c.vectors import GivenStep, Vector, answered, steps_for
from gymlcs.export.printer import Branch, looks_back, recalls, templates
from gymlcs.lists.given import list_of
from gymlcs.model.actions import Constant
from gymlcs.model.policy import NO_WRITE, Policy
from gymlcs.model.text import definitions_in_words


def export_c(policy: Any, *, name: str = "policy") -> str:
    """One C99 file that takes the actions of `policy.predict`, with no allocation and no dependency
    beyond `math.h`.

    `policy` is a `RuleList`, or another agent whose first matching rule decides. The file defines
    the structs `policy_input`, `policy_output` and `policy_state`, and the functions
    `policy_reset` and `policy_step`, each with `name` in place of `policy`.
    """
    return Program(list_of(policy, "export_c"), name).source()


def c_files(policy: Any, file: Path) -> dict[Path, str]:
    """The source, its header and its test. The names in them come from the file's."""
    header = file.with_suffix(".h")
    if re.search(r'["\\]|\?\?', header.name) or not header.name.isprintable():
        raise ValueError(f"C cannot include a file that is called {header.name!r}")
    name = spelling.identifier(file.stem.replace("-", "_"), "policy")
    program = Program(list_of(policy, "an export to C"), name)
    test = file.with_name(f"{file.stem}_test.c")
    return {file: program.source(), header: program.header(), test: program.test(header.name)}


class Program:
    """The source of a list, its header and its test."""

    def __init__(self, policy: Policy, name: str) -> None:
        if not (isinstance(name, str) and re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name)):
            raise ValueError(f"name must be a letter and then letters, digits or _, not {name!r}")
        self.policy, self.language, self.name = policy, policy.language, name
        self.printer = Source(self.language, name)
        actions = self.language.actions
        for action in actions.names if not actions.outputs and actions.count <= MOST_NAMED else ():
            self.printer.action(action)
        for output in actions.outputs:
            self.printer.output(output)
        for part in self.language.plant.actions.parts.values():
            for number, word in enumerate(part.words, int(part.low)):
                self.printer.word(word, number)
        self.inputs, self.outputs = Inputs(self.printer), outputs_of(self.language)
        self._printed = self._print()

    def source(self) -> str:
        return self._render("policy.c.jinja")

    def header(self) -> str:
        return self._render("policy.h.jinja")

    def test(self, header: str, steps: Iterable[GivenStep] | None = None) -> str:
        """A program that holds the compiled source to the model's answers, by default at steps
        on both sides of each threshold.
        """
        vectors = answered(self.policy, steps_for(self.policy) if steps is None else steps)
        return self._render("test.c.jinja", header=header, vectors=[*map(self._vector, vectors)])

    def _render(self, template: str, **more: Any) -> str:
        environment = templates(__package__)
        environment.filters |= {"comment": spelling.comment, "numbers": _numbers}
        return environment.get_template(template).render(**self._printed, **more)

    def _print(self) -> dict[str, Any]:
        policy, language, printer = self.policy, self.language, self.printer
        plant, definitions = language.plant.actions, language.definitions
        words = zip(definitions, definitions_in_words(definitions, language), strict=True)
        sentences = {definition.name: sentence for definition, sentence in words}
        is_index = plant.is_discrete and plant.plain[0] == 0
        values = "values" if plant.outputs else "VALUES[chosen]"
        written = [*writing(self.outputs, values, printer)]
        return {
            "name": self.name,
            "policy": policy,
            "language": language,
            "printer": printer,
            "inputs": self.inputs,
            "outputs": self.outputs,
            "is_index": is_index,
            "looks_back": looks_back(language),
            "remembers": recalls(policy) or language.remembered,
            "reading": [*self.inputs.reading()],
            "writing": ["output->action = chosen;"] if is_index else written,
            "columns": [
                (sentences.get(it.name), printer.input(it.name), printer.column(it))
                for it in language.columns
            ],
            "constraints": printer.constraints(),
            "lists": [[*self._branches(branches)] for branches in printer.lists(policy)],
            "things": minigrid.THINGS_WITH_A_STATE,
        }

    def _branches(self, branches: list[Branch]) -> Iterator[tuple[str, str, list[str]]]:
        """The words, the `if` or `else`, and the statements of each rule."""
        for place, (clause, words, tests, is_legal, is_else) in enumerate(branches):
            assert clause.action is not None
            statements = self.printer.statements(clause.action)
            if clause.write != NO_WRITE or (self.language.register_bits and clause.outputs):
                write = "memory->write_mask = {:#x}, memory->write_bits = {:#x};"
                statements.insert(0, write.format(*clause.write))
            if is_else and clause.outputs:
                yield words, "else " * bool(place), statements
            elif is_else and isinstance(clause.action, Constant) and clause.write == NO_WRITE:
                yield words, "else " * bool(place), [f"if ({is_legal[0]}) {statements[0]}"]
            else:
                condition = " && ".join(tests + is_legal) or "1"
                yield words, f"{'else ' * bool(place)}if ({condition}) ", statements

    def _vector(self, vector: Vector) -> str:
        """As an initializer."""
        (observation, mask, start), observations = vector.step, self.inputs.observations
        given = [self._given(field, observation) for field in self.inputs.fields]
        if observations.missing:
            given.append(_numbers(np.ravel(observation["missing"])))
        actions = self.language.plant.actions
        flags = [0] if mask is None else actions.legal(mask)
        values = [0] if vector.action is None else actions.values_of(vector.action)
        parts = [
            *(int(start), f"{{{', '.join(given)}}}", int(mask is not None), _numbers(flags)),
            *(f"{self.printer.prefix}_{vector.status}", _numbers(values)),
        ]
        return f"{{{', '.join(map(str, parts))}}}"

    def _given(self, field: Field, observation: Any) -> str:
        for key in field.leaf.path:
            observation = observation[key]
        if field.type == TEXT:
            return spelling.string(observation)
        if field.size:
            return _numbers(np.ravel(observation))
        first = next(it.first for it in self.inputs.fields if it.leaf is field.leaf)
        return _numbers([np.ravel(observation)[field.first - first]])[1:-1]


def _numbers(values: Iterable[Any]) -> str:
    """An initializer. Whole numbers fit an array of any type."""
    numbers = [float(value) for value in values]
    shown = (
        str(int(it)) if it.is_integer() and abs(it) <= 2**53 else spelling.number(it)
        for it in numbers
    )
    return f"{{{', '.join(shown)}}}"
