"""Applies a symmetry to what a learner stores. Stackers has 8, numbered 0 to 7.

Arrays may have any leading batch axes. Results are new arrays.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS, Game, canonical
from stackers_env.games.interface import Array
from stackers_env.observations import check_choice

__all__ = ["inverse", "transform_action", "transform_observation", "transform_policy"]


def _images(symmetry: int, game: Game) -> Array:
    check_choice("symmetry", symmetry, tuple(range(len(canonical(game).symmetries))))
    return np.array(game.symmetries[symmetry])


def inverse(symmetry: int, game: Game = STACKERS) -> int:
    """The symmetry that undoes this one."""
    undone = tuple(_images(symmetry, game).argsort().tolist())
    return game.symmetries.index(undone)


def transform_action(action: ArrayLike, symmetry: int, game: Game = STACKERS) -> Any:
    """A peg, or an array of pegs."""
    return _images(symmetry, game).take(np.asarray(action))


def transform_policy(policy: ArrayLike, symmetry: int, game: Game = STACKERS) -> Array:
    """A policy, a mask or anything else of shape `[..., pegs]`."""
    policy, sources = np.asarray(policy), _images(symmetry, game).argsort()
    if policy.shape[-1:] != (game.pegs,):
        raise InputError(f"a policy or mask has shape [..., {game.pegs}], not {policy.shape}")
    return policy.take(sources, axis=-1)


def transform_observation(observation: Any, symmetry: int, game: Game = STACKERS) -> Any:
    """An observation in any layout, alone or in a dict with its mask."""
    if isinstance(observation, dict):
        return {
            "observation": transform_observation(observation["observation"], symmetry, game),
            "action_mask": transform_policy(observation["action_mask"], symmetry, game),
        }
    array, sources = np.asarray(observation), _images(symmetry, game).argsort()
    layout = next((name for name, s in game.layouts.items() if array.shape[-len(s) :] == s), None)
    if layout is None:
        raise InputError(f"{array.shape} is not the shape of an observation")
    by_peg = array.reshape(-1, game.pegs, 2 * game.levels if layout == "image" else 1)
    return by_peg[:, sources].reshape(array.shape)
