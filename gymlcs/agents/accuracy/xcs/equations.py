"""The equations of XCS, after Butz and Wilson's algorithmic description (2002)."""

from gymlcs.compiled import kernel


@kernel
def averaging_rate(experience: int, learning_rate: float) -> float:
    """MAM: a plain average of the first 1/β updates, and then the Widrow-Hoff rule."""
    return max(1.0 / experience, learning_rate)


@kernel
def accuracy(error: float, threshold: float, falloff: float, power: int) -> float:
    """κ = 1 below ε₀, and α (ε / ε₀)^-ν from there on."""
    if error < threshold:
        return 1.0
    ratio, result = threshold / error, falloff
    for _ in range(power):
        result *= ratio
    return result


@kernel
def deletion_vote(
    set_size: float, numerosity: int, fitness: float, mean_fitness: float, share: float
) -> float:
    """Kovacs's scheme (1999): the niche's size, raised for a rule below δ of the mean fitness."""
    vote = set_size * numerosity
    if fitness < share * mean_fitness * numerosity:
        vote *= mean_fitness * numerosity / max(fitness, 1e-200)
    return vote
