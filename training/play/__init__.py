"""Self-play: workers, on local threads or on Ray."""

__all__: list[str] = []
