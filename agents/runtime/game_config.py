"""A game as configs and checkpoints name it."""

import tomllib
from functools import lru_cache
from typing import Annotated, Any, Self

import tomli_w
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PlainValidator,
    model_validator,
)

from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS, Game, canonical
from stackers_env.games.interface import AnyGame
from stackers_env.games.lookup import (
    OPENSPIEL,
    GameName,
    find_game,
    name_with,
    rules_named,
    split_name,
)
from stackers_env.io.imports import Reference, code_name, own, remember

_SIZES = "columns", "rows", "levels", "connect", "misere"


def _as_a_file_would_hold_them(arguments: Any) -> Any:
    """Tuples become lists now, so that a user's class gets the same before and after a resume."""
    try:
        return tomllib.loads(tomli_w.dumps(arguments))
    except (TypeError, AttributeError) as error:
        raise InputError(str(error)) from None


Arguments = Annotated[dict[str, JsonValue], BeforeValidator(_as_a_file_would_hold_them)]


def _rules_name(value: object) -> str:
    if isinstance(value, str) and value.lower().startswith(OPENSPIEL):
        return OPENSPIEL + "".join(value[len(OPENSPIEL) :].split())
    return code_name("")(value)


class GameConfig(BaseModel):
    """The `[game]` table of a run: a `Game`, or else the user's own `rules`."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    columns: int = STACKERS.columns
    rows: int = STACKERS.rows
    levels: int = STACKERS.levels
    connect: int = STACKERS.connect
    misere: bool = False
    rules: Annotated[str, PlainValidator(_rules_name)] = Field(
        "", description="empty, python:module:Class or openspiel:NAME"
    )
    arguments: Arguments = Field({}, description="a table of plain values")

    @classmethod
    def of(cls, game: GameName) -> Self:
        if isinstance(found := find_game(game), Game):
            return cls(**{name: getattr(found, name) for name in _SIZES})
        rules, arguments = (game, {}) if isinstance(game, type) else split_name(str(found))
        config = cls.model_validate({"rules": own(rules), "arguments": arguments})
        if config.load() != found:
            raise InputError(f"a checkpoint makes its rules anew, so name them, as {rules}(size=6)")
        return config

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self._sizes != STACKERS and self.rules:
            raise InputError("rules takes the place of the table's other keys: leave them out")
        if self.arguments and not self.rules.startswith("python:"):
            raise InputError("arguments are for rules of your own")
        remember(self.rules)
        return self

    def __hash__(self) -> int:
        return hash((self._sizes, self.rules))

    @property
    def _sizes(self) -> Game:
        return _game(self.columns, self.rows, self.levels, self.connect, self.misere)

    @property
    def board(self) -> Game | None:
        return None if self.rules else self._sizes

    def load(self) -> AnyGame:
        """This imports the user's rules, and checks them."""
        return self.board or rules_named(self.rules, self.arguments)

    @property
    def name(self) -> str:
        """With its arguments. It is allowed to run if its rules are."""
        return own(str(self)) if isinstance(self.rules, Reference) else str(self)

    def __str__(self) -> str:
        return str(self.board or name_with(self.rules, self.arguments))


@lru_cache(maxsize=16)
def _game(*fields: Any) -> Game:
    return canonical(Game(*fields))
