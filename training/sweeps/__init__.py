"""Many runs: a grid of settings, over several seeds."""

__all__: list[str] = []
