"""Networks as torch modules: new ones, and the way back to an agent. Each loads torch."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.players.spec import is_trusted
from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.lookup import GameName
from stackers_env.io.files import StrPath
from stackers_env.io.imports import allowing, own, require_extra
from stackers_env.io.outputs import claimed, write_output

if TYPE_CHECKING:
    from torch import nn

    from agents.network.checkpoint import Checkpoint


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

    table, keys = GameConfig.of(game), {key: own(value) for key, value in network.items()}
    try:
        config = NetworkConfig(**with_defaults(keys, table, knowledge)).for_game(table)
    except ValidationError as error:
        problem = error.errors()[0]
        known = ", ".join(NetworkConfig.model_fields)
        raise InputError(
            f"{' '.join([*map(str, problem['loc']), problem['msg']])}. The keys are {known}"
        ) from None
    return wrapped(config, build(config, seed), knowledge)


def save(module: nn.Module, path: StrPath) -> Path:
    """Write a module from `agent.module()` or `new_module` for `load` and `start_from` to read."""
    from agents.network.checkpoint import is_kept_by_stackers

    if is_kept_by_stackers(path := Path(path).expanduser()):
        raise InputError(f"cannot write {path}: that name belongs to a run, or to Stackers")
    with claimed(path, is_checkpoint=True):
        write_output(path, _checkpoint_of(module, "save").to_bytes())
    return path


def export_onnx(
    source: StrPath | nn.Module, path: StrPath, rules: bool = True, trust: bool = False
) -> Path:
    """Write `pretrained`, a checkpoint, a run's newest or a module as an ONNX model.

    It maps `observations` `[n, 128]` to `policy_logits` `[n, 16]` and `outcome_logits` `[n, 3]`
    as `agent.module()` does. Without `rules` it is the bare network.
    """
    require_extra("ONNX export", "onnx", "onnxscript")
    from agents.network.checkpoint import find_checkpoint, load_checkpoint
    from agents.network.onnx import network_as_onnx

    with claimed(path := Path(path).expanduser()):
        if isinstance(source, str | os.PathLike):
            with allowing(trust=trust or is_trusted(source)):
                checkpoint = load_checkpoint(find_checkpoint(source))
        else:
            checkpoint = _checkpoint_of(source, "export_onnx")
        write_output(path, network_as_onnx(checkpoint, rules))
    return path


def _checkpoint_of(module: object, caller: str) -> Checkpoint:
    from agents.network.policy import NetworkModule

    if not isinstance(module, NetworkModule):
        raise InputError(
            f"{caller} takes a module from agent.module() or agents.new_module(), not "
            f"{type(module)}. For your own class, use agents.new_module(architecture=YourClass)"
        )
    return module.to_checkpoint()
