"""How far reviewers agree beyond chance, and how sure a share from a sample is."""

from collections import Counter
from collections.abc import Iterable, Sequence

from scipy.stats import binomtest
from sklearn.metrics import cohen_kappa_score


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
    """Kappa for two reviewers; None where it is undefined, as both only ever gave one answer."""
    if len({answer for pair in pairs for answer in pair}) < 2:
        return None
    return float(cohen_kappa_score(*zip(*pairs, strict=True)))


def wilson_interval(hits: int, size: int) -> tuple[float, float]:
    """The 95% score interval of a share, which stays sound for small samples and shares near 1."""
    low, high = binomtest(hits, size).proportion_ci(method="wilson")
    return float(low), float(high)


def _unequal_pairs(counts: Counter[str]) -> int:
    return counts.total() ** 2 - sum(count**2 for count in counts.values())
