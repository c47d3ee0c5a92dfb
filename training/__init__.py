"""Self-play, learning, matches, grading and reports."""
