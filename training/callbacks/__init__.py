"""Callbacks: the monitor, the display and TensorBoard."""

from training.callbacks.base import Callback

__all__ = ["Callback"]
