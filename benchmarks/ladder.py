"""Works out the ladder's ratings: each rung is the one below, plus the Elo of a match with it.

The rungs and the seeds are fixed, so every machine gets the same figures.
"""

import math

from agents.ladder.rungs import RUNGS
from agents.runtime.commands import run
from training import match

MOST_GAMES, FEWEST_GAMES = 3000, 400
SIMULATIONS = 1_200_000  # a move, over the games of a match
GAMES_OF_THE_LARGE_NETWORK = 120


def main(bottom: int = 0, top: int = len(RUNGS) - 1, seed: int = 0) -> None:
    """Play the rungs from BOTTOM to TOP. Another SEED shows how much is luck."""
    rating, variance = RUNGS[bottom].elo, 0.0
    print("Rung   Games   Step   Rating (95% margin)   Shipped")
    for number, rung in enumerate(RUNGS[bottom + 1 : top + 1], bottom + 1):
        games = min(max(SIMULATIONS // (rung.simulations + 1), FEWEST_GAMES), MOST_GAMES) // 2 * 2
        games = games if rung.network == "pretrained-v1" else GAMES_OF_THE_LARGE_NETWORK
        result = match(f"ladder,rung={number}", f"ladder,rung={number - 1}", games, seed + number)
        rating += round(result.elo)
        variance += ((result.elo_high - result.elo_low) / 2) ** 2
        found = f"{result.elo:>7.0f}{rating:>9} ({math.sqrt(variance):.0f})"
        print(f"{number:>4}{games:>8}{found:<32}{rung.elo:>6}", flush=True)


if __name__ == "__main__":
    run(main)
