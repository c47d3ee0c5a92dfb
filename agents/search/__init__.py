"""AlphaZero's search, compiled, for many games at once."""
