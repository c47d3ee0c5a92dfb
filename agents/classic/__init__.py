"""The searches that need no network: alpha-beta, UCT and the exact solver."""
