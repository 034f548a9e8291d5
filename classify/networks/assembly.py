"""From settings to a network: the one place that knows which part each setting names."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

from classify.decoders.answers import AnswerPooling
from classify.decoders.decoder import DECODER_FILE, Decoder, open_decoder
from classify.networks.encoder import Encoder
from classify.networks.heads import Head, SoftmaxHead, TwoPhaseHead
from classify.networks.network import ENCODER_FOLDER, HEAD_FILE, Network
from classify.networks.packed import PackedEncoder
from classify.networks.tma import MeanPooling, TimeMixingAttention
from classify.recipes import Settings
from classify.semantic.experts import SemanticExperts
from classify.semantic.features import SemanticFeatures
from classify.semantic.network import PARSER_FOLDER, SemanticNetwork
from classify.semantic.parser import Parser, open_parser
from classify.semantic.stages import Stages
from equipoise.errors import UserError
from equipoise.hardware import pick_device
from equipoise.hub import fetching
from equipoise.task import Task


def encoder_config(name: str) -> Any:
    """An encoder's configuration, fetched without its weights."""
    with fetching(name):
        return AutoConfig.from_pretrained(name)


def _is_decoder(config: Any) -> bool:
    kind = config.model_type
    return kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and (
        kind not in MODEL_FOR_MASKED_LM_MAPPING_NAMES
    )


def with_tuning(settings: Settings) -> Settings:
    """The settings, with LoRA for a decoder if they do not say. Refuses what does not suit."""
    name = str(settings.encoder)
    config = encoder_config(name)
    if config.is_encoder_decoder:
        raise UserError(f"{name} is an encoder-decoder. Give --encoder a model that is only one.")
    if _is_decoder(config):
        if settings.tuning == "full":
            raise UserError(f"{name} is a decoder. Train it with --lora, --qlora or --frozen.")
        return settings.model_copy(update={"tuning": settings.tuning or "lora"})
    if settings.instruction or settings.tuning in ("lora", "qlora"):
        raise UserError(
            f"--{'instruction' if settings.instruction else settings.tuning} is for a decoder LLM, "
            f"and {name} is not one. Leave it out, or give another --encoder."
        )
    return settings


def load_encoder(source: str, settings: Settings, task: Task) -> Encoder:
    """The encoder at `source` (a hub name or a folder), on its device and ready to train."""
    device = pick_device(settings.device)
    if (Path(source) / DECODER_FILE).is_file() or _is_decoder(config := encoder_config(source)):
        return open_decoder(source, settings, task, device)
    packed = device.type == "cpu" and config.model_type in PackedEncoder.MODEL_TYPES
    with fetching(source):
        tokenizer = AutoTokenizer.from_pretrained(source)
        model = AutoModel.from_pretrained(source, dtype=torch.float32)
    if getattr(model, "pooler", None) is not None:
        model.pooler.requires_grad_(False)
    kind = PackedEncoder if packed else Encoder
    encoder = kind(model=model, tokenizer=tokenizer, max_length=settings.max_length)
    share = 1 if settings.tuning == "frozen" else settings.frozen_share
    encoder.freeze(round(share * encoder.depth))
    try:
        return encoder.to(device)
    except torch.OutOfMemoryError:
        raise UserError(
            f"{source} does not fit in what is free on {device}. Free some, or give --device cpu."
        ) from None


def _embedding_width(encoder: Encoder) -> int:
    return int(encoder.model.get_input_embeddings().embedding_dim)


def _features(
    settings: Settings, task: Task, encoder: Encoder, parser: Parser | None
) -> SemanticFeatures | None:
    routed = settings.head == "semantic" and len(task.positives) > 1
    if not (settings.topic or routed or parser):
        return None
    if not isinstance(encoder, Decoder) and encoder.tokenizer.num_special_tokens_to_add() != 2:
        raise UserError(
            f"{settings.encoder} has no [CLS] and [SEP] for semantic features to replace. "
            "Give another --encoder."
        )
    return SemanticFeatures(
        width=_embedding_width(encoder),
        closing=encoder.closing if isinstance(encoder, Decoder) else 1,
        topic=settings.topic,
        routed=routed,
        parser=parser,
    )


def _pooling(settings: Settings, width: int) -> nn.Module | None:
    match settings.pooling:
        case "summary":
            return None
        case "mean":
            return MeanPooling()
        case _:
            return TimeMixingAttention(width=width, residual=settings.pooling == "residual-tma")


def _read_out(settings: Settings, task: Task, encoder: Encoder) -> nn.Module | None:
    if not isinstance(encoder, Decoder) or encoder.direction is None:
        return _pooling(settings, encoder.width)
    pooling = _pooling(settings, encoder.width) if len(task.positives) > 1 else None
    return AnswerPooling(direction=encoder.direction, pooling=pooling)


def _classifier(settings: Settings, encoder: Encoder, classes: int, negative: int | None) -> Head:
    if settings.head == "two-phase":
        return TwoPhaseHead(width=encoder.width, classes=classes, negative=negative)
    if settings.head == "semantic":
        return SemanticExperts(
            width=encoder.width,
            topic_width=_embedding_width(encoder),
            classes=classes,
            routing=settings.routing,
        )
    return SoftmaxHead(width=encoder.width, classes=classes)


def _head(settings: Settings, task: Task, encoder: Encoder) -> Head:
    negative = None if task.negative is None else task.names.index(task.negative)
    if negative is None or not (settings.instruction or settings.head == "semantic"):
        return _classifier(settings, encoder, len(task.names), negative)
    count = len(task.positives)
    types = _classifier(settings, encoder, count, None) if count > 1 else None
    return Stages(width=encoder.width, negative=negative, types=types, asked=settings.instruction)


def build_network(settings: Settings, task: Task, saved: Path | None = None) -> Network:
    """A new network for `task`, on the encoder and parser that the settings name or `saved` has."""
    if settings.instruction and task.negative is None:
        raise UserError(
            "--instruction asks whether a sentence is outside the negative class, and there is "
            "none. Name it with --negative."
        )
    parser = None
    if settings.structure:
        parser = open_parser(saved / PARSER_FOLDER if saved else settings.parser)
    torch.manual_seed(settings.seed)
    source = saved / ENCODER_FOLDER if saved else settings.encoder
    encoder = load_encoder(str(source), settings, task)
    pooling, head = _read_out(settings, task, encoder), _head(settings, task, encoder)
    features = _features(settings, task, encoder, parser)
    kind = SemanticNetwork if features else Network
    network = kind(features=features, encoder=encoder, pooling=pooling, head=head)
    for part in network.children():
        if part is not encoder:
            part.to(network.device)
    return network


def load_network(folder: Path, settings: Settings, task: Task) -> Network:
    """The network that `Network.save` wrote."""
    network = build_network(settings, task, folder)
    saved = load_file(folder / HEAD_FILE)
    network.load_state_dict({name: saved[name] for name in network.own_state()}, strict=False)
    return network.eval()
