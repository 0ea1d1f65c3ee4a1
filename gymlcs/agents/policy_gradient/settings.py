"""The settings of PGCS, and its tuned constants. It has no paper, so its presets hardly differ."""

from typing import Annotated

from gymlcs.engine import settings as shared
from gymlcs.engine.settings import count, setting

MOST_TESTS = 8


class PGCSSettings(shared.SpaceSettings):
    population_size: shared.PopulationSize = 300
    learning_rate: shared.LearningRate = 0.01
    discount: shared.Discount = 0.99
    trace_decay: Annotated[
        float, setting("λ: how far back a surprise is credited to earlier steps.", ge=0, le=1)
    ] = 0.9
    batch_size: Annotated[
        int, count("The steps between two updates of the rules.", least=16, most=65_536)
    ] = 1024
    max_tests: Annotated[int, count("The most tests in a rule.", least=1, most=MOST_TESTS)] = 5
    offspring: Annotated[int, count("The new rules after each batch.", most=256)] = 8
    novelty: Annotated[
        float, setting("The bonus for a new observation, as a share of a large reward.", ge=0, le=1)
    ] = 0.005
    imitation: Annotated[
        float, setting("The weight of imitating its own good episodes.", ge=0, le=100)
    ] = 1.0
    memory: Annotated[
        bool, setting("Let rules test what a grid has shown earlier in the episode.")
    ] = False
    schedule_steps: Annotated[
        int | None, count("The steps over which learning cools; by default it does not.", least=1)
    ] = None
    grid: shared.GridPart = False
    units: shared.Units = False


# Credit
SHORT_TRACE = 0.75
"""For coarse steps, such as a whole cell at a time: what an action brings about soon shows."""
LONGEST_HORIZON = 1000
"""Keeps the value finite where there is no discount and no episode ends."""
EPOCHS, MINIBATCHES = 4, 4
CLIP = 0.2
"""A step stops pushing once its action's probability has changed by this share."""
LARGEST_RATIO = 3.0
PULL_TO_UNIFORM = 0.005
"""Without it, a policy that has settled on a wrong action before any reward never tries another."""
LEAST_SPREAD = 0.02
"""Advantages are divided by at least this share of a large reward. In a batch with no reward,
dividing by their own spread would magnify the critic's noise."""
COOLEST = 0.02
"""The share of the learning rate, and of that pull, which is left after `schedule_steps`."""
AMPLE_SCHEDULE, MOST_HASTE = 400_000, 4
"""A shorter schedule gets smaller batches and a higher rate, by the root of how much shorter."""
MOMENTUM, SQUARES_DECAY, ADAM_EPSILON = 0.9, 0.99, 1e-4
RECENT_BATCHES = 5
"""A large reward is the median of the largest in so many batches, so that no outlier sets it."""

# Self-imitation
MEMORY_SIZE = 2048
IMITATED_SHARE = 8
"""One remembered step is drawn for so many steps of a batch."""
LONGEST_PATH = 512

# Discovery
PARENTS_PER_CHILD = 2
PRIOR_SAMPLES = 10.0
"""Added to a test's support, so that a few lucky steps do not make a rule."""
QUANTILES = 16
"""Each batch offers thresholds that cut every real value into so many equal parts."""
YOUTH = 5
"""The batches for which a new rule is safe from deletion."""
SHARE_RATE = 0.2

# Novelty
NOVELTY_OF_PLACES = 0.1
"""Among moving objects every observation is new, so visits to my own place are counted."""
COUNTERS, EPISODE_MARKS = 2**18, 2**12
"""Visits are counted by hash in a table of fixed size; a rare collision only loses a bonus."""
