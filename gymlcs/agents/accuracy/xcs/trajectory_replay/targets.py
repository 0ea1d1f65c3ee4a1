"""What replayed steps are trained towards."""

from gymlcs.compiled import kernel


@kernel
def traced_value(value: float, onward: float, trace_decay: float) -> float:
    """(1 - λ) V' + λ G': the next step's best value and its return, as a λ-return mixes them."""
    return value + trace_decay * (onward - value)


@kernel
def attainable(
    payoff: float, lowest_reward: float, highest_reward: float, discount: float
) -> float:
    """Clip a return to what the rewards seen could sum to: lines extrapolate, and feed on it."""
    horizon = 1.0 / max(1.0 - discount, 1e-6)
    lowest = min(lowest_reward, lowest_reward * horizon)
    return min(max(payoff, lowest), max(highest_reward, highest_reward * horizon))


@kernel
def with_wider_gap(payoff: float, gap: float, widening: float, payoff_range: float) -> float:
    """Advantage learning (Baird 1995; Bellemare et al. 2016): P = G - α (V - Q).

    The best action keeps its value and the others sink, out of reach of the rules' errors.
    """
    return payoff - widening * min(gap, payoff_range)
