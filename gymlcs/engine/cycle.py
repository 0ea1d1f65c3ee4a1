"""The compiled calls behind `act`, `observe` and `predict`: one each, for every system.

Python has offered the observation to the episode, or put it on a tray. They refuse with a negative
code before they change anything.
"""

from gymlcs.compiled import Bools, Floats2D, Ints, kernel
from gymlcs.engine.episode import NO_ACTION, Episode
from gymlcs.engine.learner import Learner
from gymlcs.engine.tray import Tray

OUT_OF_TURN, BAD_OBSERVATION, EMPTY_MASK, BAD_REWARD, BAD_STATE = range(-1, -6, -1)
TABLE_FULL = 1
"""No refusal: `observe` has learned its step, and there is something to warn of."""
MAX_REWARD = 1e100


@kernel
def refusal(episode: Episode, masked: bool) -> int:
    if episode.layout.first_fault(episode.offered) >= 0:
        return BAD_OBSERVATION
    return EMPTY_MASK if masked and not episode.offers_an_action() else 0


@kernel
def act(
    learner: Learner, episode: Episode, tray: Tray, masked: bool, explore: bool, forced: int
) -> int:
    tray.unload(episode.offered)
    code = OUT_OF_TURN if episode.pending else refusal(episode, masked)
    if code:
        return code
    starting = not episode.running
    if starting:
        episode.begin()
        learner.episodes += 1
        every = learner.exploit_every
        episode.exploit_trial = every > 0 and learner.episodes % every == 0
    if starting or episode.is_news():
        episode.look()
    if learner.layout.scale.watch(episode.now.values):
        learner.rescaled()
    episode.take_mask(masked)
    episode.exploring = explore and not episode.exploit_trial
    if episode.prepared_at != learner.version:
        learner.prepare(episode)
    episode.forced = forced != NO_ACTION
    episode.action = forced if episode.forced else learner.choose(episode)
    learner.commit(episode)
    episode.pending = True
    return episode.action


@kernel
def observe(
    learner: Learner,
    episode: Episode,
    tray: Tray,
    masked: bool,
    reward: float,
    terminated: bool,
    truncated: bool,
) -> int:
    tray.unload(episode.offered)
    code = refusal(episode, masked) if episode.pending else OUT_OF_TURN
    if code:
        return code
    if not abs(reward) <= MAX_REWARD:
        return BAD_REWARD
    episode.advance()
    episode.take_mask(masked)
    learner.steps += 1
    learner.version += 1
    learner.layout.scale.note_step(terminated)
    paid_for = episode.steps if terminated or truncated else 1  # a last reward may be a prize
    believed = learner.freak_rewards.believed(reward, paid_for)
    learner.learn(episode, believed, terminated, truncated)
    episode.pending = False
    episode.running = not (terminated or truncated)
    if episode.exploit_trial:
        learner.trials.note_step(episode, reward, learner.steps)
    if learner.table_overflowed and not learner.overflow_told:
        learner.overflow_told = True
        return TABLE_FULL
    return 0


@kernel
def predict(
    learner: Learner,
    episode: Episode,
    rows: Floats2D,
    masks: Bools,
    memory: Floats2D,
    starts: Bools,
    deterministic: bool,
    actions: Ints,
    outputs: Floats2D,
) -> int:
    """Fill `actions` and `outputs`, and update `memory`. `masks` has one for each row, or none."""
    masked = len(masks) > 0
    for member in range(len(rows)):
        for position in range(episode.observed):
            episode.offered[position] = rows[member, position]
        for action in range(learner.actions if masked else 0):
            episode.offered_mask[action] = masks[member * learner.actions + action]
        code = refusal(episode, masked)
        if code:
            return code
        episode.begin()
        if starts[member]:
            episode.look()
        elif episode.recall_memory(memory[member]):
            episode.advance()
        else:
            return BAD_STATE
        episode.take_mask(masked)
        episode.action = actions[member] = learner.decide(episode, deterministic)
        for output in range(len(episode.outputs)):
            outputs[member, output] = episode.outputs[output]
        if memory.shape[1]:
            episode.store_memory(memory[member])
    return 0
