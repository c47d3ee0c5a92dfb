"""The description of a network, from which configs and checkpoints rebuild it."""

import tomllib
from typing import Annotated, Any, Self

import tomli_w
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PlainValidator,
    field_validator,
    model_validator,
)

from agents._support.imports import remember, users_code
from agents.network.features import SIZES
from stackers_env.errors import InputError


class NetworkConfig(BaseModel):
    """The `[network]` table of a run. `configs/quick.toml` explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    architecture: Annotated[str, PlainValidator(users_code("mlp", "resnet"))] = Field(
        "mlp", description="mlp, resnet or python:module:Class"
    )
    features: Annotated[str, PlainValidator(users_code(*SIZES))] = Field(
        "lines", description="lines, patterns, discs or python:module:function"
    )
    width: int = Field(192, ge=1, le=65_536)
    depth: int = Field(2, ge=0, le=256)
    share_weights: bool = True
    arguments: dict[str, JsonValue] = Field({}, description="a table of plain values")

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
        return self.architecture == "mlp" and self.features in SIZES

    @property
    def users_code(self) -> list[str]:
        """The Python names that building this network would import."""
        return [name for name in (self.architecture, self.features) if name.startswith("python:")]

    @property
    def weight_count(self) -> int:
        """Roughly how many weights the network has once shared ones are written out."""
        block = 2 * self.width**2 * (27 if self.architecture == "resnet" else 1)
        return SIZES.get(self.features, 1024) * self.width + self.depth * block

    @property
    def bytes_needed(self) -> int:
        """Roughly, for the weights, their copies and the tables that share them."""
        return 48 * self.weight_count
