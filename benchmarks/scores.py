"""How the benchmarks print a match."""

from training import MatchResult


def show(title: str, result: MatchResult) -> None:
    interval = f"{result.score_low:.1%} to {result.score_high:.1%}"
    times = " and ".join(f"{ms:.1f}" for ms in result.ms_per_move)
    elo = f"{result.elo:+.0f} Elo ({result.elo_low:+.0f} to {result.elo_high:+.0f})"
    print(f"  {title}: {result.score:.1%} ({interval}), {elo}, at {times} ms a move", flush=True)
