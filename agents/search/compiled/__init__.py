"""MCTS for any game, compiled with Numba."""

__all__: list[str] = []
