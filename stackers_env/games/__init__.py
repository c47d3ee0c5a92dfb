"""The one interface to a game, and the games behind it. Start with `interface.py`.

`gravity` is Stackers and its kin. `own` is a user's rules, compiled or not, and OpenSpiel's.
"""

__all__: list[str] = []
