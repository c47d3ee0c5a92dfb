"""Version 0 of the PettingZoo environment."""

from typing import Any

from pettingzoo import ParallelEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

from stackers_env.aec import StackersAEC

__all__ = ["env", "parallel_env", "raw_env"]

# The environment checks its own input, so `env` needs no wrappers.
env = raw_env = StackersAEC


def parallel_env(**options: Any) -> ParallelEnv[str, Any, Any]:
    """Both agents send an action on each step, and that of the one on turn is played."""
    parallel: ParallelEnv[str, Any, Any] = turn_based_aec_to_parallel(env(**options))
    return parallel
