"""The shapes and types that observations come in."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike

from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.geometry import CELLS, PEGS
from stackers_env.layouts import SHAPES, Array


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def observe(board: Board, layout: str = "flat", dtype: DTypeLike = np.float32) -> Array:
    """What the environments show the player to move. It lets a policy play from a `Board`.

    The shape is `[128]`, or `[2, 4, 4, 4]` for "grid" and `[4, 4, 8]` for "image".
    """
    encoding = Encoding(layout, dtype, with_mask=False)
    sides = (board.to_move, 1 - board.to_move)
    flat = [board.owner(cell) == side for side in sides for cell in range(CELLS)]
    return encoding.arrange(np.array(flat, encoding.dtype))


class Encoding:
    def __init__(self, layout: str, dtype: DTypeLike, with_mask: bool) -> None:
        check_choice("layout", layout, tuple(SHAPES))
        try:
            self.dtype: np.dtype[Any] = np.dtype(dtype)
        except TypeError:
            raise InputError(f"dtype must be a NumPy number type, not {dtype!r}") from None
        if self.dtype.kind not in "biuf":
            raise InputError(f"dtype must be a NumPy number type, not {dtype!r}")
        self.layout = layout
        self.shape = SHAPES[layout]
        self.with_mask = with_mask

    def box(self) -> spaces.Box:
        return spaces.Box(0, 1, self.shape, self.dtype.type)

    def space(self) -> spaces.Space[Any]:
        if not self.with_mask:
            return self.box()
        mask = spaces.Box(0, 1, (PEGS,), np.int8)
        return spaces.Dict({"observation": self.box(), "action_mask": mask})

    def arrange(self, flat: Array) -> Array:
        """`[..., 128]` in this layout."""
        if self.layout == "flat":
            return flat
        if self.layout == "grid":
            return flat.reshape(*flat.shape[:-1], *self.shape)
        return np.ascontiguousarray(np.moveaxis(flat.reshape(*flat.shape[:-1], 8, 4, 4), -3, -1))

    def wrap(self, observation: Array, mask: Array) -> Any:
        if self.with_mask:
            return {"observation": observation, "action_mask": mask.copy()}
        return observation
