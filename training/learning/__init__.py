"""From games to gradients: targets, the replay window, the loss and the learner."""

__all__: list[str] = []
