"""Every setting of a run, with its type, range and default. `configs/quick.toml` explains each."""

import os
import warnings
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)

from agents.network.config import NetworkConfig, with_defaults
from agents.players.spec import as_text, is_trusted
from agents.runtime.game_config import GameConfig
from agents.search.settings import SearchConfig, SearchSettings, selfplay_settings
from stackers_env.errors import InputError
from stackers_env.io.imports import code_name, reference_to, remember

FORMAT_VERSION = 1
LIMITS = ("minutes", "iterations", "total_games", "total_simulations")
PRECISIONS = "selfplay.precision", "learning.precision"
SELF, PAST = "self", "past"  # among the opponents
OPTIMISERS = "centred", "adamw"
MOST_MOVES = 100_000_000  # in an iteration
_MOST_OPPONENTS = 1000
_BASELINE = "alphabeta,depth=4"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class _TrustedRun(str):
    """The path of a `Run` that was opened with `trust`, and the code that its network needs."""

    code: list[str]


def path_text(path: Any) -> str:
    if not is_trusted(path):
        return as_text(path)
    text, network = _TrustedRun(as_text(path)), path.config.network
    text.code = [*network.users_code, network.game.rules]
    return text


def _text_of(value: object) -> str:
    if isinstance(value, os.PathLike):
        return path_text(value)
    if callable(value):
        return reference_to(value)
    if not isinstance(value, str):
        raise InputError("it is not text")
    remember(value)
    return value


def _specs(given: object) -> list[str]:
    """One needs no list around it."""
    return [*map(_text_of, given if isinstance(given, list | tuple) else [given])]


def _opponents(given: object) -> list[str]:
    specs = _specs(given)
    if not 1 <= len(specs) <= _MOST_OPPONENTS:
        raise InputError("there are none, or too many")
    return [spec.lower() if spec.lower() in (SELF, PAST) else spec for spec in specs]


class SelfPlaySection(Section):
    parallel_games: int = Field(256, ge=1, le=1_000_000)
    moves_per_iteration: int = Field(16_384, ge=1, le=MOST_MOVES)
    opponents: Annotated[list[str], PlainValidator(_opponents)] = Field(
        [SELF],
        description=f'a list of 1 to {_MOST_OPPONENTS} specs, as in ["self", "past", "mcts"]',
    )
    openings: Annotated[str, PlainValidator(_text_of)] = Field(
        "", description="a file of move lists, or python:module:function"
    )
    random_opening_moves: int = Field(10, ge=0, le=32)
    midgame_share: float = Field(0.0, ge=0, le=1)
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"


class LearningSection(Section):
    batch_size: int = Field(1024, ge=2, le=1_000_000)
    reuse: float = Field(1.0, gt=0, le=1000)
    learning_rate: float = Field(6e-3, gt=0, le=1e6)
    weight_decay: float = Field(0.15, ge=0, le=1)
    value_weight: float = Field(3.0, ge=0, le=1000)
    averaging: float = Field(0.98, ge=0, lt=1)
    result_weight: float = Field(0.93, ge=0, le=1)
    window: int = Field(2_000_000, ge=100, le=10_000_000_000)
    window_share: float = Field(0.3, gt=0, le=1)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    loss: Annotated[str, PlainValidator(code_name("default"))] = Field(
        "default", description="default or python:module:function"
    )
    optimiser: Annotated[str, PlainValidator(code_name(*OPTIMISERS))] = Field(
        "centred", description="centred, adamw or python:module:function"
    )
    teacher: Annotated[str, PlainValidator(_text_of)] = ""
    teacher_share: float = Field(0.5, ge=0, le=1)


class GrowthSection(Section):
    at: float = Field(0.0, ge=0, lt=1)
    width: int = Field(512, ge=1, le=65_536)
    depth: int = Field(0, ge=0, le=256)


class MonitorSection(Section):
    baseline: Annotated[str, PlainValidator(_text_of)] = _BASELINE
    anchors: Annotated[list[str], PlainValidator(_specs)] = Field(
        [], description='a list of specs, as in ["random", "mcts,sims=100"]'
    )
    games: int = Field(100, ge=0, le=100_000, multiple_of=2)
    simulations: int = Field(64, ge=0, le=100_000)
    time_share: float = Field(0.04, gt=0, le=0.1)
    points: int = Field(1, ge=1, le=1000)


