"""MCTS for the 4 x 4 x 4 board, compiled with Numba."""

__all__: list[str] = []
