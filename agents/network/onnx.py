"""Networks as ONNX models."""

import logging
import warnings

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
    if rules:
        if checkpoint.design.features not in SIZES:
            raise InputError("a network with your own features can be exported only without rules")
        network = PolicyValue.for_export(checkpoint)
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _FirstTwoOutputs(network).eval(),
                (example,),
                input_names=[input_name],
                output_names=["policy_logits", "outcome_logits"],
                dynamic_shapes=({0: torch.export.Dim("batch")},),
                dynamo=True,
                verbose=False,
            )
    finally:
        logger.setLevel(level)
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths in them
    return bytes(model.SerializeToString())
