"""RUDI, after Grefenstette: credit at two levels. The GA scores whole sets of rules, as in LS1,
while profit sharing gives each rule a strength, which settles the conflicts within its set.
"""

import math
from typing import Annotated, Any, ClassVar

from gymlcs.agents.pittsburgh.ls1.agent import LS1, CheckedRule, LS1Settings
from gymlcs.agents.pittsburgh.ls1.learner import LS1Learner, TrialEpisode
from gymlcs.agents.pittsburgh.rule_sets import RuleSets
from gymlcs.compiled import kernel
from gymlcs.encoding.extremes import RunningRange
from gymlcs.encoding.scale import SETTLED_AFTER
from gymlcs.engine import settings as shared
from gymlcs.engine.episode import DRAFTS, Task
from gymlcs.engine.given_rules import Record, checked_number
from gymlcs.engine.learner import Learner, any_legal
from gymlcs.engine.rule import Rule
from gymlcs.engine.settings import setting
from gymlcs.population.agent import sized_for
from gymlcs.population.trace import Trace


class ProfitSharingSettings(LS1Settings):
    population_size: shared.PopulationSize = 32
    cover_spread: shared.CoverSpread = 0.3
    learning_rate: shared.LearningRate = 0.02
    bid_noise: Annotated[
        float,
        setting("Of an untried rule's bid in a trial, as a share of the returns' range.", ge=0),
    ] = 0.3


class RUDISettings(ProfitSharingSettings):
    crossover_rate: shared.CrossoverRate = 0.6
    clustering: Annotated[
        bool, setting("Sort sets by strength, and give a child the strong end of each parent.")
    ] = True


class TracedEpisode(TrialEpisode):
    trace: Trace
    """A rule is its place in the player's set, counted from `DRAFTS` as slots are."""

    saved = ["trace"]

    def __init__(self, task: Task, players: int, longest: int) -> None:
        super().__init__(task, players)
        self.trace = Trace(DRAFTS + longest)


