"""A second opinion from the very words: logistic regression on TF-IDF.

A rare class often has set phrases ("paves the way for") that a network, with thirty examples, does
not pick out from their subject matter.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from math import isqrt
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse
from scipy.special import log_softmax

from classify.decision.regression import regress
from classify.scores import Floats, Integers

TERMS_FILE = "wording.json"
WEIGHTS_FILE = "wording.safetensors"
MOST_TERMS = 50_000
FREEDOM = 10.0
STEM = 5
OPENING = 5

_WORD = re.compile(r"\w+|[^\w\s]")
_NUMBER = re.compile(r"\d+")


def terms_of(text: str) -> set[str]:
    """Words and punctuation, their stems, pairs and endings, the opening words, and the length."""
    words = _WORD.findall(_NUMBER.sub("0", text.casefold()))
    stems, long = [word[:STEM] for word in words], [word for word in words if len(word) > STEM]
    return {
        *stems,
        *long,
        *map(" ".join, pairwise(["^", *stems])),
        *[f"opens with {stem}" for stem in stems[:OPENING]],
        *[f"ends in {word[-3:]}" for word in long],
        f"length is {isqrt(len(words) + 1)}",
    }


@dataclass(frozen=True)
class Vocabulary:
    """The terms that occur in two training rows or more, with their inverse frequencies."""

    columns: dict[str, int]
    idf: Floats

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Vocabulary":
        """The commonest terms of `texts`."""
        counts = Counter(chain.from_iterable(map(terms_of, texts)))
        ranked = sorted((-count, term) for term, count in counts.items() if count > 1)[:MOST_TERMS]
        terms = [term for _, term in ranked] or ["no term twice"]
        idf = 1 + np.log((len(texts) + 1) / np.array([counts[term] + 1 for term in terms]))
        return cls({term: column for column, term in enumerate(terms)}, idf)

    def features(self, texts: Sequence[str]) -> sparse.csr_array:
        """Each text's TF-IDF, of unit length, (texts, terms)."""
        find = self.columns.get
        found = [[n for n in map(find, terms_of(text)) if n is not None] for text in texts]
        sizes = np.fromiter(map(len, found), np.int64, len(found))
        columns = np.fromiter(chain.from_iterable(found), np.int32)
        matrix = sparse.csr_array(
            (self.idf[columns], columns, np.r_[0, sizes.cumsum()]), (len(texts), len(self.idf))
        )
        # A set's order differs from run to run, and the order of a sum must not.
        matrix.sort_indices()
        matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(1)), sizes)
        return matrix


@dataclass(frozen=True)
class Wording:
    """The `coefficients` are (1 + terms, classes), the intercept first."""

    vocabulary: Vocabulary
    coefficients: Floats

    @classmethod
    def fit(
        cls,
        vocabulary: Vocabulary,
        features: sparse.csr_array,
        labels: Integers,
        weights: Floats,
        classes: int,
    ) -> "Wording":
        """Learn from rows whose `features` the vocabulary made."""
        found = regress(features, labels, weights, classes=classes, freedom=FREEDOM)
        return cls(vocabulary, found)

    def judge(self, features: sparse.csr_array) -> Floats:
        """Log-probabilities, (rows, classes)."""
        scores: Floats = log_softmax(self.coefficients[0] + features @ self.coefficients[1:], 1)
        return scores

    def write(self, folder: Path) -> None:
        """Write the terms as JSON, and the numbers as safetensors."""
        (folder / TERMS_FILE).write_text(json.dumps([*self.vocabulary.columns]), encoding="utf-8")
        arrays = {"idf": self.vocabulary.idf, "coefficients": self.coefficients}
        save_file({k: np.ascontiguousarray(v) for k, v in arrays.items()}, folder / WEIGHTS_FILE)

    @classmethod
    def read(cls, folder: Path) -> "Wording":
        """What `write` wrote."""
        terms, arrays = (
            json.loads((folder / TERMS_FILE).read_bytes()),
            load_file(folder / WEIGHTS_FILE),
        )
        columns = dict(zip(terms, range(len(arrays["idf"])), strict=True))
        return cls(Vocabulary(columns, arrays["idf"]), arrays["coefficients"])
