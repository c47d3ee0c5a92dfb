"""A sweep's folder: `sweep.json`, and a run folder for each setting and seed."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from stackers_env.errors import InputError
from stackers_env.io.files import read_text
from stackers_env.io.outputs import as_json, write_atomically
from training.runs.migrations import sweep_setting

FORMAT_VERSION = 3


class Plan(BaseModel):
    format_version: int = Field(FORMAT_VERSION, ge=1)
    seeds: list[int] = Field(min_length=1)
    settings: dict[str, dict[str, Any]] = Field(min_length=1)
    """By name, the config keys of each. A new one is added at the end."""


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.plan_file = path, path / "sweep.json"

    def read_plan(self) -> Plan | None:
        if not self.plan_file.is_file():
            return None
        try:
            plan = Plan.model_validate_json(read_text(self.plan_file))
        except ValidationError as error:
            raise InputError(f"{self.plan_file} is damaged: {error.errors()[0]['msg']}") from None
        if plan.format_version > FORMAT_VERSION:
            raise InputError(f"{self.plan_file} is from a newer release")
        version = plan.format_version
        settings = {name: sweep_setting(keys, version) for name, keys in plan.settings.items()}
        return Plan(seeds=plan.seeds, settings=settings)

    def write_plan(self, plan: Plan) -> None:
        write_atomically(self.plan_file, as_json(plan.model_dump()))

    def run_paths(self, plan: Plan) -> dict[str, dict[int, Path]]:
        """By setting and seed. A folder's name is safe on any system, and in an agent's spec."""
        paths = {}
        for number, name in enumerate(plan.settings, 1):
            words = "-".join(re.findall(r"[A-Za-z0-9]+(?:[._][A-Za-z0-9]+)*", name))[:60]
            folder = self.path / f"{number}-{words}".rstrip("-.")
            paths[name] = {seed: folder / f"seed-{seed}" for seed in plan.seeds}
        return paths
