"""Games that are given as `Rules`: a user's own, compiled or not, and OpenSpiel's."""

__all__: list[str] = []
