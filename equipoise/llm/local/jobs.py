"""What a local model is asked for, a token at a time: to write a reply, or to weigh choices."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import torch
from numpy.typing import NDArray

from equipoise.llm.chat import TEMPERATURE, TOP_K, TOP_P, Chat, draw_seed
from equipoise.llm.messages import Reply, Request, Usage
from equipoise.llm.sentence_end import first_sentence

Done = Callable[[Reply], None]


@dataclass(frozen=True)
class Scores:
    """The logits for one sequence's next token, and the best of them, best first."""

    logits: torch.Tensor
    best_logits: NDArray[np.float32]
    best_tokens: NDArray[np.int64]


def rank(logits: torch.Tensor) -> list[Scores]:
    """(sequences, vocabulary) logits, ranked on their device in one call."""
    values, tokens = logits.float().topk(min(TOP_K, logits.shape[-1]))
    return list(map(Scores, logits, values.cpu().numpy(), tokens.cpu().numpy()))


class Job(ABC):
    """One sequence in an engine."""

    tokens: list[int]
    room = 1
    """The most times that it will call for scores."""

    @abstractmethod
    def advance(self, scores: Scores) -> int | None:
        """The next token, or None once the job is done."""


class Writing(Job):
    """Samples a reply until the model ends it, its sentence ends, or its room runs out."""

    def __init__(self, request: Request, chat: Chat, end_tokens: Sequence[int], done: Done) -> None:
        self.tokens = chat.tokens(request)
        self.room = request.max_tokens
        self._request = request
        self._chat = chat
        self._end_tokens = end_tokens
        self._done = done
        self._random = np.random.default_rng(draw_seed(request))
        self._written: list[int] = []

    def advance(self, scores: Scores) -> int | None:
        request = self._request
        temperature = TEMPERATURE if request.temperature is None else request.temperature
        token = sample(scores, temperature, self._random.bit_generator.random_raw())
        ended = token in self._end_tokens
        if not ended:
            self._written.append(token)
        text = self._chat.text(self.tokens, self._written)
        if request.one_sentence:
            sentence = first_sentence(text, quoted=request.start.endswith(('"', "“")))
            if sentence is not None:
                text, ended = sentence, True
        if not ended and len(self._written) < self.room:
            return token
        usage = Usage(requests=1, input_tokens=len(self.tokens), output_tokens=len(self._written))
        self._done(Reply(text=text.rstrip(), finish="done" if ended else "cut_off", usage=usage))
        return None


def sample(scores: Scores, temperature: float, salt: int) -> int:
    """Top-k and top-p sampling by the Gumbel-max trick.

    A token's noise is a hash (SplitMix64) of `salt` and the token itself. So the draw is the same
    on every device, and rounding in the logits changes it only where two tokens nearly tie.
    """
    if temperature == 0:
        return int(scores.best_tokens[0])
    logits = (scores.best_logits.astype(np.float64) - scores.best_logits[0]) / temperature
    weights = np.exp(logits)
    kept = np.searchsorted(weights.cumsum(), TOP_P * weights.sum()) + 1
    bits = scores.best_tokens[:kept].astype(np.uint64) * 0x9E3779B97F4A7C15 + np.uint64(salt)
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    uniform = (((bits ^ (bits >> 31)) >> 12) + 0.5) / 2**52
    return int(scores.best_tokens[np.argmax(logits[:kept] - np.log(-np.log(uniform)))])


class Weighing:
    """The chance of each choice if the model could write nothing else.

    Only the tokens at which choices part are scored, so most requests take one pass.
    """

    def __init__(self, request: Request, chat: Chat, end_token: int, done: Done) -> None:
        paths = [[*path, end_token] for path in chat.continued(request, list(request.choices))]
        self._choices = request.choices
        self._done = done
        self._probabilities = np.ones(len(paths))
        self.forks = list(self._find_forks(dict(enumerate(paths))))
        self._left = len(self.forks)

    def _find_forks(self, paths: dict[int, list[int]]) -> Iterator["Fork"]:
        ends = zip(min(paths.values()), max(paths.values()), strict=False)
        shared = [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], ends)]
        branches: dict[int, list[int]] = {}
        for choice, path in paths.items():
            branches.setdefault(path[min(len(shared), len(path) - 1)], []).append(choice)
        yield Fork(shared, branches, self)
        for choices in branches.values():
            if 1 < len(choices) < len(paths):
                yield from self._find_forks({choice: paths[choice] for choice in choices})

    def weigh(self, branches: dict[int, list[int]], logits: torch.Tensor) -> None:
        """Share a fork's probability among its branches, and reply after the last fork."""
        shares = logits[list(branches)].float().softmax(0).tolist()
        for choices, share in zip(branches.values(), shares, strict=True):
            self._probabilities[choices] *= share
        self._left -= 1
        if not self._left:
            probabilities = self._probabilities / self._probabilities.sum()
            usage = Usage(requests=1, input_tokens=len(self.forks[0].tokens), output_tokens=1)
            best = self._choices[probabilities.argmax()]
            self._done(Reply(text=best, probabilities=tuple(probabilities.tolist()), usage=usage))


@dataclass
class Fork(Job):
    """A place where choices part: each next token, and the choices that take it."""

    tokens: list[int]
    branches: dict[int, list[int]]
    weighing: Weighing

    def advance(self, scores: Scores) -> None:
        self.weighing.weigh(self.branches, scores.logits)
