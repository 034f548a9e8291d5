"""Which rows a classifier's probabilities say are most worth a reviewer's time."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

_PRIOR_ROWS = 2
_ERROR_RATE = 0.05


def rarity(probabilities: Floats, counts: Floats) -> Floats:
    """How much of a class each row is expected to add: the sum of p(c) / n(c) over the classes.

    One more row is worth most to the class with the fewest, so likely rare rows come first.

    Args:
        probabilities: (rows, classes).
        counts: (classes,), the size of each class.
    """
    return probabilities @ (1 / np.maximum(counts, 1))


def support(probabilities: Floats, labels: Integers, contexts: Iterable[Integers]) -> Floats:
    """The probability of each row's own label, given the model and the labels around it.

    A model that is out of fold has seen no label of the row's paper, so those are fresh evidence.
    Each class is scaled by how often it occurs in the row's context, over how often the model
    expects it there: what the model knew already is not counted twice. The row itself is left out.

    Args:
        probabilities: (rows, classes), from models that did not train on the row.
        labels: (rows,), the index of each row's label.
        contexts: Each (rows,), equal where rows have the same context, such as the previous label.
    """
    given = np.eye(probabilities.shape[1])[labels]
    for context in contexts:
        seen, expected = (
            _others(values, context) + _PRIOR_ROWS for values in (given, probabilities)
        )
        probabilities = probabilities * seen / expected
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities[np.arange(len(labels)), labels]


def probably_wrong(classes: int) -> float:
    """The support below which a label is likelier wrong than right, if one in twenty is wrong.

    Errors alone give every label the probability rate / (classes - 1). This is twice that.
    """
    return 2 * _ERROR_RATE / (classes - 1)


def _others(values: Floats, context: Integers) -> Floats:
    """For each row, the sum of the values of the other rows in its context."""
    totals = np.zeros((context.max(initial=0) + 1, values.shape[1]))
    np.add.at(totals, context, values)
    return totals[context] - values
