"""The shapes and types that observations come in."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike

from stackers_env.errors import InputError
from stackers_env.games.gravity.board import Board
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.interface import Array
from stackers_env.games.lookup import GameName, find_game


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def observe(board: Board, layout: str = "flat", dtype: DTypeLike = np.float32) -> Array:
    """What the environments show the player to move. It lets a policy play from a `Board`.

    The shape is `[128]`, or `[2, 4, 4, 4]` for "grid" and `[4, 4, 8]` for "image". In other games
    those are `[2 * cells]`, `[2, levels, rows, columns]` and `[rows, columns, 2 * levels]`.
    """
    encoding = Encoding(layout, dtype, False, board.game)
    return encoding.arrange(board.observation(board.to_move).astype(encoding.dtype))


class Encoding:
    def __init__(
        self, layout: str, dtype: DTypeLike, with_mask: bool, game: GameName = STACKERS
    ) -> None:
        try:
            self.dtype: np.dtype[Any] = np.dtype(dtype)
        except TypeError:
            raise InputError(f"dtype must be a NumPy number type, not {dtype!r}") from None
        if self.dtype.kind not in "biuf":
            raise InputError(f"dtype must be a NumPy number type, not {dtype!r}")
        self.layout = layout
        self.game = game = find_game(game)
        check_choice("layout", layout, tuple(game.layouts))
        self.shape, self.with_mask = game.layouts[layout], with_mask
        has_fractions = np.dtype(game.observation_dtype).kind == "f"
        if has_fractions and self.dtype.kind != "f":
            raise InputError(f"{game} may observe any numbers, so dtype must be a float")
        self._bounds = (-np.inf, np.inf) if has_fractions else (0.0, 1.0)

    def box(self) -> spaces.Box:
        return spaces.Box(*self._bounds, self.shape, self.dtype.type)

    def space(self) -> spaces.Space[Any]:
        if not self.with_mask:
            return self.box()
        mask = spaces.Box(0, 1, (self.game.actions,), np.int8)
        return spaces.Dict({"observation": self.box(), "action_mask": mask})

    def arrange(self, flat: Array) -> Array:
        """From observations that are each one row of numbers."""
        if self.layout != "image":
            return flat.reshape(*flat.shape[:-1], *self.shape)
        planes = flat.reshape(*flat.shape[:-1], self.shape[-1], *self.shape[:-1])
        return np.ascontiguousarray(np.moveaxis(planes, -3, -1))

    def wrap(self, observation: Array, mask: Array) -> Any:
        if self.with_mask:
            return {"observation": observation, "action_mask": mask.copy()}
        return observation
