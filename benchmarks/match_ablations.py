"""What each technique of a match's search is worth: play without it, at equal time."""

import re
from typing import Any

import agents
from agents.players.network import NetworkAgent
from agents.runtime.commands import run
from benchmarks.scores import show
from training import match

VARIANTS: dict[str, dict[str, Any]] = {
    "no greed": {"greed": 0.0},
    "no caution": {"caution": 0.0},
    "no corrections": {"corrections": False},
    "no threat chains": {"chains": False},
    "no proofs": {"proofs": False},
    "no transpositions": {"transpositions": False},
}


def main(spec: str = "pretrained-v3,ms=5", games: int = 2000, only: str = "") -> None:
    """Each variant of SPEC plays SPEC itself. ONLY is a pattern for the variants' names."""
    for name, changes in VARIANTS.items():
        if re.search(only, name):
            agent = agents.load(spec)
            assert isinstance(agent, NetworkAgent)
            agent.settings = agent.settings._replace(**changes)
            agent.close()  # so that its next search is a new one, with those settings
            show(name, match(agent, agents.load(spec), games))


if __name__ == "__main__":
    run(main)
