"""A second reading of a paper, from its first sentence to its last and back.

The chain knows only the previous label. This small recurrent network reads each sentence's clues,
common words and heading, so it can remember that "we propose" came two sentences ago, or that this
subsection is a part of the experiments.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse
from scipy.special import expit

from classify.decision.chains import following_of, steps_of
from classify.scores import Floats, Integers

READER_FILE = "reader.safetensors"
COMMON_TERMS = 3000


def words_read(headings: sparse.csr_array, terms: sparse.csr_array) -> sparse.csr_array:
    """The heading's words, then the commonest of the wording's terms."""
    return sparse.hstack([headings, terms[:, :COMMON_TERMS]], format="csr")


@dataclass(frozen=True)
class Reader:
    """One hidden layer, and an LSTM each way over it. It adds to a row's own logits.

    The `weights` are those of `classify.decision.schooling.Pupil`, which is the same in PyTorch.
    """

    weights: dict[str, Floats]

    def correction(self, clues: Floats, words: sparse.csr_array, previous: Integers) -> Floats:
        """What to add to each class's logit, (rows, classes)."""
        weights = self.weights
        hidden = clues @ weights["clues.weight"].T + words @ weights["words.weight"]
        hidden = np.maximum(hidden + weights["clues.bias"], 0)
        direct, both = np.split(weights["last.weight"].T, [hidden.shape[1]])
        onward, back = np.split(both, 2)
        found: Floats = hidden @ direct + weights["last.bias"]
        found += self._recur("onward", hidden, previous) @ onward
        found += self._recur("back", hidden, following_of(previous)) @ back
        return found

    def _recur(self, name: str, inputs: Floats, previous: Integers) -> Floats:
        """An LSTM over all papers at once. The spare last row is the zeros that -1 points to."""
        entering, passing, *biases = (
            self.weights[f"{name}.{part}_l0"].astype(float)
            for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        states, cells = np.zeros((2, len(inputs) + 1, passing.shape[1]))
        for rows in [np.flatnonzero(previous < 0), *steps_of(previous)]:
            gates = inputs[rows] @ entering.T + states[previous[rows]] @ passing.T + sum(biases)
            take, keep, news, show = gates.reshape(len(rows), 4, -1).swapaxes(0, 1)
            cells[rows] = expit(keep) * cells[previous[rows]] + expit(take) * np.tanh(news)
            states[rows] = expit(show) * np.tanh(cells[rows])
        found: Floats = states[:-1]
        return found

    def write(self, folder: Path) -> None:
        """Write the weights as safetensors."""
        save_file(self.weights, folder / READER_FILE)

    @classmethod
    def read(cls, folder: Path) -> "Reader":
        """What `write` wrote."""
        return cls(load_file(folder / READER_FILE))