class SavingSection(Section):
    every_seconds: float = Field(20.0, ge=0, le=50)
    max_checkpoints: int = Field(24, ge=3, le=100_000)


def _game_of(table: Any) -> GameConfig:
    """A table with a mistake is reported later, under its key."""
    with suppress(ValidationError):
        return GameConfig.model_validate(table)
    return GameConfig()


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
    start_from: Annotated[str, PlainValidator(_text_of)] = ""
    game: GameConfig = GameConfig()
    network: NetworkConfig = NetworkConfig()
    search: SearchConfig = SearchConfig()
    selfplay: SelfPlaySection = SelfPlaySection()
    learning: LearningSection = LearningSection()
    growth: GrowthSection = GrowthSection()
    monitor: MonitorSection = MonitorSection()
    saving: SavingSection = SavingSection()

    @model_validator(mode="before")
    @classmethod
    def _fit_the_network(cls, data: Any) -> Any:
        """Its defaults depend on the game. Without knowledge, it may not see line features."""
        network, game = data.get("network", {}), _game_of(data.get("game", {}))
        monitor = data.get("monitor", {})
        is_default = isinstance(monitor, dict) and monitor.get("baseline", _BASELINE) == _BASELINE
        if is_default and not game.board:  # alpha-beta needs a board
            data = data | {"monitor": monitor | {"baseline": "tactical"}}
        if isinstance(network, NetworkConfig):
            network = {name: getattr(network, name) for name in network.model_fields_set}
        if not isinstance(network, dict):
            return data
        knowledge = data.get("knowledge") is not False
        if not knowledge and game.board and network.get("features") in ("lines", "patterns"):
            # Such a table was written for knowledge = true, as in a copy of quick.toml.
            warnings.warn(
                f'knowledge = false overrules network.features = "{network["features"]}", and '
                "share_weights with it. "
                'Set features = "discs" to choose share_weights yourself.',
                stacklevel=1,
            )
            network = network | {"features": "discs", "share_weights": False}
        return data | {"network": with_defaults(network, game, knowledge)}

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        vars(self)["network"] = self.network.for_game(self.game)
        if self.is_plain and self.search.backend == "compiled":
            raise InputError('search.backend = "compiled" takes no search.select')
        if self.selfplay.midgame_share and not self.game.board:
            raise InputError("selfplay.midgame_share needs a board, and game.rules has none")
        if not any(getattr(self, limit) for limit in LIMITS):
            raise InputError(f"{' or '.join(LIMITS)} must be above 0, or the run would never end")
        if not (self.search.simulations or self.minutes or self.iterations or self.total_games):
            raise InputError("with search.simulations = 0, total_simulations is never reached")
        if self.selfplay.precision == "int8" and not self.network.is_compilable:
            raise InputError(
                "selfplay.precision int8 needs the built-in mlp, on a board or with windows"
            )
        if self.growth.at:
            self._check_growth()
        return self

    def _check_growth(self) -> None:
        network, growth = self.network, self.growth
        if not network.is_compilable:
            raise InputError("growth needs the built-in mlp, on a board or with windows")
        gains = growth.width - network.width, growth.depth - network.depth
        if min(gains) < 0 or not any(gains):
            raise InputError(
                f"growth.width = {growth.width} and growth.depth = {growth.depth} must make a "
                f"larger network than width {network.width} and depth {network.depth}"
            )
        try:
            self.grown_network.for_game(self.game)
        except InputError as error:
            raise InputError(str(error).replace("network.", "growth.")) from None

    @property
    def grown_network(self) -> NetworkConfig:
        """The network that the run ends with."""
        size = {"width": self.growth.width, "depth": self.growth.depth}
        return self.network.model_copy(update=size) if self.growth.at else self.network

    @property
    def is_plain(self) -> bool:
        """Whether self-play uses the plain search."""
        return self.search.select != "puct" or self.search.backend == "plain"

    @property
    def plays_in_python(self) -> bool:
        """Whether the search or the rules hold the GIL, so that workers must be processes."""
        return self.is_plain or not self.game.load().is_compiled

    @property
    def users_code(self) -> list[str]:
        """The `python:` names that training would import."""
        names = [self.learning.loss, self.learning.optimiser, self.search.select]
        names += [self.selfplay.openings, *self.selfplay.opponents]
        return [*self.network.users_code, *(n for n in names if n.startswith("python:"))]

    def search_settings(self) -> SearchSettings:
        """What self-play searches by."""
        return selfplay_settings(self.search, self.knowledge)
