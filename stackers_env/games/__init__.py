"""The one interface to a game, and the two kinds of game behind it.

Start with `interface.py`. `import stackers_env` does not load this package, as it needs Numba.
"""

__all__: list[str] = []
