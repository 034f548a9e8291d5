"""The features in the place of `[CLS]` and `[SEP]`: equation 8."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from classify.networks.batches import Batch, Sentence
from classify.networks.encoder import Encoder
from classify.networks.network import InputFeatures
from classify.semantic.parser import Parser, token_links
from classify.semantic.structure import StructureFeature
from classify.semantic.topic import TopicFeature


def text_mask(mask: Tensor, closing: int) -> Tensor:
    """The padding mask, (sentences, tokens), less the first token and the last `closing` ones."""
    places = torch.arange(mask.shape[1], device=mask.device)
    return (places > 0) & (places < mask.sum(1, keepdim=True) - closing)


def substitute(embeddings: Tensor, places: Tensor, features: Tensor) -> Tensor:
    """Put each sentence's feature at its place, scaled to the length of what stood there."""
    rows = torch.arange(len(embeddings), device=embeddings.device)
    lengths = embeddings[rows, places].norm(dim=-1, keepdim=True)
    return embeddings.index_put((rows, places), functional.normalize(features, dim=-1) * lengths)


def _standardised(embeddings: Tensor) -> Tensor:
    """Encoders' embeddings differ a hundredfold in size, which the features should not feel."""
    return functional.layer_norm(embeddings, embeddings.shape[-1:])


class SemanticFeatures(InputFeatures):
    """The topic feature replaces the token before the text, and structure the one after it.

    `closing` counts the tokens after the text. With no `parser` there is no structure feature.
    A router reads the topic feature even where it replaces nothing, hence `routed`.
    """

    def __init__(
        self, *, width: int, closing: int, topic: bool, routed: bool, parser: Parser | None
    ) -> None:
        super().__init__()
        self.closing, self.replaces_first, self.parser = closing, topic, parser
        self.topic = TopicFeature(width=width) if topic or routed else None
        self.structure = StructureFeature(width=width) if parser else None

    def prepare(self, sentences: list[Sentence], encoder: Encoder) -> list[Sentence]:
        if self.parser is None:
            return sentences
        spans = [self._spans(sentence, encoder) for sentence in sentences]
        # What the encoder does not read is not parsed.
        texts = [
            sentence.text[: found[-1][1]] if sentence.truncated else sentence.text
            for sentence, found in zip(sentences, spans, strict=True)
        ]
        return [
            replace(sentence, links=torch.from_numpy(token_links(tree, found) + 1))
            for sentence, tree, found in zip(
                sentences, self.parser.parse(texts), spans, strict=True
            )
        ]

    def _spans(self, sentence: Sentence, encoder: Encoder) -> list[tuple[int, int]]:
        encoded = encoder.tokenizer(
            sentence.text, add_special_tokens=False, split_special_tokens=True
        )
        spans: list[tuple[int, int]] = encoded.encodings[0].offsets
        return spans[: len(sentence.ids) - 1 - self.closing]

    def topics(self, embeddings: Tensor, batch: Batch) -> Tensor:
        """Each sentence's topic feature, (sentences, width)."""
        assert self.topic is not None
        topics: Tensor = self.topic(_standardised(embeddings), text_mask(batch.mask, self.closing))
        return topics

    def _structures(self, embeddings: Tensor, batch: Batch) -> Tensor:
        assert self.structure is not None
        links = torch.zeros(*batch.mask.shape, batch.mask.shape[1], dtype=torch.bool)
        for matrix, sentence in zip(links, batch.sentences, strict=True):
            assert sentence.links is not None, "`prepare` adds the links"
            matrix[sentence.links.unbind()] = True
        text = text_mask(batch.mask, self.closing)
        found: Tensor = self.structure(_standardised(embeddings), links.to(text.device), text)
        return found

    def forward(self, embeddings: Tensor, batch: Batch) -> Tensor:
        result, ends = embeddings, batch.mask.sum(1) - self.closing
        if self.replaces_first:
            result = substitute(result, torch.zeros_like(ends), self.topics(embeddings, batch))
        if self.structure:
            result = substitute(result, ends, self._structures(embeddings, batch))
        return result
