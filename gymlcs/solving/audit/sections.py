"""The evidence as tables, which the text and the page both show."""

import difflib
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gymlcs.lists.edits import names_in
from gymlcs.model.constraints import constraints_of, roughly
from gymlcs.model.estimate import Estimate, figure
from gymlcs.model.policy import Policy
from gymlcs.model.review import percent
from gymlcs.model.text import rule_in_words, to_text
from gymlcs.solving.audit import sensors
from gymlcs.solving.audit.conduct import SAMPLE
from gymlcs.solving.audit.evidence import BASELINE, CONSTANT, MOST_VARIED, OWN, RANDOM, Evidence
from gymlcs.solving.audit.findings import counted, listed, worst_twentieth
from gymlcs.training.judge import rarest_disaster
from gymlcs.training.rollout import Outcome

WORST_SHOWN = 3
UNMEASURED = "-"
_MOST_NAMES = 12
_SAMPLED = f"in a random sample of at most {SAMPLE:,} decisions"


class Cell(NamedTuple):
    text: str
    mark: str = ""
    """`loss` or `gain`, where that is clear."""


class Section(NamedTuple):
    title: str
    words: str
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    """Of cells, or of their texts."""
    listing: str = ""

    def cells(self) -> list[list[Cell]]:
        return [[it if isinstance(it, Cell) else Cell(it) for it in row] for row in self.rows]


def sections(evidence: Evidence, other: Policy | None) -> list[Section]:
    """`other` is the baseline, if that is a list."""
    parts = _returns, _endings, _rules, _overrulings, _clips, _numbers, _faults, _dependencies
    tables = (part(evidence) for part in (*parts, _ranges))
    return [
        Section("The list", "", listing=to_text(evidence.policy)),
        *(table for table in tables if table.rows),
        *_differences(evidence, other),
        _worst(evidence),
    ]


def _effect(evidence: Evidence, key: Hashable) -> Cell:
    if not (effect := evidence.effect(key)):
        return Cell(UNMEASURED)
    change = effect.change
    words = "+" * (change.mean > 0) + change.in_words(3) if change.mean or change.doubt else "0"
    return Cell(words, "loss" if effect.is_loss else "gain" if effect.is_gain else "")


def _basis(evidence: Evidence, keys: Sequence[Hashable], count: int) -> str:
    """On how many episodes a table's figures rest, and whether some of its rows have none."""
    episodes = [len(evidence.trials[key].outcomes) for key in keys if evidence.effect(key)]
    basis = f" Each figure rests on {counted(min(episodes, default=0), 'episode')} or more."
    return basis * bool(episodes) + f" At most {MOST_VARIED} were tried." * (count > MOST_VARIED)


def _returns(evidence: Evidence) -> Section:
    rows = []
    trials = {it: evidence.trials[it] for it in (BASELINE, CONSTANT, RANDOM) if evidence.effect(it)}
    for name, trial in {OWN: evidence.own, **trials}.items():
        tail, episodes = worst_twentieth(trial.returns), f"{len(trial.outcomes):,}"
        earned = Estimate.of(trial.returns).in_words(), UNMEASURED if tail is None else figure(tail)
        rows.append([name, episodes, *earned, figure(trial.returns.min()), _effect(evidence, name)])
    words = (
        "All play the same seeds. A figure after ± is half of a 95% interval, and a change is "
        "marked where it is clear and too large to ignore. "
    )
    if CONSTANT in trials:
        constant = rule_in_words(evidence.constant.clauses[0], evidence.language, True)
        words += f"The best constant that was tried is {constant.removeprefix('ELSE ')}. "
    words += rarest_disaster(len(evidence.own.outcomes))
    headings = "Policy", "Episodes", "Return", "Worst twentieth", "Worst", "Beside the list"
    return Section("Return", words, headings, rows)


def ending(outcome: Outcome) -> str:
    if outcome.cut:
        return "cut by the audit"
    return ("terminated" if outcome.terminated else "truncated") + ", a success" * outcome.succeeded


def _endings(evidence: Evidence) -> Section:
    outcomes, rows = evidence.own.outcomes, []
    for way, count in Counter(map(ending, outcomes)).most_common():
        earned, lengths = np.array([it[:2] for it in outcomes if ending(it) == way]).T
        spread = (f"{it:,.0f}" for it in np.quantile(lengths, [0, 0.5, 1]))
        rows.append([way, percent(count / len(outcomes)), *spread, figure(earned.mean())])
    words = "An episode is terminated by the task itself, and truncated by a limit such as time."
    headings = "Ending", "Share", "Fewest steps", "Median", "Most", "Mean return"
    return Section("How episodes end", words, headings, rows)


def _rules(evidence: Evidence) -> Section:
    clauses, conduct = evidence.policy.clauses, evidence.conduct
    rows = [
        [
            f"{place + 1}. {rule_in_words(clause, evidence.language, evidence.is_else(place))}",
            *(percent(conduct.shares[place]), percent(conduct.skips[place])),
            _effect(evidence, place),
        ]
        for place, clause in enumerate(clauses)
    ]
    words = "A rule is skipped where its action is not legal. The last column shows how the return "
    words += "changes without it." + _basis(evidence, range(len(clauses)), len(clauses))
    return Section("Rules", words, ("Rule", "Decides", "Is skipped", "Without it"), rows)


