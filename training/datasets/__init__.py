"""Whole games between agents, for offline RL."""

__all__: list[str] = []
