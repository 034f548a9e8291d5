"""How the reader is trained: on stretches of papers, drawn at random."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from classify.decision.reader import Reader
from classify.scores import Floats, Integers

WIDTH = 48
DROPOUT = 0.2
STRETCH = 48
STRETCHES = 16
EPOCHS = 10
STEPS = (100, 1000)
RATE = 5e-3
DECAY = 0.3
UNTAUGHT = -100


@dataclass(frozen=True)
class Pages:
    """Rows in reading order, paper after paper.

    Attributes:
        own: Each row's log-probabilities from its own words, which the reader corrects.
        labels: Its class, or `UNTAUGHT` for a row that is only context.
        opens: Whether it is its paper's first.
    """

    clues: Floats
    words: sparse.csr_array
    own: Floats
    labels: Integers
    opens: NDArray[np.bool_]


class Pupil(nn.Module):
    """The reader, as it is trained."""

    def __init__(self, *, clues: int, words: int, classes: int) -> None:
        super().__init__()
        self.clues = nn.Linear(clues, 2 * WIDTH)
        self.words = nn.EmbeddingBag(words, 2 * WIDTH, mode="sum", include_last_offset=True)
        self.onward, self.back = (nn.LSTM(2 * WIDTH, WIDTH, batch_first=True) for _ in range(2))
        self.last = nn.Linear(4 * WIDTH, classes)
        self.dropout = nn.Dropout(DROPOUT)
        nn.init.normal_(self.words.weight, std=0.02)

    def forward(self, clues: Floats, words: sparse.csr_array, lengths: Integers) -> Tensor:
        """The corrections, (rows, classes), for rows that are stretches of these `lengths`."""
        bags = (torch.tensor(part).long() for part in (words.indices, words.indptr))
        said = self.words(*bags, self.dropout(torch.tensor(words.data).float()))
        hidden = (self.clues(self.dropout(torch.tensor(clues).float())) + said).relu()
        stretch, place = _unrolled(lengths)
        read = [hidden]
        for lstm, order in ((self.onward, place), (self.back, lengths[stretch] - 1 - place)):
            padded = hidden.new_zeros(len(lengths), lengths.max(), hidden.shape[1])
            padded[stretch, order] = hidden
            read.append(lstm(padded)[0][stretch, order])
        corrections: Tensor = self.last(self.dropout(torch.cat(read, dim=1)))
        return corrections

    def reader(self) -> Reader:
        """The same network in NumPy."""
        return Reader({name: weight.numpy() for name, weight in self.state_dict().items()})


def _unrolled(lengths: Integers) -> tuple[Integers, Integers]:
    """For each row of some stretches, the number of its stretch and its place in that."""
    stretch, place = np.nonzero(np.arange(lengths.max()) < lengths[:, None])
    return stretch, place


def school(pages: Pages) -> Reader:
    """A reader whose corrections, added to `pages.own`, predict the labels."""
    rng, taught = np.random.default_rng(0), np.flatnonzero(pages.labels != UNTAUGHT)
    edges = np.r_[np.flatnonzero(pages.opens), len(pages.opens)]
    paper = np.cumsum(pages.opens)[taught] - 1
    lengths = np.minimum(np.diff(edges)[paper], STRETCH)
    steps = int(np.clip(EPOCHS * len(taught) / STRETCHES / lengths.mean(), *STEPS))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        pupil = Pupil(
            clues=pages.clues.shape[1], words=pages.words.shape[1], classes=pages.own.shape[1]
        )
        optimiser = torch.optim.AdamW(pupil.parameters(), weight_decay=DECAY, fused=True)
        # A row of a short paper brings few others with it, so it is drawn more often.
        draws = rng.choice(len(taught), (steps, STRETCHES), p=1 / lengths / (1 / lengths).sum())
        for step, drawn in enumerate(draws):
            starts = (taught[drawn] - rng.integers(lengths[drawn])).clip(
                edges[paper[drawn]], edges[paper[drawn] + 1] - lengths[drawn]
            )
            stretch, place = _unrolled(lengths[drawn])
            rows = starts[stretch] + place
            logits = pupil(pages.clues[rows], pages.words[rows], lengths[drawn])
            labels = torch.tensor(pages.labels[rows])
            functional.cross_entropy(logits + torch.tensor(pages.own[rows]), labels).backward()
            optimiser.param_groups[0]["lr"] = RATE * (1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
    return pupil.reader()
