"""Policy and value networks: their inputs, layers, files and fast evaluation."""
