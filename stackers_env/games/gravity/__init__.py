"""Boards on which discs drop onto pegs: `Game`, `Board`, and their rules on bitboards."""

__all__: list[str] = []
