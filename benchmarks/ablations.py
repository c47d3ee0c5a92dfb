"""What each technique is worth: train without it for the same time, over several seeds."""

import re
from pathlib import Path

from agents.runtime.commands import run
from training import run_sweep
from training.evaluation.display import print_table
from training.reports.groups import summary_cells

VARIANTS = {
    "the default": {},
    "ReLU in place of its square": {"network.activation": "relu"},
    "64 simulations": {"search.simulations": 64},
    "lines in place of patterns": {"network.features": "lines"},
    "no line features": {"network.features": "discs"},
    "no shared weights": {"network.share_weights": False},
    "torch in place of int8": {"selfplay.precision": "float32"},
    "no threat chains": {"search.chains": False},
    "no proofs or transpositions": {"search.proofs": False, "search.transpositions": False},
    "PUCT in place of the Gumbel root": {"search.root": "puct"},
    "AdamW without centring": {"learning.optimiser": "adamw"},
    "no weight averaging": {"learning.averaging": 0},
    "no game knowledge": {"knowledge": False},
    "the textbook design": {"config": "textbook"},
}


def main(
    minutes: float = 1, seeds: int = 3, only: str = "", out: Path = Path("runs/ablations")
) -> None:
    """Each run has MINUTES on one core. Several techniques are speed, so the budget is time.

    ONLY is a pattern for the names of the variants to train.
    """
    keys = {"minutes": minutes, "monitor.points": 1, "monitor.time_share": 1e-9}
    variants = {name: changes for name, changes in VARIANTS.items() if re.search(only, name)}
    result = run_sweep("quick", out, variants=variants, seeds=seeds, overrides=keys, progress=True)
    header, *rows = summary_cells(result.table)
    print_table(header, rows)


if __name__ == "__main__":
    run(main)
