"""A network as an ONNX graph, and the cutting of that graph into stages."""

import contextlib
import copy
import io
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnx.utils import Extractor
from torch import Tensor, nn

from classify.exporting.runtime import IDS, SCORES, Array, Graph, Tokens
from classify.networks.network import Network
from equipoise.errors import UserError

OPSET = 20
ROUNDING = 1e-3
LARGEST_FILE = 2**31


def after(layer: int) -> str:
    """The name of the states that the lowest `layer` layers give."""
    return f"after_layer_{layer}"


class _Unpadded(nn.Module):
    """A network on equally long sentences: its scores, then the states between its layers."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.model = network.encoder.model
        self.pooling = network.pooling or network.encoder.summary
        self.head = network.head

    def forward(self, ids: Tensor) -> tuple[Tensor, ...]:
        found = self.model(input_ids=ids, output_hidden_states=True)
        vectors = self.pooling(found.last_hidden_state, torch.ones_like(ids, dtype=torch.bool))
        return self.head(vectors), *found.hidden_states[1:-1]


def trace(network: Network, examples: Tokens) -> onnx.ModelProto:
    """The network as a graph from token ids to scores, checked against it on `examples`."""
    name = network.encoder.model.config.model_type
    if sum(weight.nbytes for weight in network.parameters()) > LARGEST_FILE:
        raise UserError("This model is past the 2 GB that ONNX holds. Export it with --distil.")
    batches = [np.array([ids] * 2, dtype=np.int64) for ids in examples]
    module = copy.deepcopy(_Unpadded(network)).cpu().eval()
    module.model.set_attn_implementation("eager")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            program: Any = torch.onnx.export(
                module,
                (torch.tensor(batches[0]),),
                input_names=[IDS],
                output_names=[SCORES, *map(after, range(1, network.encoder.depth))],
                dynamic_shapes=({0: "sentences", 1: "tokens"},),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
        graph: onnx.ModelProto = program.model_proto
        graph.graph.value_info.extend(graph.graph.output[1:])
        del graph.graph.output[1:]
        compiled = Graph(graph.SerializeToString())
        exported = [compiled(input_ids=ids[:1])[0] for ids in batches]
    except RuntimeError as error:
        cause = str(error.__cause__ or error).strip().split("\n")[0][:150]
        raise UserError(f"Cannot export a {name} encoder ({cause}). Use --distil.") from None
    with torch.no_grad():
        original = [module(torch.tensor(ids[:1]))[0].numpy() for ids in batches]
    if not (difference := np.abs(np.exp(exported) - np.exp(original)).max()) <= ROUNDING:
        raise UserError(
            f"As ONNX, this {name} encoder's probabilities differ from the original's by up to "
            f"{difference:.3f}. Nothing was written. Use --distil."
        )
    for node in graph.graph.node:
        del node.metadata_props[:]  # stack traces, with the user's paths
    return graph


class Builder:
    """Makes the nodes and constants that are to be added to a graph, under names of their own."""

    def __init__(self, graph: onnx.ModelProto, prefix: str) -> None:
        self.graph, self.prefix = graph.graph, prefix
        self.nodes: list[onnx.NodeProto] = []

    def __call__(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """The name of `operator`'s result. An input is a value's name or a constant."""
        name = name or f"{self.prefix}_{len(self.nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, value: Array) -> str:
        value = np.asarray(value)
        value = value.astype(np.float32) if value.dtype == np.float64 else value
        name = f"{self.prefix}_constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(value, name))
        return name


def declare(graph: onnx.ModelProto, name: str, shape: Sequence[int | str]) -> None:
    """Give the graph the shape of a value, so that it can be cut there."""
    graph.graph.value_info.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))


def part(graph: onnx.ModelProto, inputs: list[str], outputs: list[str]) -> onnx.ModelProto:
    """A copy of just what it takes to get from `inputs` to `outputs`."""
    return Extractor(graph).extract_model(inputs, outputs)


def rename(graph: onnx.ModelProto, names: dict[str, str]) -> onnx.ModelProto:
    """The same graph, with other names for some of its inputs and outputs."""
    del graph.graph.value_info[:]
    for value in (*graph.graph.input, *graph.graph.output):
        value.name = names.get(value.name, value.name)
    for node in graph.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    return graph
