"""A game as configs and checkpoints name it."""

from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, model_validator

from agents.runtime.imports import code_name, import_callable, remember
from stackers_env.errors import InputError
from stackers_env.games.boards import board_game
from stackers_env.games.interface import AnyGame
from stackers_env.games.python import PythonGame
from stackers_env.geometry import STACKERS, Game, check_game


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

    def load(self) -> AnyGame:
        """This imports the user's rules, so ask for trust first."""
        if self.board:
            return board_game(self.board)
        return _python_game(import_callable(self.rules), self.rules)

    def __str__(self) -> str:
        return str(self.board or self.rules)


@lru_cache(maxsize=16)
def _game(*fields: Any) -> Game:
    return check_game(Game(*fields))


@lru_cache(maxsize=16)
def _python_game(make_rules: Any, name: str) -> PythonGame:
    return PythonGame(make_rules(), name)
