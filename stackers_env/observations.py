"""The shapes and types that observations come in."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike, NDArray

from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.games.lookup import GameName, find_game
from stackers_env.geometry import STACKERS, Game
from stackers_env.layouts import SHAPES, Array, shapes_of


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def observe(board: Board, layout: str = "flat", dtype: DTypeLike = np.float32) -> Array:
    """What the environments show the player to move. It lets a policy play from a `Board`.

    The shape is `[128]`, or `[2, 4, 4, 4]` for "grid" and `[4, 4, 8]` for "image". In other games
    those are `[2 * cells]`, `[2, levels, rows, columns]` and `[rows, columns, 2 * levels]`.
    """
    encoding = Encoding(layout, dtype, False, board.game)
    return encoding.arrange(
        views_of([board], [board.to_move], board.game)[0].astype(encoding.dtype)
    )


def views_of(boards: Iterable[Board], players: Iterable[int], game: Game) -> NDArray[np.uint8]:
    """`[n, 2 * cells]`: a player's discs on each board, and then the other's."""
    size = game.cells // 4 + 1  # bytes
    masks = (
        b.discs[p] | b.discs[1 - p] << game.cells for b, p in zip(boards, players, strict=True)
    )
    octets = np.frombuffer(b"".join([mask.to_bytes(size, "little") for mask in masks]), np.uint8)
    return np.unpackbits(octets.reshape(-1, size), 1, 2 * game.cells, "little")


class Encoding:
    def __init__(
        self, layout: str, dtype: DTypeLike, with_mask: bool, game: GameName = STACKERS
    ) -> None:
        check_choice("layout", layout, tuple(SHAPES))
        try:
            self.dtype: np.dtype[Any] = np.dtype(dtype)
        except TypeError:
            raise InputError(f"dtype must be a NumPy number type, not {dtype!r}") from None
        if self.dtype.kind not in "biuf":
            raise InputError(f"dtype must be a NumPy number type, not {dtype!r}")
        self.layout = layout
        self.game = game = find_game(game)
        if isinstance(game, Game):
            self.shape, self._bounds = shapes_of(game)[layout], (0.0, 1.0)
        else:
            check_choice(f"for {game}, whose rules give the shape, layout", layout, ("flat",))
            if self.dtype.kind != "f":
                raise InputError(f"{game} may observe any numbers, so dtype must be a float")
            self.shape, self._bounds = game.shape, (-np.inf, np.inf)
        self.with_mask = with_mask

    def box(self) -> spaces.Box:
        return spaces.Box(*self._bounds, self.shape, self.dtype.type)

    def space(self) -> spaces.Space[Any]:
        if not self.with_mask:
            return self.box()
        mask = spaces.Box(0, 1, (self.game.actions,), np.int8)
        return spaces.Dict({"observation": self.box(), "action_mask": mask})

    def arrange(self, flat: Array) -> Array:
        """`[..., 2 * cells]` in this layout."""
        if self.layout == "flat":
            return flat
        if self.layout == "grid":
            return flat.reshape(*flat.shape[:-1], *self.shape)
        planes = flat.reshape(*flat.shape[:-1], self.shape[-1], *self.shape[:-1])
        return np.ascontiguousarray(np.moveaxis(planes, -3, -1))

    def wrap(self, observation: Array, mask: Array) -> Any:
        if self.with_mask:
            return {"observation": observation, "action_mask": mask.copy()}
        return observation
