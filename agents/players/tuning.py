"""Networks as torch modules: new ones, and the way back to an agent. Each loads torch."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from stackers_env.errors import InputError
from stackers_env.files import StrPath
from stackers_env.games.lookup import GameName
from stackers_env.geometry import STACKERS
from stackers_env.imports import require_extra
from stackers_env.outputs import Kind, claimed, write_atomically

if TYPE_CHECKING:
    from torch import nn


def new_module(
    seed: int = 0, game: GameName = STACKERS, knowledge: bool = True, **network: Any
) -> nn.Module:
    """An untrained module like `agent.module()`, from keys of a config's `[network]` table.

    It maps observations `[n, 128]` to peg logits `[n, 16]` and win/tie/loss logits `[n, 3]`.
    Without `knowledge` it sees the discs alone, and its agent searches with no tactics.
    """
    from pydantic import ValidationError

    from agents.network.config import NetworkConfig, with_defaults
    from agents.network.modules import build
    from agents.network.policy import wrapped
    from agents.runtime.game_config import GameConfig

    table = GameConfig.of(game)
    try:
        config = NetworkConfig(**with_defaults(network, table, knowledge)).for_game(table)
    except ValidationError as error:
        problem = error.errors()[0]
        keys = ", ".join(NetworkConfig.model_fields)
        raise InputError(
            f"{' '.join([*map(str, problem['loc']), problem['msg']])}. The keys are {keys}"
        ) from None
    return wrapped(config, build(config, seed), knowledge)


def save(module: nn.Module, path: StrPath) -> Path:
    """Write a module from `agent.module()` or `new_module` for `load` and `start_from` to read."""
    from agents.network.checkpoint import FORMAT
    from agents.network.policy import NetworkModule

    if not isinstance(module, NetworkModule):
        raise InputError(
            f"save takes a module from agent.module() or agents.new_module(), not {type(module)}. "
            "For a class of your own, use agents.new_module(architecture=YourClass)"
        )
    with claimed(path := Path(path).expanduser(), FORMAT.output):
        module.to_checkpoint().save(path)
    return path


def export_onnx(source: StrPath, path: StrPath, rules: bool = True, trust: bool = False) -> Path:
    """Write `pretrained`, a checkpoint or a run's newest as an ONNX model.

    It maps `observations` `[n, 128]` to `policy_logits` `[n, 16]` and `outcome_logits` `[n, 3]`
    as `agent.module()` does. Without `rules` it is the bare network.
    """
    require_extra("ONNX export", "onnx", "onnxscript")
    from agents.network.onnx import network_as_onnx

    is_trusted = trust or getattr(source, "trust", False)  # as a `Run` may be
    with claimed(path := Path(path).expanduser(), Kind("an exported network", _is_exported)):
        write_atomically(path, network_as_onnx(source, is_trusted, rules))
    return path


def _is_exported(path: Path) -> bool:
    import onnx
    from google.protobuf.message import DecodeError

    if path.stat().st_size > onnx.checker.MAXIMUM_PROTOBUF:
        return False
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        return False
    return "policy_logits" in [output.name for output in model.graph.output]
