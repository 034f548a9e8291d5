"""How far reviewers agree beyond chance, and how sure a share from a sample is."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def krippendorff_alpha(units: Iterable[Sequence[str]]) -> float | None:
    """Alpha for nominal data: 1 - observed / expected disagreement; None where it is undefined.

    Each unit is the answers given on one item. Those with fewer than two say nothing.
    """
    totals: Counter[str] = Counter()
    observed = 0.0
    for unit in units:
        if len(unit) > 1:
            totals.update(unit)
            observed += _unequal_pairs(Counter(unit)) / (len(unit) - 1)
    expected = _unequal_pairs(totals)
    return 1 - (totals.total() - 1) * observed / expected if expected else None


def cohen_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Kappa for two reviewers: (p_observed - p_chance) / (1 - p_chance); None if undefined."""
    size = len(pairs)
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    chance = sum(count * second[answer] for answer, count in first.items())
    agreed = sum(a == b for a, b in pairs)
    return (size * agreed - chance) / (size**2 - chance) if chance < size**2 else None


def wilson_interval(hits: int, size: int) -> tuple[float, float]:
    """The 95% score interval of a share, which stays sound for small samples and shares near 1."""
    centre = hits + _Z**2 / 2
    spread = _Z * sqrt(hits * (size - hits) / size + _Z**2 / 4)
    return max(0, (centre - spread) / (size + _Z**2)), min(1, (centre + spread) / (size + _Z**2))


def _unequal_pairs(counts: Counter[str]) -> int:
    return counts.total() ** 2 - sum(count**2 for count in counts.values())
