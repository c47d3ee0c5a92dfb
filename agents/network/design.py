"""The description of a network, from which configs and checkpoints rebuild it."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from agents.network.features import SIZES

_USERS_CODE = r"python:[\w.]+:[\w.]+"


class Design(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    architecture: str = Field(
        "mlp",
        pattern=rf"^(mlp|resnet|{_USERS_CODE})$",
        description="mlp, resnet or python:module:Class",
    )
    features: str = Field(
        "lines",
        pattern=rf"^(lines|discs|{_USERS_CODE})$",
        description="lines, discs or python:module:function",
    )
    width: int = Field(128, ge=1, le=65_536)
    depth: int = Field(1, ge=0, le=256)
    share_weights: bool = True

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.is_compilable and self.share_weights and self.width % 8:
            raise ValueError("width must be a multiple of 8 while share_weights is true")
        if self.architecture == "resnet" and self.features != "discs":
            raise ValueError('the resnet architecture needs features = "discs"')
        return self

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