def _overrulings(evidence: Evidence) -> Section:
    share = evidence.conduct.share
    rows = [
        [roughly(it), percent(share("applies", it)), percent(share("overrules", it))]
        for it in constraints_of(evidence.language)
    ]
    if evidence.simulator.masked or share("masked"):
        rows.append(["the action mask", UNMEASURED, percent(share("masked"))])
    words = f"How often each forbids what the rules would have done, {_SAMPLED}."
    return Section("Constraints and masks", words, ("Limit", "Applies", "Overrules"), rows)


def _clips(evidence: Evidence) -> Section:
    share, outputs = evidence.conduct.share, evidence.language.actions.outputs
    rows = [[name, percent(share("low", name)), percent(share("high", name))] for name in outputs]
    words = f"How often a formula asks for more than the action space allows, {_SAMPLED}."
    return Section("Clipping", words, ("Output", "At its lower bound", "At its upper bound"), rows)


def _numbers(evidence: Evidence) -> Section:
    rows = [
        [it.owner, figure(it.value), _effect(evidence, (it, -1)), _effect(evidence, (it, 1))]
        for it in evidence.numbers
    ]
    words = "How the return changes when one number moves by a tenth of its size, which 0 cannot."
    words += _basis(evidence, [(it, 1) for it in evidence.numbers], len(rows))
    return Section("Numbers", words, ("Where", "Number", "Lower", "Higher"), rows)


def _faults(evidence: Evidence) -> Section:
    rows = [
        [sensor.name, *(_effect(evidence, (sensor.name, fault)) for fault in sensors.FAULTS)]
        for sensor in evidence.sensors
    ]
    noise, bias = map(percent, (sensors.NOISE_SHARE, sensors.BIAS_SHARE))
    where = ", in every unit" * bool(evidence.language.units)
    words = (
        f"How the return changes when one value is misread{where}. Noise has a deviation of "
        f"{noise} of the range that was met, or draws a symbol at random in {noise} of the steps. "
        f"A bias is {bias} of that range. A delay is one step, and a stuck sensor keeps the "
        f"episode's first reading.{_basis(evidence, [*evidence.misled], len(rows))}"
    )
    return Section("Faulty sensors", words, ("Value", *map(str.capitalize, sensors.FAULTS)), rows)


def single_values(evidence: Evidence) -> dict[str, str]:
    """Whether the list reads each. Those that it does come first, and then what it derives."""
    language, tested = evidence.language, names_in(evidence.policy)
    observed = [attribute.name for attribute in language.observations.attributes]
    names = [name for name in observed if sensors.shown_as(name, language) == name]
    return (
        {name: "yes" for name in names if name in evidence.read}
        | {it.name: "derived" for it in language.relations if it.name in tested}
        | {definition.name: "derived" for definition in language.definitions}
        | {name: "no" for name in names if name not in evidence.read}
    )


def _dependencies(evidence: Evidence) -> Section:
    rows = []
    for output, names in evidence.depends.items():
        shown = dict.fromkeys(sensors.shown_as(name, evidence.language) for name in names)
        rows.append([output, listed([*shown], len(shown)) or "nothing"])
    words = "Through its tests, formulas, definitions and constraints."
    return Section("What each output depends on", words, ("Output", "Depends on"), rows)


def _ranges(evidence: Evidence) -> Section:
    rows = [[name, _met(evidence, name), read] for name, read in single_values(evidence).items()]
    if things := [cell[0] for cell in evidence.language.grid.cells]:
        read = "yes" if {*things} & {*evidence.read} else "no"
        rows.append([sensors.shown_as(things[0], evidence.language), _met(evidence, *things), read])
    words = "The list's own episodes met these values. Nothing is claimed outside them."
    return Section("Ranges", words, ("Value", "Met", "Read by the list"), rows)


def _met(evidence: Evidence, *names: str) -> str:
    attribute = evidence.language[names[0]]
    values = evidence.conduct.inputs[:, [evidence.language.positions[it] for it in names]].ravel()
    known = np.unique(values[~np.isnan(values)])
    words = [str(attribute.word(it)) for it in known] if not attribute.ordered else []
    if attribute.ordered and len(known):
        words = [" to ".join(dict.fromkeys(map(figure, known[[0, -1]])))]
    return listed(words + ["missing"] * bool(np.isnan(values).any()), _MOST_NAMES)


def _differences(evidence: Evidence, other: Policy | None) -> Iterator[Section]:
    if not (shadow := evidence.shadow):
        return
    words, listing = "No step was left to compare their decisions.", ""
    if shadow.pairs:
        words = (
            f"At {percent(shadow.differing())} of {counted(len(shadow.pairs), 'step')} that the "
            "list took, the baseline would have acted otherwise."
        )
    if other:
        old, new = ([*filter(None, to_text(it).splitlines())] for it in (other, evidence.policy))
        listing = "\n".join(it for it in difflib.ndiff(old, new) if it[0] != "?")
        words += " Only the baseline has the lines with -, and only the list has those with +."
    yield Section("Beside the baseline", words, listing=listing)


def worst_episodes(evidence: Evidence) -> list[int]:
    """Of equal returns, the longer first. Of those that went alike, only the earliest."""
    places = {it: at for at, it in reversed([*enumerate(evidence.own.outcomes)])}
    ranked = sorted(places, key=lambda it: (it.earned, -it.length))
    return [places[outcome] for outcome in ranked[:WORST_SHOWN]]


def _worst(evidence: Evidence) -> Section:
    own = evidence.own
    rows = [
        [str(own.seeds[at]), figure(own[at].earned), f"{own[at].length:,}", ending(own[at])]
        for at in worst_episodes(evidence)
    ]
    words = "To play one again, give its seed to env.reset."
    return Section("The worst episodes", words, ("Seed", "Return", "Steps", "Ending"), rows)
