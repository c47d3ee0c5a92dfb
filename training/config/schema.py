"""Every setting of a run, with its type, range and default. `configs/quick.toml` explains each."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from agents._support.imports import code_name
from agents.network.config import GameConfig, NetworkConfig
from agents.search.settings import SearchConfig, SearchSettings, selfplay_settings
from stackers_env.errors import InputError

FORMAT_VERSION = 1
LIMITS = ("minutes", "iterations", "total_games", "total_simulations")
MOST_MOVES = 100_000_000  # in an iteration


@dataclass(frozen=True)
class Request:
    """What the user asked for. Resuming compares two of them, to see what the user has changed.

    It takes no part in comparing configs.
    """

    shipped: str = field(default="", compare=False)
    """The name of the config, if it is one of ours."""
    keys: dict[str, Any] = field(default_factory=dict, compare=False)
    """Those in the config's file."""
    overrides: dict[str, Any] = field(default_factory=dict, compare=False)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class SelfPlaySection(Section):
    parallel_games: int = Field(256, ge=1, le=1_000_000)
    moves_per_iteration: int = Field(8192, ge=1, le=MOST_MOVES)
    random_opening_moves: int = Field(10, ge=0, le=32)
    midgame_share: float = Field(0.0, ge=0, le=1)
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"


class LearningSection(Section):
    batch_size: int = Field(512, ge=2, le=1_000_000)
    reuse: float = Field(3.0, gt=0, le=1000)
    learning_rate: float = Field(4e-3, gt=0, le=1e6)
    weight_decay: float = Field(0.05, ge=0, le=1)
    averaging: float = Field(0.98, ge=0, lt=1)
    result_weight: float = Field(0.85, ge=0, le=1)
    window: int = Field(1_000_000, ge=100, le=10_000_000_000)
    window_share: float = Field(0.3, gt=0, le=1)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    loss: Annotated[str, PlainValidator(code_name("default"))] = Field(
        "default", description="default or python:module:function"
    )
    optimiser: Annotated[str, PlainValidator(code_name("adamw"))] = Field(
        "adamw", description="adamw or python:module:function"
    )


class MonitorSection(Section):
    baseline: str = "alphabeta,depth=4"
    games: int = Field(100, ge=0, le=100_000, multiple_of=2)
    simulations: int = Field(64, ge=0, le=100_000)
    time_share: float = Field(0.04, gt=0, le=0.1)
    points: int = Field(1, ge=1, le=1000)


class SavingSection(Section):
    every_seconds: float = Field(20.0, ge=0, le=50)
    max_checkpoints: int = Field(24, ge=3, le=100_000)


def _is_stackers(table: Any) -> bool:
    """A table with a mistake is reported later, under its key."""
    with suppress(ValidationError):
        return GameConfig.model_validate(table).is_stackers
    return True


class Config(Section):
    """A run's settings, as `load_config` makes them. `configs/quick.toml` explains each."""

    format_version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    minutes: float = Field(5.0, ge=0, le=1e7)
    iterations: int = Field(0, ge=0, le=99_999_999)
    total_games: int = Field(0, ge=0, le=10**15)
    total_simulations: int = Field(0, ge=0, le=10**18)
    seed: int = Field(0, ge=0, le=2**63 - 1)
    workers: int = Field(0, ge=0, le=1024)
    device: str = Field(
        "auto",
        pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$",
        description="auto, cpu, mps, cuda or cuda:N",
    )
    knowledge: bool = True
    start_from: str = ""
    game: GameConfig = GameConfig()
    network: NetworkConfig = NetworkConfig()
    search: SearchConfig = SearchConfig()
    selfplay: SelfPlaySection = SelfPlaySection()
    learning: LearningSection = LearningSection()
    monitor: MonitorSection = MonitorSection()
    saving: SavingSection = SavingSection()
    _request: Request = PrivateAttr(default_factory=Request)

    @property
    def request(self) -> Request:
        """What it was made from."""
        return self._request

    @model_validator(mode="before")
    @classmethod
    def _hide_knowledge_from_the_network(cls, data: Any) -> Any:
        """Without knowledge there are no line features, and weights are shared only on request.

        All our knowledge is of Stackers, so other games have none.
        """
        network, is_stackers = data.get("network", {}), _is_stackers(data.get("game", {}))
        data = data if is_stackers else data | {"knowledge": False}
        if data.get("knowledge") is not False or not isinstance(network, dict | NetworkConfig):
            return data
        if isinstance(network, NetworkConfig):
            network = {name: getattr(network, name) for name in network.model_fields_set}
        plain = {"features": "discs", "share_weights": False}
        if network.get("features") not in ("lines", "patterns") or not is_stackers:
            return data | {"network": plain | network}
        # Such a table was written for knowledge = true, as in a copy of quick.toml.
        warnings.warn(
            f'knowledge = false overrules network.features = "{network["features"]}", and '
            "share_weights with it. "
            'Set features = "discs" to choose share_weights yourself.',
            stacklevel=1,
        )
        return data | {"network": network | plain}

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        vars(self)["network"] = self.network.for_game(self.game)
        if self.is_plain and (self.search.backend == "compiled" or self.selfplay.midgame_share):
            raise InputError(
                'search.backend = "compiled" and selfplay.midgame_share are for the 4x4x4 game '
                "and the compiled search, which takes no search.select"
            )
        if not any(getattr(self, limit) for limit in LIMITS):
            raise InputError(f"{' or '.join(LIMITS)} must be above 0, or the run would never end")
        if self.selfplay.precision == "int8" and not self.network.is_compilable:
            raise InputError("selfplay.precision int8 needs the built-in mlp, features and game")
        return self

    @property
    def is_plain(self) -> bool:
        """Whether self-play uses the plain search."""
        needs_it = not self.game.is_stackers or self.search.select != "puct"
        return needs_it or self.search.backend == "plain"

    @property
    def users_code(self) -> list[str]:
        """The `python:` names that training would import."""
        names = self.learning.loss, self.learning.optimiser, self.search.select
        return [*self.network.users_code, *(n for n in names if n.startswith("python:"))]

    def search_settings(self) -> SearchSettings:
        """What self-play searches by."""
        return selfplay_settings(self.search, self.knowledge)
