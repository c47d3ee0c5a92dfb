"""Tables, plots and the HTML page of runs and sweeps."""

__all__: list[str] = []
