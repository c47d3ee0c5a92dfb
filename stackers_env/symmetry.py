"""Applies one of the 8 symmetries, numbered 0 to 7, to what a learner stores.

Arrays may have any leading batch axes. Results are new arrays.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stackers_env.errors import InputError
from stackers_env.geometry import PEGS, SYMMETRIES
from stackers_env.observations import SHAPES, Array, check_choice

__all__ = ["inverse", "transform_action", "transform_observation", "transform_policy"]


def _images(symmetry: int) -> Array:
    check_choice("symmetry", symmetry, tuple(range(len(SYMMETRIES))))
    return np.array(SYMMETRIES[symmetry])


def inverse(symmetry: int) -> int:
    """The symmetry that undoes this one."""
    return SYMMETRIES.index(tuple(_images(symmetry).argsort().tolist()))


def transform_action(action: ArrayLike, symmetry: int) -> Any:
    """A peg, or an array of pegs."""
    return _images(symmetry).take(np.asarray(action))


def transform_policy(policy: ArrayLike, symmetry: int) -> Array:
    """A policy, a mask or anything else of shape `[..., 16]`."""
    policy = np.asarray(policy)
    if policy.shape[-1:] != (PEGS,):
        raise InputError(f"a policy or mask has shape [..., {PEGS}], not {policy.shape}")
    return policy.take(_images(symmetry).argsort(), axis=-1)


def transform_observation(observation: Any, symmetry: int) -> Any:
    """An observation in any layout, alone or in a dict with its mask."""
    if isinstance(observation, dict):
        return {
            "observation": transform_observation(observation["observation"], symmetry),
            "action_mask": transform_policy(observation["action_mask"], symmetry),
        }
    array = np.asarray(observation)
    layout = next((name for name, s in SHAPES.items() if array.shape[-len(s) :] == s), None)
    if layout is None:
        raise InputError(f"{array.shape} is not the shape of an observation")
    by_peg = array.reshape(-1, PEGS, 8 if layout == "image" else 1)
    return by_peg[:, _images(symmetry).argsort()].reshape(array.shape)
