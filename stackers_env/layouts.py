"""The three layouts of an observation, and the way back from them to discs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stackers_env.errors import InputError
from stackers_env.geometry import STACKERS, Game

Array = NDArray[Any]


def shapes_of(game: Game) -> dict[str, tuple[int, ...]]:
    floor = game.rows, game.columns
    return {
        "flat": (2 * game.cells,),
        "grid": (2, game.levels, *floor),
        "image": (*floor, 2 * game.levels),
    }


SHAPES = shapes_of(STACKERS)


def flattened(observations: ArrayLike, game: Game) -> NDArray[np.bool_]:
    """`[n, 2 * cells]`, from `n` observations in any layout."""
    array, shapes = np.asarray(observations), shapes_of(game)
    if array.shape[1:] not in shapes.values() or array.dtype.kind not in "biuf":
        flat, grid, image = (f"[n, {', '.join(map(str, shape))}]" for shape in shapes.values())
        raise InputError(
            f"observations should be numbers of shape {flat}, {grid} or {image}, "
            f"not {array.dtype} {list(array.shape)}"
        )
    if array.shape[1:] == shapes["image"]:
        array = np.moveaxis(array, -1, 1)
    array = array.reshape(len(array), 2 * game.cells)
    present: NDArray[np.bool_] = array == 1
    if not (present | (array == 0)).all():
        raise InputError("an observation holds only 0 and 1")
    return present


def mask_of(present: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(present, bitorder="little").tobytes(), "little")
