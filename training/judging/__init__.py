"""How good an agent is: matches, their statistics, errors against perfect play, and reports."""

__all__: list[str] = []
