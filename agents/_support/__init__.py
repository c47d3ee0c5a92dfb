"""Plumbing that knows nothing of the game."""

__all__: list[str] = []
