"""The description of a network, from which configs and checkpoints rebuild it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    PrivateAttr,
    model_validator,
)

from agents.network.features import (
    BUILT_IN,
    NAMES,
    WINDOWS,
    feature_layout,
    features_of,
    has_windows,
)
from agents.runtime.game_config import Arguments, GameConfig
from stackers_env.errors import InputError
from stackers_env.games.gravity.game import Game
from stackers_env.io.imports import allowed, code_name, own, remember

_MOST_PATTERNS = 50_000  # inputs; a board with more gets `lines` by default
_WINDOWS_WIDTH, _OTHERS_WIDTH = 128, 192
_BLOCKS = 2  # by default, for a network that must work out for itself what patterns would show


class NetworkConfig(BaseModel):
    """The `[network]` table of a run. `configs/quick.toml` explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    architecture: Annotated[str, PlainValidator(code_name("mlp", "resnet"))] = Field(
        "mlp", description="mlp, resnet or python:module:Class"
    )
    features: Annotated[str, PlainValidator(code_name(*BUILT_IN))] = Field(
        "patterns", description="patterns, lines, windows, discs or python:module:function"
    )
    width: int = Field(256, ge=1, le=65_536)
    depth: int = Field(0, ge=0, le=256)
    activation: Literal["relu", "squared"] = "squared"
    value_width: int = Field(32, ge=0, le=1024)
    share_weights: bool = True
    policy: Literal["cells", "actions"] = "cells"
    arguments: Arguments = Field({}, description="a table of plain values")
    _game: GameConfig = PrivateAttr(GameConfig())

    @property
    def game(self) -> GameConfig:
        """The game that it plays. Files keep this apart, in their `[game]` table."""
        return self._game

    def for_game(self, game: GameConfig) -> Self:
        config = self.model_copy()
        config._game = game
        if not game.board and self.features in NAMES and self.features != "discs":
            raise InputError(f'network.features = "{self.features}" needs a board: use "discs"')
        is_shared = config.is_compilable and config.has_board_features and self.share_weights
        if is_shared and self.width % (orientations := len(config.board.symmetries)):
            raise InputError(
                f"network.width must be a multiple of {orientations} while share_weights is true"
            )
        return config

    def with_code_allowed(self, source: object) -> Self:
        """A copy whose code may run. It refuses code that the call under way has not allowed."""
        allowed(str(self.game), source)  # with its arguments, which a stranger must not choose
        game = self.game.model_copy(update={"rules": own(self.game.rules)})
        names = {key: allowed(getattr(self, key), source) for key in ("architecture", "features")}
        return self.model_copy(update=names).for_game(game)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.architecture == "resnet" and self.features != "discs":
            raise InputError('the resnet architecture needs features = "discs"')
        if self.features == WINDOWS and self.architecture != "mlp":
            raise InputError('features = "windows" needs the mlp architecture')
        if self.arguments and not self.architecture.startswith("python:"):
            raise InputError("arguments are for an architecture of your own")
        remember(self.architecture, self.features)
        return self

    def __hash__(self) -> int:
        return hash((self.architecture, self.features, self.width, self.depth))

    @property
    def has_board_features(self) -> bool:
        return self.features in NAMES and self.game.board is not None

    @property
    def is_compilable(self) -> bool:
        """Whether the network can run without torch."""
        if self.features == WINDOWS:
            return True
        return self.architecture == "mlp" and self.has_board_features and self.policy == "cells"

    @property
    def board(self) -> Game:
        """The game's board. Ask only where `has_board_features` is true."""
        assert self.game.board
        return self.game.board

    @property
    def fingerprint(self) -> str:
        """Of all in a user's rules that the weights depend on. This loads the rules."""
        rules = self.game.load().fingerprint
        if rules and self.features == WINDOWS:
            features: Any = features_of(self)
            return f"{rules}-{features.fingerprint}"
        return rules

    @property
    def users_code(self) -> list[str]:
        """The Python names that building this network would import."""
        names = self.architecture, self.features, self.game.name
        return [name for name in names if name.startswith("python:")]

    @property
    def weight_count(self) -> int:
        """Roughly how many weights the network has once shared ones are written out."""
        block = 2 * self.width**2 * (27 if self.architecture == "resnet" else 1)
        inputs = 32_768 if self.features == WINDOWS else 1024
        if self.has_board_features:
            inputs = feature_layout(self.board).sizes[self.features]
        return inputs * self.width + self.depth * block

    @property
    def bytes_needed(self) -> int:
        """Roughly, for the weights, their copies and the tables that share them."""
        return 48 * self.weight_count


def with_defaults(keys: Mapping[str, Any], game: GameConfig, knowledge: bool) -> dict[str, Any]:
    """The keys of a `[network]` table, and the defaults that follow from them and from the game."""
    features = keys.get("features") or _default_features(keys, game, knowledge)
    defaults: dict[str, Any] = {"features": features}
    if features != WINDOWS and not (knowledge and game.board):
        defaults["share_weights"] = False
    is_mlp = keys.get("architecture", "mlp") == "mlp"
    if not is_mlp or features != "patterns":
        defaults["width"] = _WINDOWS_WIDTH if features == WINDOWS else _OTHERS_WIDTH
        defaults["value_width"] = 0
    if not is_mlp or features not in ("patterns", WINDOWS):
        defaults["depth"] = _BLOCKS
    if keys.get("depth") or "depth" in defaults:
        defaults["activation"] = "relu"  # squaring is for a lone layer, to weigh pairs of patterns
    if features == NetworkConfig().features:
        del defaults["features"]
    return defaults | dict(keys)


def _default_features(keys: Mapping[str, Any], game: GameConfig, knowledge: bool) -> str:
    architecture = keys.get("architecture", "mlp")
    if not knowledge or architecture == "resnet":
        return "discs"
    if architecture == "mlp" and has_windows(game.load()):
        return WINDOWS
    if not game.board:
        return "discs"
    if architecture != "mlp" or feature_layout(game.board).sizes["patterns"] > _MOST_PATTERNS:
        return "lines"  # only the built-in network skips inputs that are 0
    return "patterns"