class RUDILearner(LS1Learner):
    lists: RuleSets
    learning_rate: float
    bid_noise: float
    clustering: bool
    returns: RunningRange

    saved = ["returns"]

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        self.returns = RunningRange()

    def new_episode(self) -> TracedEpisode:
        return TracedEpisode(self.task, len(self.birth), self.lists.longest)

    @kernel
    def play(self, member: int, episode: TrialEpisode) -> int:
        """The highest bid wins. In a trial, bids are the noisier the less a rule has been tried."""
        lists, first = self.lists, member * self.lists.longest
        if episode.exploring:
            self.cover_gaps(member, episode)
        noise = self.bid_noise * max(self.returns.high - self.returns.low, 1e-100)
        choice, highest = -1, -math.inf
        for slot in range(first, first + lists.length[member]):
            if episode.legal[lists.action[slot]] and lists.conditions.matches(slot, episode.now):
                bid = lists.strength(slot)
                if episode.exploring:
                    tries = lists.credit[slot].experience
                    bid += noise * self.random.normal() / math.sqrt(tries + 1)
                if bid > highest:
                    choice, highest = lists.action[slot], bid
        return choice if choice >= 0 else int(episode.legal.argmax())

    @kernel
    def cover_gaps(self, member: int, episode: TrialEpisode) -> None:
        """Ours: an action with no rule here may get one. In a full set, only if none matches."""
        lists, first = self.lists, member * self.lists.longest
        action, speaks = any_legal(episode.legal, self.random), False
        for slot in range(first, first + lists.length[member]):
            if lists.conditions.matches(slot, episode.now):
                if lists.action[slot] == action:
                    return
                speaks = True
        if lists.length[member] < lists.longest:
            slot = lists.new_rule(member, action)
        elif not speaks:
            slot = first + self.random.below(lists.longest)
            lists.action[slot] = action
            lists.renew(slot)
        else:
            return
        lists.variation.cover(slot, episode.now)
        self.revisions += 1

    @kernel
    def note_action(self, episode: Any) -> None:
        """Every matching rule that agrees with the action has acted."""
        lists, first = self.lists, episode.player * self.lists.longest
        if episode.age == 0:
            episode.trace.acted.size = 0
        for slot in range(first, first + lists.length[episode.player]):
            if lists.action[slot] == episode.action and lists.conditions.matches(slot, episode.now):
                episode.trace.note(DRAFTS + slot - first)

    @kernel
    def note_reward(self, episode: Any, reward: float) -> None:
        episode.trace.earn(reward, self.discount)

    @kernel
    def score(self, episode: Any) -> None:
        self.share_profit(episode)

    @kernel
    def share_profit(self, episode: TracedEpisode) -> None:
        """The set records the return. Each rule that acted moves towards the part that followed."""
        trace, first = episode.trace, episode.player * self.lists.longest
        self.standings.record(episode.player, episode.earned)
        self.returns.note(episode.earned)
        for place in range(trace.acted.size):
            rule = trace.acted.slots[place]
            self.lists.credit_rule(first + rule - DRAFTS, trace.returns[rule], self.learning_rate)
        self.revisions += 1

    @kernel
    def rescaled(self) -> None:
        """If inputs move that no policy can steer, start afresh: old rules would fill the sets."""
        scale = self.layout.scale
        if scale.is_new() and scale.is_independent() and scale.seen > SETTLED_AFTER:
            for member in range(len(self.birth)):
                self.found(member)
                self.register(member)

    @kernel
    def found(self, member: int) -> None:
        """A set starts empty, and covering fills it."""
        self.lists.length[member] = 0

    @kernel
    def cross(self, child: int, mother: int, father: int) -> None:
        """The head and the tail of sorted sets would join one's best rules to the other's worst."""
        lists = self.lists
        if not self.clustering:
            lists.splice(child, mother, father)
            return
        lists.length[child] = 0
        for parent in (mother, father):
            self.cluster(parent)
            lists.append(child, parent, 0, self.random.below(lists.length[parent] + 1))

    @kernel
    def vary(self, child: int, mother: int) -> None:
        self.lists.first_mean = self.standings.mean[mother]
        self.mutate(child)

    @kernel
    def mutate(self, child: int) -> None:
        self.lists.mutate(child, self.example)

    @kernel
    def cluster(self, member: int) -> None:
        """A running episode knows the rules by their places, so it no longer counts."""
        self.lists.sort(member)
        self.births += 1
        self.birth[member] = self.births


class RUDI(LS1):
    """LS1 whose rules earn strengths while their set is on trial. The strongest match decides."""

    Settings: ClassVar[type[ProfitSharingSettings]] = RUDISettings
    _takes_text = False

    def _auto_settings(self) -> dict[str, Any]:
        sized = sized_for(len(self._observations.attributes), self._actions.count)
        return super()._auto_settings() | {
            "population_size": max(32, 2 * self._actions.count),
            "wildcard_probability": sized["wildcard_probability"],
        }

    def _learner_class(self) -> type[Learner]:
        return RUDILearner

    def _champion_slots(self) -> list[int]:
        return sorted(
            super()._champion_slots(), key=lambda slot: -self._learner.lists.strength(slot)
        )

    def _rule(self, record: Record, action: str, slot: int) -> Rule:
        lists = self._learner.lists
        record |= {
            name: lists.credit[name][slot].item() for name in ("mean", "variance", "experience")
        }
        return Rule(record, action, {"strength": lists.strength(slot)}, counts_copies=False)

    def _read_rest(self, unread: Record) -> Any:
        mean = checked_number("mean", unread.pop("mean", 0), -1e150, 1e150)
        variance = checked_number("variance", unread.pop("variance", 0), 0, 1e300)
        experience = checked_number("experience", unread.pop("experience", 0), 0, 2**53, whole=True)
        return mean, variance, experience, 0

    def _store_rest(self, entries: list[CheckedRule]) -> None:
        self._learner.lists.credit[: len(entries)] = [entry.rest for entry in entries]
