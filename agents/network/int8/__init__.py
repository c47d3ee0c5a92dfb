"""The built-in network, compiled to run inside the search without torch."""

__all__: list[str] = []
