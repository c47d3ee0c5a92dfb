"""Version 1 of the ladder. `benchmarks/ladder.py` works out the ratings."""

from typing import NamedTuple

SCALE_VERSION = 1


class Rung(NamedTuple):
    elo: int
    random_share: float = 0.0
    """Of its moves, those that are any legal one."""
    tactical_share: float = 0.0
    """Those that are any sensible one. The network plays the rest."""
    simulations: int = 0
    network: str = "pretrained-v1"


RUNGS = (
    Rung(0, random_share=1),
    Rung(189, random_share=0.83, tactical_share=0.17),
    Rung(335, random_share=0.62, tactical_share=0.38),
    Rung(480, random_share=0.37, tactical_share=0.63),
    Rung(623, random_share=0.15, tactical_share=0.85),
    Rung(789, tactical_share=1),
    Rung(938, tactical_share=0.8),
    Rung(1106, tactical_share=0.58),
    Rung(1247, tactical_share=0.39),
    Rung(1377, tactical_share=0.23),
    Rung(1521, tactical_share=0.1),
    Rung(1673),
    Rung(1846, simulations=8),
    Rung(2015, simulations=25),
    Rung(2161, simulations=70),
    Rung(2286, simulations=190),
    Rung(2423, simulations=520),
    Rung(2584, simulations=1400),
    Rung(2756, simulations=4000),
    Rung(2952, simulations=12000),
    Rung(3089, simulations=2500, network="pretrained-v2"),
    Rung(3254, simulations=8000, network="pretrained-v2"),
    Rung(3368, simulations=24000, network="pretrained-v2"),
    Rung(3583, simulations=96000, network="pretrained-v2"),
)
