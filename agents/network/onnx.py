"""Networks as ONNX models."""

import io
import logging
import warnings
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from agents.network.checkpoint import find_checkpoint, load_checkpoint
from agents.network.features import SIZES
from agents.network.policy import PolicyValue
from agents.network.portable import from_observations
from stackers_env.errors import InputError
from stackers_env.files import StrPath


class _FirstTwoOutputs(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(inputs)[:2])


def network_as_onnx(source: StrPath, trust: bool, rules: bool = False) -> bytes:
    checkpoint = load_checkpoint(find_checkpoint(source), trust)
    network, input_name, example = from_observations(checkpoint.design, checkpoint.weights)
    if rules and checkpoint.design.game.is_stackers:
        if checkpoint.design.features not in SIZES:
            raise InputError("a network with your own features can be exported only without rules")
        network = PolicyValue.for_export(checkpoint)
    with warnings.catch_warnings(action="ignore"):
        return _export(_FirstTwoOutputs(network).eval(), example, input_name)


def _export(network: nn.Module, example: Tensor, input_name: str) -> bytes:
    outputs = ["policy_logits", "outcome_logits"]
    export = partial(
        torch.onnx.export, network, (example,), input_names=[input_name], output_names=outputs
    )
    if torch.__version__ < "2.9":  # whose dynamo exporter fails on these networks
        file: Any = io.BytesIO()
        export(file, dynamic_axes={name: {0: "batch"} for name in (input_name, *outputs)})
        return bytes(file.getvalue())
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    program = export(dynamic_shapes=({0: "batch"},), verbose=False)
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths in them
    return bytes(model.SerializeToString())
