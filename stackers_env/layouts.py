"""The three layouts of an observation, and the way back from them to discs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stackers_env.errors import InputError
from stackers_env.geometry import CELLS

Array = NDArray[Any]

SHAPES = {"flat": (2 * CELLS,), "grid": (2, 4, 4, 4), "image": (4, 4, 8)}


def disc_masks(observations: ArrayLike) -> NDArray[np.uint64]:
    """`[n, 2]`: the observer's cells and the other's, from `n` observations in any layout."""
    array = np.asarray(observations)
    if array.shape[1:] not in SHAPES.values() or array.dtype.kind not in "biuf":
        raise InputError(
            "observations should be numbers of shape [n, 128], [n, 2, 4, 4, 4] or [n, 4, 4, 8], "
            f"not {array.dtype} {list(array.shape)}"
        )
    if array.shape[1:] == SHAPES["image"]:
        array = np.moveaxis(array, -1, 1)
    flat = array.reshape(len(array), 2 * CELLS)
    present = flat == 1
    if not (present | (flat == 0)).all():
        raise InputError("an observation holds only 0 and 1")
    return np.ascontiguousarray(np.packbits(present, axis=1, bitorder="little")).view("<u8")
