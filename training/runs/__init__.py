"""The run folder: its files, saving and resuming."""

__all__: list[str] = []
