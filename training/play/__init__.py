"""Self-play: workers on threads, in processes or on Ray."""

__all__: list[str] = []
