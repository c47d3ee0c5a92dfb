"""The page of `stackers play --web`, and its server."""

__all__: list[str] = []
