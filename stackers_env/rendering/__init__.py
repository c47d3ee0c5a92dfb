"""A board as a picture and in a window."""

__all__: list[str] = []
