"""What is offered for one task, and a list without the part of that which it does not use."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from gymlcs.encoding.scene import holder_of_objects
from gymlcs.lists.edits import numbered
from gymlcs.model.definitions import Definition
from gymlcs.model.language import Language
from gymlcs.model.lowered import targets
from gymlcs.model.phrases import quoted
from gymlcs.model.policy import Policy
from gymlcs.model.tests import Earlier
from gymlcs.model.text import definitions_in_words
from gymlcs.solving.offers.definitions import MOST_ATTRIBUTES, changes, differences, past_values
from gymlcs.solving.offers.objects import objects_in
from gymlcs.solving.offers.walk import walk
from gymlcs.training.judge import Judge


@dataclass(frozen=True)
class Offer:
    """Settings, which go on top of a language's own."""

    for_all: dict[str, Any] = field(default_factory=dict)
    for_sifters: dict[str, Any] = field(default_factory=dict)
    """In place of those, for a learner that `sifts_attributes`."""
    favours_sifters: bool = False
    """With objects, or with so many like values that the task is probably to compare them."""


def offer_for(language: Language, judge: Judge) -> Offer:
    observations = language.observations
    if language.actions.outputs or language.has_gaps or language.grid.things:
        return Offer()
    if language.scene:
        return Offer({}, {"objects": language.settings["objects"]}, True)
    if leaf := holder_of_objects(observations):
        is_wanted = getattr(leaf.space, "me", None) is not False
        played = is_wanted and walk(judge, language, is_vital=True)
        objects = played and objects_in(played, observations)
        return Offer({}, {"objects": objects}, True) if objects else Offer()
    has_a_past = judge.simulator.longest.length > 1
    if len(observations.attributes) > MOST_ATTRIBUTES or not has_a_past:
        return Offer()
    if not (played := walk(judge, language)):
        return Offer()
    past = [*past_values(played, language), *changes(played, language)]
    gaps = differences(played, language)
    are_many = len(gaps) > len(observations.attributes)
    return Offer(_defining(language, past), _defining(language, past + gaps), are_many)


def _defining(language: Language, definitions: Iterable[Definition]) -> dict[str, Any]:
    known = {replace(it, name="") for it in language.definitions}
    new = [_named_apart(it, language) for it in definitions if replace(it, name="") not in known]
    if not new:
        return {}
    own = language.settings.get("definitions", [])
    richer = language.changed(definitions=own + [it.in_words(quoted) for it in new])
    return {"definitions": own + definitions_in_words(new, richer)}


def _named_apart(definition: Definition, language: Language) -> Definition:
    options = (replace(definition, name=name) for name in numbered(definition.name))
    return next(
        it for it in options if language.by_name.keys().isdisjoint(c.name for c in it.columns())
    )


def without_unused_offers(policy: Policy, own: Language) -> Policy:
    """`own` has the user's definitions, which stay. No offered one rests on another."""
    language, used = policy.language, set[str]()
    for clause in policy.clauses:
        tests = (test.test if isinstance(test, Earlier) else test for test in clause.tests)
        used.update(name for test in tests for name in test.needs)
        assert clause.action
        used.update(name for _, formula in targets(clause.action) for name in formula.names())
    sentences = language.settings.get("definitions", [])
    kept = [
        sentence
        for sentence, it in zip(sentences, language.definitions, strict=True)
        if language.units or it in own.definitions or used & {c.name for c in it.columns()}
    ]
    if kept == sentences:
        return policy
    return Policy(language.changed(definitions=kept or None), policy.clauses)
