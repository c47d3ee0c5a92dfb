"""What each technique is worth: train without it for the same time, over several seeds."""

import re
from pathlib import Path

import torch

from agents.runtime.commands import run
from training import Config, run_sweep
from training.evaluation.display import print_table
from training.reports.groups import summary_cells


class SlowStart(torch.optim.AdamW):
    """The other way to keep units alive: the default's AdamW, with a warm-up of 600 steps."""

    def __init__(self, parameters: list[torch.nn.Parameter]) -> None:
        learning = Config().learning
        rate, decay = learning.learning_rate, learning.weight_decay
        super().__init__(parameters, rate, (0.9, 0.98), weight_decay=decay, fused=True)

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            group["steps"] = group.get("steps", 0) + 1
            group["lr"] *= min(1, group["steps"] / 600)
        super().step()


VARIANTS = {
    "the default": {},
    "ReLU in place of its square": {"network.activation": "relu"},
    "no value layer": {"network.value_width": 0},
    "a value loss of weight 1": {"learning.value_weight": 1},
    "64 simulations": {"search.simulations": 64},
    "lines in place of patterns": {"network.features": "lines"},
    "no line features": {"network.features": "discs"},
    "no shared weights": {"network.share_weights": False},
    "torch in place of int8": {"selfplay.precision": "float32"},
    "no threat chains": {"search.chains": False},
    "no proofs or transpositions": {"search.proofs": False, "search.transpositions": False},
    "PUCT in place of the Gumbel root": {"search.root": "puct"},
    "AdamW without centring": {"learning.optimiser": "adamw"},
    "a long warm-up in place of centring": {
        "learning.optimiser": "python:benchmarks.ablations:SlowStart"
    },
    "no weight averaging": {"learning.averaging": 0},
    "no game knowledge": {"knowledge": False},
    "the textbook design": {"config": "textbook"},
}


def main(
    minutes: float = 2,
    seeds: int = 3,
    games: int = 600,
    only: str = "",
    out: Path = Path("runs/ablations"),
) -> None:
    """Each run has MINUTES on one core. Several techniques are speed, so the budget is time.

    It is rated in four times GAMES games. ONLY is a pattern for the names of the variants to train.
    """
    monitor = {"points": 1, "time_share": 1e-9, "games": games, "baseline": "random"}
    keys = {"minutes": minutes} | {f"monitor.{key}": value for key, value in monitor.items()}
    variants = {name: changes for name, changes in VARIANTS.items() if re.search(only, name)}
    result = run_sweep("quick", out, variants=variants, seeds=seeds, overrides=keys, progress=True)
    header, *rows = summary_cells(result.table)
    print_table(header, rows)


if __name__ == "__main__":
    run(main)
