"""Compiling with Numba: the decorator, its cache, and types. `import stackers_env` loads none."""

__all__: list[str] = []
