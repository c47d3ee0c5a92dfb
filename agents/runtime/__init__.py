"""What agents and training both stand on: the machine, imports by name, archives and commands."""

__all__: list[str] = []
