"""Reading what people write, writing outputs safely, and importing by name."""

__all__: list[str] = []
