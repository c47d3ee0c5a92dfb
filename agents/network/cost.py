"""How large a network is, and how much arithmetic one position takes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

from agents.network.config import NetworkConfig
from agents.network.local_module import LocalLayer
from agents.network.modules import build, example_inputs
from agents.runtime.torch_state import seeded

_MULTIPLY_ADDS = re.compile(
    r"(mm|mv|dot|addr|dist|dist_forward|trilinear|_linear)_?$"
    r"|matmul|conv(?!ert)|rnn|lstm|gru|attention|transformer|fft|linalg_(?!vector_norm)"
)
"""The names of torch's operators whose work is products of vectors or matrices."""


class Cost(NamedTuple):
    parameters: int
    """Those that are learned. A shared weight counts once."""
    flops: int | None
    """Of one forward pass, with dense layers: two for each multiply-add, even of a zero.

    `None` if the network uses an operator that torch cannot count.
    """


class _Operators(TorchDispatchMode):
    """Notes every operator that runs."""

    def __init__(self) -> None:
        self.seen: set[Any] = set()
        super().__init__()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.seen.add(func)
        return func(*args, **kwargs or {})


@contextmanager
def _unfused() -> Iterator[None]:
    """Torch cannot count inside its fused kernels for attention and recurrent layers."""
    backends: Any = torch.backends
    fast_path, mkldnn = backends.mha.get_fastpath_enabled(), backends.mkldnn.enabled
    backends.mha.set_fastpath_enabled(False)
    backends.mkldnn.enabled = False
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        backends.mha.set_fastpath_enabled(fast_path)
        backends.mkldnn.enabled = mkldnn


def _needs_counting(operator: Any) -> bool:
    is_torchs_own = operator.namespace in ("aten", "prim", "profiler")
    return not is_torchs_own or bool(_MULTIPLY_ADDS.search(operator.overloadpacket.__name__))


def cost_of(config: NetworkConfig) -> Cost:
    network, inputs = build(config).eval(), example_inputs(config)
    parameters = sum(each.numel() for each in network.parameters() if each.requires_grad)
    operators, counter = _Operators(), FlopCounterMode(display=False)
    with seeded(0), torch.no_grad(), _unfused(), operators, counter:
        network.requires_grad_(False)(inputs)
    needed = {each.overloadpacket for each in operators.seen if _needs_counting(each)}
    is_complete = needed <= counter.flop_registry.keys()
    looked_up = sum(each.looked_up for each in network.modules() if isinstance(each, LocalLayer))
    flops = counter.get_total_flops() // len(inputs) + 2 * looked_up
    return Cost(parameters, flops if is_complete else None)
