"""What the reader is told of each sentence, besides its words.

That is which classes have been and are still to come, what the section is mostly about, and
whether the sentence echoes the paper's opening.
"""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from classify.decision.chains import fading_sums
from classify.decision.context import Context
from classify.decision.layout import Layout
from classify.scores import Floats

REACHES = ((0.1, 0.3), (0.7, 0.5), (1.0, 1.0))
"""How much of a sentence is left one further on, and how many sentences the prior counts for."""
OPENINGS = (3, 10)

_STEM = re.compile(r"\b[^\W\d_]{5}")


def echoes(texts: Sequence[str], layout: Layout) -> Floats:
    """How far each sentence repeats the longer words of its paper's opening, and its length."""
    stems = [set(_STEM.findall(text.casefold())) for text in texts]
    sizes = np.fromiter(map(len, stems), np.int64, len(stems))
    rows = np.repeat(np.arange(len(texts)), sizes)
    codes = pd.factorize(np.array([*chain.from_iterable(stems)], object))[0]
    codes = pd.factorize(codes * len(texts) + layout.papers[rows])[0]
    found = [np.log1p([len(text) / 6 for text in texts]) - 3]
    for opening in OPENINGS:
        early = ((layout.before < opening) & (layout.span > 0))[rows]
        echoed = np.bincount(codes, early)[codes] > early
        found.append(2 * np.sqrt(np.bincount(rows, echoed, len(texts)) / (sizes + 1)))
    return np.column_stack(found)


def clues(chances: Floats, context: Context, texts: Sequence[str], layout: Layout) -> Floats:
    """What the reader is told of each row, from every row's own `chances`, (rows, n)."""
    chances, prior = chances[:, context.familiar], np.exp(context.log_prior)[context.familiar]
    counted = np.column_stack([chances, np.ones(len(chances))]) * (layout.span > 0)[:, None]

    def shares(sums: Floats, doubt: float) -> Floats:
        ratios: Floats = (sums[:, :-1].clip(min=0) / prior + doubt) / (sums[:, -1:] + doubt)
        return np.log(ratios)

    found = [np.log(chances / prior + 1e-4) / 2, layout.place, layout.depth, echoes(texts, layout)]
    for fade, doubt in REACHES:
        found += [
            shares(side / fade, doubt)
            for side in fading_sums(counted, layout.previous, layout.fades(fade))
        ]
    parts = layout.parts
    section = np.column_stack([np.bincount(parts, one)[parts] for one in counted.T]) - counted
    sizes = np.log1p([section[:, -1], layout.before, layout.after, layout.span]).T - 2
    return np.column_stack([*found, shares(section, 1), sizes, layout.nearness])
