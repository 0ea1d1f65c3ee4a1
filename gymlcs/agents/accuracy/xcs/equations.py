"""The equations of XCS, after Butz and Wilson's algorithmic description (2002)."""

from gymlcs.compiled import kernel


@kernel
def averaging_rate(experience: int, learning_rate: float) -> float:
    """MAM: a plain average of the first 1/β updates, and then the Widrow-Hoff rule."""
    return max(1.0 / experience, learning_rate)


@kernel
def accuracy(error: float, threshold: float, falloff: float, power: int) -> float:
    """κ = 1 below ε₀, and α (ε / ε₀)^-ν from there on."""
    ratio, result = threshold / max(error, threshold), falloff
    for _ in range(power):
        result *= ratio
    return 1.0 if error < threshold else result


@kernel
def deletion_vote(
    set_size: float, numerosity: int, fitness: float, mean_fitness: float, share: float
) -> float:
    """Kovacs's scheme (1999): the niche's size, raised for a rule below δ of the mean fitness."""
    unfit = fitness < share * mean_fitness * numerosity
    return (
        set_size * numerosity * max(unfit * (mean_fitness * numerosity / max(fitness, 1e-200)), 1.0)
    )
