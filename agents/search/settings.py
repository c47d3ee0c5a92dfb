"""Every setting of the search, and its default in self-play and in matches."""

import math
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, PlainValidator

from stackers_env.errors import InputError
from stackers_env.games.interface import AnyGame
from stackers_env.io.imports import code_name

C_VISIT = 50  # as in the Gumbel paper


class SearchConfig(BaseModel):
    """The `[search]` table of a run. `configs/quick.toml` explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    backend: Literal["auto", "compiled", "plain"] = "auto"
    select: Annotated[str, PlainValidator(code_name("puct"))] = Field(
        "puct", description="puct or python:module:function"
    )
    root: Literal["gumbel", "puct"] = "gumbel"
    simulations: int = Field(16, ge=0, le=100_000)
    considered: int = Field(4, ge=2, le=256)
    value_scale: float = Field(0.4, gt=0, le=10)
    exploration: float = Field(1.5, gt=0, le=100)
    dirichlet_alpha: float = Field(0.6, ge=0.01, le=100)
    dirichlet_share: float = Field(0.25, ge=0, le=1)
    sampled_moves: int = Field(12, ge=0, le=64)
    chains: bool = True
    proofs: bool = True
    transpositions: bool = True


_DEFAULT = SearchConfig()


class SearchSettings(NamedTuple):
    """What `MCTS` goes by. By default: PUCT with no noise, and all that we know of the game."""

    simulations: int
    gumbel: bool = False
    """At the root, Gumbel with sequential halving; else PUCT, as at all other nodes."""
    considered: int = 8
    value_scale: float = _DEFAULT.value_scale
    """The Gumbel paper's c_scale."""
    exploration: float = _DEFAULT.exploration
    """c_puct."""
    first_play_penalty: float = 0.2
    prior_temperature: float = 1.0
    """Above 1, the priors are flatter than the network's policy."""
    noise_share: float = 0.0
    """With PUCT, the share of the root's prior that is Dirichlet noise."""
    knowledge: bool = True
    """Whether the search sees wins, blocks and unsafe moves without trying them."""
    chains: bool = _DEFAULT.chains
    proofs: bool = _DEFAULT.proofs
    transpositions: bool = _DEFAULT.transpositions
    skip_forced: bool = True
    """Whether to stop at once when the root has just one sensible move."""
    prior_floor: float = 0.0
    """Added to every prior, so that a move which the network overlooks is still tried."""
    greed: float = 0.0
    """At 0 a node's value is the mean over its visits. Higher moves it towards its best move's."""
    caution: float = 0.0
    """Above 0, PUCT plays the best `q - caution / sqrt(visits)`, and not the most visited move."""
    corrections: bool = False
    """Whether to correct values by the network's errors elsewhere in the tree."""


def selfplay_settings(config: SearchConfig, knowledge: bool) -> SearchSettings:
    if not config.simulations:  # the root's policy is then the network's own
        return SearchSettings(0, knowledge=knowledge, chains=False)
    return SearchSettings(
        config.simulations,
        gumbel=config.root == "gumbel",
        considered=config.considered,
        value_scale=config.value_scale,
        exploration=config.exploration,
        noise_share=config.dirichlet_share if config.root == "puct" else 0.0,
        knowledge=knowledge,
        chains=knowledge and config.chains,
        proofs=knowledge and config.proofs,
        transpositions=knowledge and config.transpositions,
    )


def match_settings(
    simulations: int, knowledge: bool, exploration: float | None = None
) -> SearchSettings:
    """A match wants the best move and not a target to learn from, so it explores less."""
    return SearchSettings(
        simulations,
        exploration=0.6 if exploration is None else exploration,
        first_play_penalty=0.17,
        prior_temperature=1.5,
        prior_floor=0.003,
        greed=1.5,
        caution=0.7,
        corrections=knowledge,
        knowledge=knowledge,
        chains=knowledge,
        proofs=knowledge,
        transpositions=knowledge,
    )


_RANGES = {
    "simulations": (0, 10**9),
    "considered": (1, 2**16),
    "prior_temperature": (1e-3, 1e6),
    "noise_share": (0, 1),
}


def suited(settings: SearchSettings, game: AnyGame) -> SearchSettings:
    """`checked`, and without the tactics of a game that has none."""
    if not game.has_tactics:
        settings = settings._replace(knowledge=False, chains=False, corrections=False)
    return checked(settings)


def checked(settings: SearchSettings) -> SearchSettings:
    """The settings in range, and in their declared types, for which the kernels are compiled."""
    values: list[Any] = []
    for name, kind in SearchSettings.__annotations__.items():
        value, (low, high) = getattr(settings, name), _RANGES.get(name, (0, 1e6))
        if not (low <= value <= high and math.isclose(kind(value), value)):
            raise InputError(f"{name} must be of type {kind.__name__}, from {low} to {high:,}")
        values.append(kind(value))
    return SearchSettings(*values)
