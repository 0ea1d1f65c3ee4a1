"""What the ACS2 agent adds to the published algorithm. A setting turns on each addition."""

from typing import Any

import numpy as np

from gymlcs.agents.anticipatory.acs2.effects import MAX_OUTCOMES, UNLISTED
from gymlcs.agents.anticipatory.acs2.learner import ACS2Learner
from gymlcs.agents.anticipatory.bins import as_conditions, per_word, unpack
from gymlcs.agents.anticipatory.learner import ENDS
from gymlcs.compiled import Bools, Floats, Ints, Ints2D, Struct, kernel, require
from gymlcs.compiled.migration import Migrations, add
from gymlcs.encoding.layout import Layout, Percept
from gymlcs.engine.cycle import MAX_REWARD
from gymlcs.engine.episode import Episode, RuleSet, Task
from gymlcs.population.population import DRAFT, MAX_BYTES, NOWHERE

# The latest steps, for experience replay and as starting points for mental acting.


class StepBuffer(Struct):
    """A ring of steps. A situation is packed: its symbols, then the fields that are missing."""

    layout: Layout
    action_count: int
    stored: int
    """How many steps have ever been stored."""
    before: Ints2D
    after: Ints2D
    actions: Ints
    rewards: Floats
    terminated: Bools
    forbidden: Ints2D
    """A bit for each action that was masked after the step."""

    saved = ["stored", "before", "after", "actions", "rewards", "terminated", "forbidden"]

    def __init__(self, layout: Layout, actions: int, capacity: int) -> None:
        self.layout, self.action_count = layout, actions
        mask_words = -(-actions // 64)
        if 8 * capacity * (4 * layout.words + mask_words + 3) > MAX_BYTES:
            raise ValueError(f"buffer_size {capacity:,} needs over {MAX_BYTES // 2**30} GiB")
        self.before = np.zeros((capacity, 2 * layout.words), np.int64)
        self.after = np.zeros_like(self.before)
        self.actions, self.rewards = np.zeros(capacity, np.int64), np.zeros(capacity)
        self.terminated = np.zeros(capacity, bool)
        self.forbidden = np.zeros((capacity, mask_words), np.int64)

    def restored(self) -> None:
        require(self.stored >= 0, "the memory's count is negative")
        require((self.actions >= 0) & (self.actions < self.action_count), "a bad remembered action")
        require(abs(self.rewards) <= MAX_REWARD, "a remembered reward is absurd")
        fields = per_word(self.layout, self.layout.symbol_mask)
        for situations in (self.before, self.after):
            bits, missing = np.hsplit(situations, 2)
            as_conditions(self.layout, fields ^ missing, bits).restored()

    @kernel
    def size(self) -> int:
        return min(self.stored, len(self.actions))

    @kernel
    def store(
        self, before: Percept, action: int, reward: float, after: Percept, end: bool, legal: Bools
    ) -> None:
        step = self.stored % len(self.actions)
        self.stored += 1
        _pack(before, self.before[step])
        _pack(after, self.after[step])
        self.actions[step], self.rewards[step], self.terminated[step] = action, reward, end
        for word in range(self.forbidden.shape[1]):
            self.forbidden[step, word] = 0
        for other in range(len(legal)):
            self.forbidden[step, other >> 6] |= int(not legal[other]) << (other & 63)

    @kernel
    def recall(self, step: int, before: Percept, after: Percept, legal: Bools) -> None:
        _unpack(self.before[step], before)
        _unpack(self.after[step], after)
        for action in range(len(legal)):
            legal[action] = self.forbidden[step, action >> 6] >> (action & 63) & 1 == 0


@kernel
def _pack(percept: Percept, row: Ints) -> None:
    words = len(percept.bits)
    for word in range(words):
        row[word], row[words + word] = percept.bits[word], ~percept.known[word]


@kernel
def _unpack(row: Ints, percept: Percept) -> None:
    words = len(percept.bits)
    for word in range(words):
        percept.bits[word], percept.known[word] = row[word], ~row[words + word]
    unpack(percept)


# The anticipatory learning process with `sparing_specialization` and `enhanced_effects`.


SLOWEST_SHARE = 0.1
"""An enhanced rule averages over noise, so its rate sinks to this share of the learning rate."""


@kernel
def learn_sparingly(learner: Any, niche: RuleSet, action: int) -> None:
    """No children are made in a step that an enhanced rule, or an unmarked one, accounts for."""
    effects, marks, tested = learner.effects, learner.marks, learner.tested
    marks.attend(learner.before)
    learner.population.select(niche, action, tested)
    enhanced = explained = False
    for place in range(tested.size):
        enhanced |= effects.is_enhanced(tested.slots[place])
        explained |= learner.sparing_specialization and explains(learner, tested.slots[place])
    anticipated = enhanced
    for place in range(tested.size):
        slot = tested.slots[place]
        if learner.is_gone(slot, tested):
            continue
        learner.population.rules[slot].experience += 1
        right = effects.find_seen(slot) != UNLISTED
        anticipated |= right
        if effects.is_enhanced(slot):
            enhanced_case(learner, slot, niche)
        elif enhanced and learner.is_specific(slot):
            learner.remove(slot, niche)
        elif enhanced or explained:
            childless_case(learner, slot, niche, right)
        elif right:
            enhanced = learner.enhanced_effects and marks.is_only_here(slot)
            learner.expected_case(slot, niche)
            if enhanced:
                enhance(learner, slot, niche)
        else:
            learner.unexpected_case(slot, niche)
    if not anticipated:
        learner.cover_effect(niche, action)


@kernel
def explains(learner: Any, slot: int) -> bool:
    """Whether a rule that has never been wrong anticipates `effects.seen`."""
    return not learner.marks.is_marked(slot) and learner.effects.find_seen(slot) != UNLISTED


@kernel
def childless_case(learner: Any, slot: int, niche: RuleSet, right: bool) -> None:
    if not right:
        learner.discredit(slot)
        learner.remove_if_inadequate(slot, niche)
    elif not (learner.marks.is_marked(slot) and learner.marks.differs(slot)):
        learner.update_quality(slot, 1.0)


@kernel
def enhance(learner: Any, slot: int, niche: RuleSet) -> None:
    """A rule was right where alone it has failed, so no condition can tell the outcomes apart."""
    learner.conceive(slot)
    learner.specify_all(DRAFT)
    learner.population.consequent[DRAFT, 0] = 1
    learner.population.join(niche, learner.insert(DRAFT))


@kernel
def enhanced_case(learner: Any, slot: int, niche: RuleSet) -> None:
    """An enhanced rule is right if it lists the outcome. If not, a longer list replaces it."""
    outcome = learner.effects.find_seen(slot)
    learner.update_quality(slot, 0.0 if outcome == UNLISTED else 1.0)
    if outcome == UNLISTED:
        learner.population.copy(slot, DRAFT)
        outcome = learner.effects.list_seen(DRAFT)
        learner.remove(slot, niche)
        slot = learner.insert(DRAFT)
        learner.population.join(niche, slot)
    experience = learner.population.rules[slot].experience
    rate = max(1.0 / max(experience, 1), SLOWEST_SHARE * learner.learning_rate)
    learner.effects.count_in(slot, outcome, rate)


# Learning without acting: experience replay and mental acting.


@kernel
def recall(learner: Any) -> int:
    """Put a random remembered step into `before`, `after` and `replayed`."""
    replayed, step = learner.replayed, learner.random.below(learner.memory.size())
    learner.memory.recall(step, learner.before, learner.after, replayed.legal)
    replayed.action = learner.memory.actions[step]
    learner.population.match(learner.before, replayed.match_set)
    learner.commit(replayed)
    return step


@kernel
def replay(learner: Any) -> None:
    step = recall(learner)
    learner.learn_step(
        learner.replayed, learner.memory.rewards[step], learner.memory.terminated[step]
    )


@kernel
def act_mentally(learner: Any) -> None:
    """Take a remembered action again in the mind: outcomes and reward come from the model."""
    recall(learner)
    replayed, effects = learner.replayed, learner.effects
    slot = learner.most_reliable(replayed.action_set, replayed.action)
    if slot == NOWHERE:
        return
    total, future, staying = 1e-300, 0.0, 0.0
    for outcome in range(effects.count(slot)):
        chance = learner.population.extra[slot, outcome]
        total += chance
        if effects.signals(slot, outcome) & ENDS:
            continue
        if effects.apply(slot, outcome, learner.before, learner.after) or not learner.refine_values:
            future += chance * learner.worth_after(replayed)
        else:
            staying += chance
    payoff = learner.population.rules[slot].immediate_reward + learner.discount * future / total
    for place in range(replayed.action_set.size):
        slot = replayed.action_set.slots[place]
        own = staying / total * learner.discount * learner.population.rules[slot].prediction
        learner.reinforce(slot, payoff + own)  # as in `learn_refined_payoff`, as far as it stays


# `refine_values`: payoffs that stay right where one effect holds in places of unequal worth.


PAYOFF_TOLERANCE = 0.01
"""Payoffs that differ by more than this share are too different for one rule."""
NOISY_UPDATES = 20.0
"""An enhanced rule's rate is this over its experience, within its limits."""


@kernel
def learn_refined_payoff(learner: Any, episode: Episode, reward: float, terminated: bool) -> None:
    """After a step that stays in place, a rule's next value is its own r: the worth of repeating
    its action. That is the same wherever the rule applies, so a general rule about walking into
    walls cannot carry value from good places to poor ones.
    """
    niche, stayed = episode.action_set, learner.effects.stayed()
    payoff = reward if stayed else learner.payoff(episode, reward, terminated)
    split_mixed_payoff(learner, niche, reward, payoff, stayed)
    for place in range(niche.size):
        slot = niche.slots[place]
        if stayed:
            payoff = learner.target(reward, learner.population.rules[slot].prediction, False)
        learner.reinforce(slot, payoff)


@kernel
def refined_rate(learner: Any, slot: int) -> float:
    """Young rules learn faster than β, and old enhanced ones slower."""
    rate, share = learner.learning_rate, 1.0 / max(learner.population.rules[slot].experience, 1)
    if learner.effects.is_enhanced(slot):
        rate = min(rate, max(NOISY_UPDATES * share, SLOWEST_SHARE * rate))
    return max(rate, share)


@kernel
def split_mixed_payoff(
    learner: Any, niche: RuleSet, reward: float, payoff: float, stayed: bool
) -> None:
    """Situations with one effect may differ in worth, which the ALP cannot see. If a reliable
    rule misses the payoff against the drift of its own errors, so that it is not merely
    catching up, this situation gets a rule of its own.
    """
    population, speaker = learner.population, niche.slots[0]
    for place in range(1, niche.size):
        if learner.trust(niche.slots[place]) > learner.trust(speaker):
            speaker = niche.slots[place]
    if niche.size == 0 or learner.is_specific(speaker) or learner.effects.is_enhanced(speaker):
        return
    rule = population.rules[speaker]
    expected = rule.immediate_reward if stayed else rule.prediction
    error = payoff - expected
    reversal = stayed or error * rule.drift < 0.0
    if reversal and abs(error) > PAYOFF_TOLERANCE * abs(expected) and learner.is_reliable(speaker):
        learner.conceive(speaker)
        learner.effects.adopt_seen(DRAFT, learner.before)
        learner.specify_all(DRAFT)
        if population.find(DRAFT) == NOWHERE:
            population.join(niche, learner.insert(DRAFT))


# The learner of the ACS2 agent: the published one, with a switch for each addition.


class ExtendedLearner(ACS2Learner):
    sparing_specialization: bool
    enhanced_effects: bool
    refine_values: bool
    replay_steps: int
    mental_steps: int

    memory: StepBuffer
    replayed: Episode
    """The sets, mask and values of a step that is replayed or imagined."""

    saved = ["memory"]
    migrations = Migrations("ACS2", add("bins"))

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config, MAX_OUTCOMES if config.enhanced_effects else 1)
        if self.refine_values:
            self.initial_prediction = 0.0
        capacity = config.buffer_size if self.replay_steps or self.mental_steps else 1
        self.memory = StepBuffer(self.bins.layout, task.actions, capacity)
        self.replayed = self.new_episode()

    @kernel
    def forget(self) -> None:
        self.delete_all()
        self.memory.stored = 0

    @kernel
    def learn_model(self, niche: RuleSet, action: int) -> None:
        learn_sparingly(self, niche, action)

    @kernel
    def vote(self, slot: int, percept: Percept) -> tuple[float, float]:
        if self.refine_values:
            return self.population.rules[slot].prediction, self.trust(slot)
        return self.vote_for_change(slot)

    @kernel
    def learn_payoff(self, episode: Episode, reward: float, terminated: bool) -> None:
        if self.refine_values:
            learn_refined_payoff(self, episode, reward, terminated)
        else:
            self.q_learn(episode, reward, terminated)

    @kernel
    def reinforce(self, slot: int, payoff: float) -> None:
        rule = self.population.rules[slot]
        error = payoff - rule.prediction
        rule.prediction += self.rate(slot) * error
        rule.drift += self.learning_rate * (error - rule.drift)

    @kernel
    def rate(self, slot: int) -> float:
        return refined_rate(self, slot) if self.refine_values else self.learning_rate

    @kernel
    def reflect(self, episode: Episode, reward: float, terminated: bool) -> None:
        thinking = self.replay_steps + self.mental_steps > 0
        if thinking or self.refine_values:
            episode.prepared_at = 0  # the match set of the bootstrap may be out of date
        if thinking:
            before, after = self.before, self.after
            self.memory.store(before, episode.action, reward, after, terminated, episode.legal)
        for _ in range(self.replay_steps):
            replay(self)
        for _ in range(self.mental_steps):
            act_mentally(self)
