"""The one interface to a game, and the two kinds of game behind it.

Start with `interface.py`. `boards.py` is the compiled kind, and `python.py` a user's own rules.
"""

__all__: list[str] = []
