"""For people: the terminal, the page and analysis."""

__all__: list[str] = []
