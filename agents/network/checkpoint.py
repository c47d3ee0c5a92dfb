"""A trained network on disk."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError, field_validator
from safetensors import SafetensorError

from agents.network.config import NetworkConfig
from agents.network.features import features_of
from agents.network.local import CHANNELS, local_shapes
from agents.network.sharing import layer_sharing, pool_sharing
from agents.runtime.archive import Arrays, DamagedFileError, Format, read_header
from agents.runtime.game_config import GameConfig
from agents.runtime.machine import require_memory
from stackers_env.errors import InputError
from stackers_env.io.files import StrPath


def _name_the_policy(header: dict[str, Any]) -> dict[str, Any]:
    """In version 2, only the network of Stackers, which names no game, rated cells."""
    if "game" not in header:
        return header
    return header | {"network": header["network"] | {"policy": "actions"}}


FORMAT = Format("checkpoint", 4, {2: _name_the_policy})
_PLAIN = {"policy": "cells", "activation": "relu", "value_width": 0}  # as in version 1
NUMBERED = "[0-9]" * 8 + ".safetensors"
SHIPPED = {
    f"pretrained-{name}": Path(__file__).parents[1] / f"pretrained-{name}.safetensors"
    for name in ("v1", "v2", "v3", "v4", "connect4")
}
"""A name with a version never changes. The others are the newest networks."""
PRETRAINED = SHIPPED["pretrained"] = SHIPPED["pretrained-v4"]


class _Header(BaseModel):
    network: NetworkConfig
    game: GameConfig = GameConfig()
    fingerprint: str = ""
    knowledge: bool
    trained: dict[str, Any]

    @field_validator("network", mode="before")
    @classmethod
    def _plain_unless_named(cls, network: Any) -> Any:
        return _PLAIN | network if isinstance(network, dict) else network


@dataclass(frozen=True)
class Checkpoint:
    config: NetworkConfig
    weights: Arrays
    knowledge: bool = True
    """Whether the search that trained it knew the game; the one that plays it must match."""
    trained: dict[str, Any] = field(default_factory=dict)
    """How far its run had got: iteration, seconds, games."""

    fingerprint: str = ""
    """Of the rules that it learned, as its file recorded them."""

    def to_bytes(self) -> bytes:
        config, game = self.config, self.config.game
        header = _Header(
            network=config,
            game=game,
            fingerprint=self.fingerprint or config.fingerprint,
            knowledge=self.knowledge,
            trained=self.trained,
        )
        unused: Any = {"network": set() if config.arguments else {"arguments"}}
        version = FORMAT.version
        if game == GameConfig() and all(getattr(config, key) == _PLAIN[key] for key in _PLAIN):
            version = 1  # which every release can read
            unused["network"] |= set(_PLAIN)
            unused |= {"game": True, "fingerprint": True}
        return FORMAT._replace(version=version).encode(
            self.weights, header.model_dump(exclude=unused)
        )


def is_kept_by_stackers(path: Path) -> bool:
    """Whether the path is that of a shipped network, or of a run's checkpoint or state."""
    path = path.resolve()
    in_a_run = (f"checkpoints/{NUMBERED}", "state/trainer-*", "state/samples-*")
    return path in map(Path.resolve, SHIPPED.values()) or any(map(path.match, in_a_run))


def checkpoints_in(run_folder: Path) -> list[Path]:
    """Oldest first. The folder may be a run's, or its `checkpoints` folder."""
    folder = run_folder if run_folder.name == "checkpoints" else run_folder / "checkpoints"
    # In a run, a file under any other name is a stray. A folder made by hand has only those.
    found = sorted(folder.glob(NUMBERED)) or sorted(folder.glob("[!.]*.safetensors"))
    if not found:
        raise InputError(f"{run_folder} is not a run folder: it holds no checkpoints")
    return found


def find_checkpoint(name: StrPath) -> Path:
    """The file meant by a shipped name, a file's path, or a run folder (its newest)."""
    path = (isinstance(name, str) and SHIPPED.get(name)) or Path(name).expanduser()
    return checkpoints_in(path)[-1] if path.is_dir() else path


def load_checkpoint(path: Path) -> Checkpoint:
    """Ready to play. Any code that it names must be allowed by the call under way."""
    checkpoint = read_checkpoint(path)
    config = checkpoint.config.with_code_allowed(path)
    if checkpoint.fingerprint and checkpoint.fingerprint != config.fingerprint:
        raise InputError(
            f"the rules of {config.game} have changed since {path} was trained: they play or "
            "observe differently, or have other symmetries or action_cells. Put them back, or "
            f"train anew with --set start_from={path}"
        )
    if config.is_compilable and not _fits(config, checkpoint.weights):
        raise DamagedFileError(f"{path} is damaged: its weights do not fit its architecture")
    return replace(checkpoint, config=config)


def read_checkpoint(path: Path) -> Checkpoint:
    """To look at. The code that it names cannot run, so its rules are not checked."""
    weights, raw_header = FORMAT.read(path)
    try:
        header = _Header.model_validate(raw_header)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise DamagedFileError(f"{path} is damaged: {place}: {problem['msg']}") from None
    config = header.network.for_game(header.game)
    require_memory(config.bytes_needed, f"the network in {path}")
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise DamagedFileError(f"{path} is damaged: some weights are not finite")
    fingerprint = header.fingerprint if "fingerprint" in raw_header else _runs_fingerprint(path)
    return Checkpoint(config, weights, header.knowledge, header.trained, fingerprint)


def _runs_fingerprint(path: Path) -> str:
    """Before version 4, only the saved state of a checkpoint's run recorded the rules."""
    if path.resolve().match(f"checkpoints/{NUMBERED}"):
        for state in path.resolve().parents[1].glob("state/trainer-*.safetensors"):
            with suppress(SafetensorError, OSError, ValueError, KeyError):
                return str(read_header(state)["rules"])
    return ""


def _fits(config: NetworkConfig, weights: Arrays) -> bool:
    # A window network's count of inputs is only a guess, so its blocks alone are sure.
    least = config.weight_count if config.has_board_features else config.depth * config.width**2
    if 8 * sum(array.size for array in weights.values()) < least:
        return False  # known without building tables of the size that the header claims
    sharings = layer_sharing(config)
    layers = {f"layers.{n}": sharing for n, sharing in enumerate(sharings)}
    shapes: dict[str, tuple[int, ...]] = {}
    if local := features_of(config).local:
        layers["mixing"] = pool_sharing(sharings[0], CHANNELS)
        shapes = {f"local.{name}": shape for name, shape in local_shapes(local).items()}
    if width := config.value_width:
        shapes["value.inner.weight"] = width, sharings[0].units
        shapes["value.inner.bias"] = (width,)
        shapes["value.outer.weight"] = 3, width
    return {name: array.shape for name, array in weights.items()} == shapes | {
        f"{name}.{part}": (places.max() + 1,)
        for name, sharing in layers.items()
        for part, places in sharing._asdict().items()
    }
