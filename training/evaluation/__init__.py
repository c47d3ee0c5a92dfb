"""Matches, their statistics, ratings and grading."""

__all__: list[str] = []
