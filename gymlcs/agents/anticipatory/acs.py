"""ACS, the first anticipatory classifier system (Stolzmann 1998). One rule acts and learns."""

from typing import Annotated, Any

from gymlcs.agents.anticipatory.acs2.effects import UNLISTED
from gymlcs.agents.anticipatory.acs2.family import ModelAgent
from gymlcs.agents.anticipatory.acs2.model import ModelLearner
from gymlcs.agents.anticipatory.acs2.settings import ACS2Settings
from gymlcs.compiled import kernel
from gymlcs.encoding.layout import Percept
from gymlcs.engine import settings as shared
from gymlcs.engine.agent import Info
from gymlcs.engine.episode import NO_ACTION, Episode, RuleSet
from gymlcs.engine.given_rules import Record
from gymlcs.engine.learner import Learner, best
from gymlcs.engine.settings import borrowed, setting
from gymlcs.population.equations import widrow_hoff
from gymlcs.population.population import DRAFT, NOWHERE

_AS_IN_ACS2 = (
    *("population_size", "observation_bins", "learning_rate"),
    *("inadequacy_threshold", "reliability_threshold"),
)


class ACSSettings(borrowed(ACS2Settings, *_AS_IN_ACS2)):  # type: ignore[misc]
    """The basic algorithm. Its two switches are off in `classic`."""

    exploration_rate: shared.ExplorationRate = 0.5
    bid_ratio: Annotated[float, setting("The step size of a rule's payoff.", "b_r", gt=0, le=1)] = (
        0.01
    )
    discount: shared.Discount = 1.0
    initial_prediction: Annotated[float, setting("The payoff of an action's first rule.")] = 0.5
    specify_unchanging: Annotated[
        bool, setting("A marked rule that is right gets a child that avoids its mark.")
    ] = False
    anticipate_endings: Annotated[
        bool, setting("An effect also says whether the episode ends, and the reward's sign.")
    ] = False


class ACSLearner(ModelLearner):
    """An episode's action set holds the one rule that acted, until that rule has been paid."""

    bid_ratio: float
    discount: float
    specify_unchanging: bool
    anticipate_endings: bool
    chosen: int
    """From `choose` to `commit`."""

    # Acting

    @kernel
    def prepare(self, episode: Episode) -> None:
        """Each action has a first rule, which matches everything and expects no change."""
        self.match_and_predict(episode)
        covered = False
        for action in range(self.actions):
            self.covers[action] = NOWHERE
            if episode.weights[action] < 0.0:
                self.covers[action], covered = self.first_rule(action), True
        if covered:
            self.population.join_each(episode.match_set, self.covers)
            self.form_prediction_array(episode)

    @kernel
    def first_rule(self, action: int) -> int:
        self.new_draft(action)
        return self.insert(DRAFT)

    @kernel
    def vote(self, slot: int, percept: Percept) -> tuple[float, float]:
        rule = self.population.rules[slot]
        return rule.quality * rule.prediction, 1.0

    @kernel
    def choose(self, episode: Episode) -> int:
        self.chosen = self.choose_rule(episode, NO_ACTION)
        return self.population.rules[self.chosen].action

    @kernel
    def choose_rule(self, episode: Episode, given: int) -> int:
        """With chance ε any matching rule, and else one of the highest q · r."""
        at_random = episode.exploring and self.random.chance(self.exploration_rate)
        found, highest, ties = NOWHERE, 0.0, 0
        for place in range(episode.match_set.size):
            slot = episode.match_set.slots[place]
            action = self.population.rules[slot].action
            if episode.legal[action] if given == NO_ACTION else action == given:
                value = 0.0 if at_random else self.vote(slot, episode.now)[0]
                if found == NOWHERE or value > highest:
                    highest, ties = value, 0
                ties += value == highest
                if value == highest and self.random.below(ties) == 0:
                    found = slot
        if found == NOWHERE:  # only if a full population has just lost them
            found = self.first_rule(
                best(episode.predictions, episode.legal) if given == NO_ACTION else given
            )
        return found

    @kernel
    def commit(self, episode: Episode) -> None:
        """The bucket brigade: the rule that acts pays the one before it."""
        slot = self.choose_rule(episode, episode.action) if episode.forced else self.chosen
        self.pay(episode.action_set, self.discount * self.population.rules[slot].prediction)
        self.population.join(episode.action_set, slot)

    @kernel
    def pay(self, actor: RuleSet, payoff: float) -> None:
        self.population.prune(actor)
        if actor.size:
            rule = self.population.rules[actor.slots[0]]
            rule.prediction = widrow_hoff(rule.prediction, payoff, self.bid_ratio)
        actor.size = 0

    # Learning

    @kernel
    def learn(self, episode: Episode, reward: float, terminated: bool, truncated: bool) -> None:
        self.recall_step(episode)
        if episode.action_set.size:
            signals = self.anticipate_endings
            self.effects.witness(self.before, self.after, reward * signals, terminated and signals)
            self.marks.attend(self.before)
            self.compare(episode.action_set.slots[0])
        if reward != 0.0 or terminated:
            self.pay(episode.action_set, reward)

    @kernel
    def compare(self, slot: int) -> None:
        """The four cases: useless, expected, correctable and not correctable."""
        self.population.rules[slot].experience += 1
        if not self.effects.seen.any():
            self.fail(slot)
        elif self.effects.find_seen(slot) != UNLISTED:
            self.update_quality(slot, 1.0)
            if self.specify_unchanging and self.marks.is_marked(slot) and self.marks.differs(slot):
                self.conceive(slot)
                self.marks.specialise(slot, DRAFT, self.before)
                self.add_if_new()
        elif self.effects.is_correctable(slot):
            self.conceive(slot)
            self.effects.adopt_seen(DRAFT, self.before)
            self.add_if_new()
        else:
            self.fail(slot)

    @kernel
    def fail(self, slot: int) -> None:
        """The first rules, which alone expect no change, are never deleted."""
        self.discredit(slot)
        inadequate = self.population.rules[slot].quality < self.inadequacy_threshold
        if inadequate and self.effects.anticipates_change(slot):
            self.change_copies(slot, -self.population.rules[slot].numerosity)


class ACS(ModelAgent):
    """Stolzmann's anticipatory classifier system, the parent of `ACS2`: a model by four cases."""

    Settings = ACSSettings

    def plan(self, observation: Any, goal: Any = None, *, info: Info = None) -> list[Any] | None:
        """As `ACS2.plan`. It needs a goal unless the rules anticipate endings."""
        if goal is None and not self._learner.anticipate_endings:
            raise ValueError("plan needs a goal, or an agent with anticipate_endings=True")
        return super().plan(observation, goal, info=info)

    def _record(self, slot: int) -> Record:
        record = super()._record(slot)
        del record["immediate_reward"]
        return record

    def _auto_settings(self) -> dict[str, Any]:
        return {
            "learning_rate": 0.1,
            "bid_ratio": 0.2,
            "discount": 0.9,
            "initial_prediction": 0.0,
            "specify_unchanging": True,
            "anticipate_endings": True,
        }

    def _learner_class(self) -> type[Learner]:
        return ACSLearner
