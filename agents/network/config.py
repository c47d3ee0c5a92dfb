"""The description of a network, from which configs and checkpoints rebuild it."""

import tomllib
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np
import tomli_w
from numpy.typing import DTypeLike, NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PlainValidator,
    PrivateAttr,
    field_validator,
    model_validator,
)

from agents._support.imports import code_name, import_callable, remember
from agents._support.rules import BoardRules, Rules, checked_rules
from agents.network.features import SIZES
from stackers_env.compiled.observed import unpack
from stackers_env.compiled.rules import discs_of
from stackers_env.errors import InputError
from stackers_env.geometry import STACKERS, Game, check_game
from stackers_env.observations import views_of


class GameConfig(BaseModel):
    """The `[game]` table of a run: a `Game`, or else the user's own `rules`."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    columns: int = STACKERS.columns
    rows: int = STACKERS.rows
    levels: int = STACKERS.levels
    connect: int = STACKERS.connect
    misere: bool = False
    rules: Annotated[str, PlainValidator(code_name(""))] = Field(
        "", description="empty or python:module:Class"
    )

    @classmethod
    def of(cls, game: Game) -> Self:
        return cls(**{name: getattr(game, name) for name in cls.model_fields if name != "rules"})

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self._sizes != STACKERS and self.rules:
            raise InputError("rules takes the place of the table's other keys: leave them out")
        remember(self.rules)
        return self

    @property
    def _sizes(self) -> Game:
        return _game(self.columns, self.rows, self.levels, self.connect, self.misere)

    @property
    def board(self) -> Game | None:
        return None if self.rules else self._sizes

    @property
    def is_stackers(self) -> bool:
        return self.board is STACKERS

    @property
    def actions(self) -> int:
        return self.make_rules().actions

    def make_rules(self) -> Rules:
        return _rules(self.board or import_callable(self.rules), self.rules)

    def positions(self, states: Sequence[Any]) -> NDArray[Any]:
        """As they are stored and evaluated: `[n, 2]` bits for Stackers, else observations."""
        if self.is_stackers:
            return discs_of(states)
        if self.board:
            return views_of(states, [board.to_move for board in states], self.board)
        return np.array([*map(self.make_rules().observe, states)], np.float32)

    def observations(self, positions: NDArray[Any], dtype: DTypeLike = np.float32) -> NDArray[Any]:
        return (unpack(positions) if self.is_stackers else positions).astype(dtype)

    def __str__(self) -> str:
        return str(self.board or self.rules)


@lru_cache(maxsize=16)
def _game(*fields: Any) -> Game:
    return check_game(Game(*fields))


@lru_cache(maxsize=16)
def _rules(source: Any, name: str) -> Rules:
    return BoardRules(source) if isinstance(source, Game) else checked_rules(source(), name)


class NetworkConfig(BaseModel):
    """The `[network]` table of a run. `configs/quick.toml` explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    architecture: Annotated[str, PlainValidator(code_name("mlp", "resnet"))] = Field(
        "mlp", description="mlp, resnet or python:module:Class"
    )
    features: Annotated[str, PlainValidator(code_name(*SIZES))] = Field(
        "lines", description="lines, patterns, discs or python:module:function"
    )
    width: int = Field(192, ge=1, le=65_536)
    depth: int = Field(2, ge=0, le=256)
    share_weights: bool = True
    arguments: dict[str, JsonValue] = Field({}, description="a table of plain values")
    _game: GameConfig = PrivateAttr(GameConfig())

    @property
    def game(self) -> GameConfig:
        """Which a config and a checkpoint keep in a table of its own."""
        return self._game

    def for_game(self, game: GameConfig) -> Self:
        if not game.is_stackers and self.features in SIZES and self.features != "discs":
            raise InputError(
                f'network.features = "{self.features}" is for the 4x4x4 game alone: use "discs"'
            )
        if game.rules and self.architecture == "resnet":
            raise InputError("the resnet architecture needs a board, and game.rules has none")
        design = self.model_copy()
        design._game = game
        return design

    @field_validator("arguments", mode="before")
    @classmethod
    def _as_a_file_would_hold_them(cls, arguments: Any) -> Any:
        """Tuples become lists now, so that a network gets the same before and after a resume."""
        try:
            return tomllib.loads(tomli_w.dumps(arguments))
        except (TypeError, AttributeError) as error:
            raise InputError(str(error)) from None

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.is_compilable and self.share_weights and self.width % 8:
            raise InputError("width must be a multiple of 8 while share_weights is true")
        if self.architecture == "resnet" and self.features != "discs":
            raise InputError('the resnet architecture needs features = "discs"')
        if self.arguments and not self.architecture.startswith("python:"):
            raise InputError("arguments are for an architecture of your own")
        remember(self.architecture, self.features)
        return self

    def __hash__(self) -> int:
        return hash((self.architecture, self.features, self.width, self.depth))

    @property
    def is_compilable(self) -> bool:
        """Whether the network can run without torch."""
        return self.architecture == "mlp" and self.features in SIZES and self.game.is_stackers

    @property
    def users_code(self) -> list[str]:
        """The Python names that building this network would import."""
        names = self.architecture, self.features, self.game.rules
        return [name for name in names if name.startswith("python:")]

    @property
    def weight_count(self) -> int:
        """Roughly how many weights the network has once shared ones are written out."""
        block = 2 * self.width**2 * (27 if self.architecture == "resnet" else 1)
        return SIZES.get(self.features, 1024) * self.width + self.depth * block

    @property
    def bytes_needed(self) -> int:
        """Roughly, for the weights, their copies and the tables that share them."""
        return 48 * self.weight_count
