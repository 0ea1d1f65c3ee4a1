"""Rules read back from their text, their JSON and their CSV, whatever things are called."""

from random import Random

import pytest
from gymnasium import spaces

from gymlcs.agents import RuleList
from gymlcs.model.constraints import Constraint, constraints_of
from gymlcs.model.language import Language
from gymlcs.model.policy import Policy
from gymlcs.model.text import constraint_in_words
from tests.model.lists import a_policy, a_test

PIECES = [
    *("(0, 65]", "(65, 99]", "[0, 5)", "1,5", "0", "1", "2.5", "1e3", "-1", "007", "nan", "x", "X"),
    *("and", "or", "nor", "not", "is", "if", "then", "ELSE", "when", "NEVER", "with", "missing"),
    *("anything", "neither", "one of", "earlier:", "the best of", "the last action was", "set"),
    *("mission says", "condition", "action", "é", "e\u0301", "ß", "名", "\ufeff", "\xa0", "\u2028"),
    *" \t\n\r\x00\"'“”#\\()[]<>=≤+-−*/,;.:@|",
]


def distinct(count, random):
    names = {}
    while len(names) < count:
        names[random.choice(["", " "]).join(random.choices(PIECES, k=random.randint(0, 3)))] = None
    return list(names)


def constrained(language, random):
    tests = [a_test(language, random, recalling=False) for _ in range(2)]
    tests = tuple(test for test in tests if test.kind in ("symbol", "set"))[:1]
    forbidden = Constraint(False, tuple(random.sample(language.actions.names, 2)), tests, ())
    given = language.settings | {"constraints": [constraint_in_words(forbidden, language)]}
    return Language(language.observations.space, language.actions.space, given), forbidden


@pytest.mark.parametrize("seed", range(100))
def test_rules_read_back_whatever_the_names(seed):
    random = Random(seed)
    features, values, actions = (distinct(count, random) for count in (4, 3, 3))
    actions = [name or "unnamed" for name in actions]
    seen = spaces.Tuple([spaces.MultiDiscrete([3, 3]), spaces.Box(-2, 2, (2,), float)])
    both = seen, spaces.Discrete(3)
    naming = {"feature_names": features, "value_names": values, "action_names": actions}
    language, forbidden = constrained(Language(*both, naming), random)
    written = RuleList.of(Policy(language, a_policy(language, random).clauses))
    clauses, text = written._policy().clauses, written.to_text()
    read = RuleList.from_text(str(written), *both)
    assert read._policy().clauses[: len(clauses)] == clauses
    assert constraints_of(read.language) == (forbidden,)
    for form in text, written.rules().to_json(), written.rules().to_csv():
        (twin := RuleList(*both, **naming)).set_rules(form)
        assert constraints_of(twin.language) == (forbidden,)
        for ours, theirs in zip(clauses, twin._policy().clauses[: len(clauses)], strict=True):
            assert (set(ours.tests), ours.action) == (set(theirs.tests), theirs.action)
