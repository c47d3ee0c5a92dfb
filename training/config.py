"""Every setting of a run, with its type, range and default. `configs/quick.toml` explains each."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from agents.network.design import Design
from agents.search.tree import Settings

FORMAT_VERSION = 1


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class SearchSection(Section):
    root: Literal["gumbel", "puct"] = "gumbel"
    simulations: int = Field(64, ge=1, le=100_000)
    considered: int = Field(8, ge=2, le=16)
    value_scale: float = Field(0.4, gt=0, le=10)
    exploration: float = Field(1.5, gt=0, le=100)
    dirichlet_alpha: float = Field(0.6, ge=0.01, le=100)
    dirichlet_share: float = Field(0.25, ge=0, le=1)
    sampled_moves: int = Field(12, ge=0, le=64)
    chains: bool = True
    proofs: bool = True
    transpositions: bool = True


class SelfPlaySection(Section):
    parallel_games: int = Field(128, ge=1, le=1_000_000)
    moves_per_iteration: int = Field(4096, ge=1, le=100_000_000)
    random_opening_moves: int = Field(6, ge=0, le=32)
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"


class LearningSection(Section):
    batch_size: int = Field(256, ge=2, le=1_000_000)
    reuse: float = Field(3.0, gt=0, le=1000)
    learning_rate: float = Field(4e-3, gt=0, le=1e6)
    weight_decay: float = Field(0.05, ge=0, le=1)
    averaging: float = Field(0.99, ge=0, lt=1)
    result_weight: float = Field(0.92, ge=0, le=1)
    window: int = Field(1_000_000, ge=100, le=10_000_000_000)
    window_share: float = Field(0.3, gt=0, le=1)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"


class MonitorSection(Section):
    baseline: str = "alphabeta,depth=4"
    games: int = Field(100, ge=0, le=100_000, multiple_of=2)
    simulations: int = Field(64, ge=0, le=100_000)
    time_share: float = Field(0.04, gt=0, le=0.1)


class SavingSection(Section):
    every_seconds: float = Field(20.0, ge=0, le=50)
    max_checkpoints: int = Field(24, ge=3, le=100_000)


class Config(Section):
    format_version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    minutes: float = Field(5.0, ge=0, le=1e7)
    iterations: int = Field(0, ge=0, le=99_999_999)
    seed: int = Field(0, ge=0, le=2**63 - 1)
    workers: int = Field(0, ge=0, le=1024)
    device: str = Field(
        "auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="auto, cpu, cuda or cuda:N"
    )
    knowledge: bool = True
    start_from: str = ""
    network: Design = Design()
    search: SearchSection = SearchSection()
    selfplay: SelfPlaySection = SelfPlaySection()
    learning: LearningSection = LearningSection()
    monitor: MonitorSection = MonitorSection()
    saving: SavingSection = SavingSection()

    @model_validator(mode="before")
    @classmethod
    def _hide_knowledge_from_the_network(cls, data: Any) -> Any:
        network = data.get("network", {})
        if data.get("knowledge") is False and isinstance(network, dict):
            if network.get("features", "lines") == "lines":
                network = network | {"features": "discs"}
            return data | {"network": network | {"share_weights": False}}
        return data

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if not self.minutes and not self.iterations:
            raise ValueError("minutes or iterations must be above 0, or the run would never end")
        if self.selfplay.precision == "int8" and not self.network.is_compilable:
            raise ValueError("selfplay.precision int8 needs the built-in mlp and built-in features")
        return self

    def search_settings(self) -> Settings:
        search = self.search
        return Settings(
            simulations=search.simulations,
            gumbel=search.root == "gumbel",
            considered=search.considered,
            value_scale=float(search.value_scale),
            exploration=float(search.exploration),
            noise_share=float(search.dirichlet_share) if search.root == "puct" else 0.0,
            knowledge=self.knowledge,
            chains=self.knowledge and search.chains,
            proofs=self.knowledge and search.proofs,
            transpositions=self.knowledge and search.transpositions,
        )
