"""What watches the training loop without being in it."""

from training.callbacks.base import Callback

__all__ = ["Callback"]
