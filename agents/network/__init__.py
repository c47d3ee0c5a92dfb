"""Policy and value networks: their inputs, layers, files and fast evaluation."""

__all__: list[str] = []
