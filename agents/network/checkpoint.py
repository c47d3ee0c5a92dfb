"""A trained network on disk."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from agents._support.archive import Arrays, DamagedFileError, Format
from agents._support.imports import require_trust
from agents._support.machine import require_memory
from agents.network.config import GameConfig, NetworkConfig
from agents.network.sharing import layer_sharing
from stackers_env.errors import InputError
from stackers_env.files import StrPath

FORMAT = Format("checkpoint", 2)  # version 1 has no `game`, and is still written for Stackers
NUMBERED = "[0-9]" * 8 + ".safetensors"
SHIPPED = {
    name: Path(__file__).parents[1] / f"{name}.safetensors"
    for name in ("pretrained", "pretrained-v1")
}
"""`pretrained` is the newest network. The others never change."""
PRETRAINED = SHIPPED["pretrained"]


class _Header(BaseModel):
    network: NetworkConfig
    game: GameConfig = GameConfig()
    knowledge: bool
    trained: dict[str, Any]


@dataclass(frozen=True)
class Checkpoint:
    design: NetworkConfig
    weights: Arrays
    knowledge: bool = True
    """Whether the search that trained it knew the game; the one that plays it must match."""
    trained: dict[str, Any] = field(default_factory=dict)
    """How far its run had got: iteration, seconds, games."""

    def save(self, path: Path) -> None:
        design, game = self.design, self.design.game
        header = _Header(network=design, game=game, knowledge=self.knowledge, trained=self.trained)
        # Earlier releases can read a header that has neither `arguments` nor `game`.
        unused: Any = {} if design.arguments else {"network": {"arguments"}}
        if game.is_stackers:
            unused["game"] = True
        version = 1 if game.is_stackers else FORMAT.version
        FORMAT._replace(version=version).write(
            path, self.weights, header.model_dump(exclude=unused)
        )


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


def load_checkpoint(path: Path, trust: bool = False) -> Checkpoint:
    """With `trust`, the checkpoint may name a network or features in the user's own modules."""
    weights, raw_header = FORMAT.read(path)
    try:
        header = _Header.model_validate(raw_header)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise DamagedFileError(f"{path} is damaged: {place}: {problem['msg']}") from None
    design = header.network.for_game(header.game)
    require_trust(path, design.users_code, trust)
    require_memory(design.bytes_needed, f"the network in {path}")
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise DamagedFileError(f"{path} is damaged: some weights are not finite")
    if design.is_compilable and not _fits(design, weights):
        raise DamagedFileError(f"{path} is damaged: its weights do not fit its architecture")
    return Checkpoint(design, weights, header.knowledge, header.trained)


def _fits(design: NetworkConfig, weights: Arrays) -> bool:
    if 8 * sum(array.size for array in weights.values()) < design.weight_count:
        return False  # known without building tables of the size that the header claims
    return {name: array.shape for name, array in weights.items()} == {
        f"layers.{index}.{part}": (places.max() + 1,)
        for index, sharing in enumerate(layer_sharing(design))
        for part, places in sharing._asdict().items()
    }
