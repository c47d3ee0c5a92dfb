"""The page of `stackers play --web`, and its server."""
