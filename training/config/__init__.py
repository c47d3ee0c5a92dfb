"""A run's settings, and the files that hold them."""

from training.config.layers import load_config
from training.config.schema import Config

__all__ = ["Config", "load_config"]
