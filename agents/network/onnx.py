"""Networks as ONNX models."""

import io
import logging
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from agents.network.checkpoint import Checkpoint
from agents.network.features import BUILT_IN
from agents.network.policy import PolicyValue
from agents.network.portable import from_observations
from stackers_env.errors import InputError


class _Flattened(nn.Module):
    """A graph's outputs are a row of tensors, however the network groups its own."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(_tensors(self.network(inputs)))


def _tensors(outputs: object) -> Iterator[Tensor]:
    if isinstance(outputs, Tensor):
        yield outputs
    elif isinstance(outputs, dict | list | tuple):
        for output in outputs.values() if isinstance(outputs, dict) else outputs:
            yield from _tensors(output)


def network_as_onnx(checkpoint: Checkpoint, rules: bool = True) -> bytes:
    network, input_name, example = from_observations(checkpoint.config, checkpoint.weights)
    if rules and checkpoint.config.game.load().has_tactics:
        if checkpoint.config.features not in BUILT_IN:
            raise InputError(
                "your own features cannot go into an ONNX model, and it needs them to win and "
                "block. Export the bare network with --no-rules (rules=False)"
            )
        network = PolicyValue.for_export(checkpoint)
    with warnings.catch_warnings(action="ignore"):
        return _export(_Flattened(network).eval(), example, input_name)


def _export(network: nn.Module, example: Tensor, input_name: str) -> bytes:
    results = network(example)
    outputs = ["policy_logits", "outcome_logits", *(f"output_{n}" for n in range(2, len(results)))]
    export = partial(
        torch.onnx.export, network, (example,), input_names=[input_name], output_names=outputs
    )
    if torch.__version__ < "2.9":  # whose dynamo exporter fails on these networks
        file: Any = io.BytesIO()
        batched = [name for name, result in zip(outputs, results, strict=True) if result.dim()]
        export(file, dynamic_axes={name: {0: "batch"} for name in (input_name, *batched)})
        return bytes(file.getvalue())
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    program = export(dynamic_shapes=({0: "batch"},), verbose=False)
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths in them
    return bytes(model.SerializeToString())
