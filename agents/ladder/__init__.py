"""The frozen players that define the rating scale. Nothing here may change a move.

They keep their own network and search, in integers, because ours go on improving and round
differently from one processor to the next.
"""

__all__: list[str] = []
