"""Specs, and everything that is an `Agent`."""

__all__: list[str] = []
