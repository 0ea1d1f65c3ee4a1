"""Equations that several families of systems use."""

from gymlcs.compiled import kernel


@kernel
def widrow_hoff(estimate: float, target: float, rate: float) -> float:
    """One step towards a target. It snaps to zero before floats turn subnormal, and slow."""
    estimate += rate * (target - estimate)
    return estimate if abs(estimate) > 1e-150 else 0.0
