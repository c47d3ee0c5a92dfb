"""The rules compiled with Numba. `import stackers_env` does not load this package."""

__all__: list[str] = []
