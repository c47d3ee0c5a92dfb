"""The game in pure JAX, as a Pgx environment. It needs the `pgx` extra.

env = Stackers()
states = jax.jit(jax.vmap(env.init))(keys)
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from stackers_env.errors import missing_extra
from stackers_env.games.gravity.game import STACKERS, Game, require_board
from stackers_env.io.outputs import claimed, write_atomically
from stackers_env.observations import Encoding

try:
    import jax
    import jax.numpy as jnp
    import pgx
    from pgx._src import api_test
except ImportError:
    raise missing_extra("stackers_env.pgx", "pgx") from None

__all__ = ["Stackers", "State"]

_ID: Any = "stackers"
_WORD = 32  # bits; JAX has no wider integers by default
_COLOURS = "#ddd", "#f2c230", "#d1342f"

# Pgx has no registry, and its test refuses any id that is not on this list of its own games.
vars(api_test)["EnvId"] = Literal[api_test.EnvId, "stackers"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class State(pgx.State):
    """As in all of Pgx, the key given to `init` decides which player's id moves first."""

    _discs: jax.Array  # uint32[2, words]: the mover's cells and the other's
    _heights: jax.Array  # int8[pegs]
    _game: Game = field(metadata={"static": True})

    @property
    def env_id(self) -> Any:
        """`stackers`."""
        return _ID

    def to_svg(self, *, color_theme: str | None = None, scale: float | None = None) -> str:
        """The levels from above, the lowest on the left. Each game of a batch has a row."""
        game, circles = self._game, []
        discs = np.asarray(self._discs).reshape(-1, 2, self._discs.shape[-1])
        has_red_to_move = np.asarray(self._step_count).reshape(-1) % 2
        for number, (words, swapped) in enumerate(zip(discs, has_red_to_move, strict=True)):
            yellow, red = np.unpackbits(words.view(np.uint8), 1, game.cells, "little")[
                :: 1 - 2 * swapped
            ]
            for cell, owner in enumerate(yellow + 2 * red):
                level, row, column = game.coordinates(cell)
                x, y = (
                    level * (game.columns + 1) + column + 1,
                    (number + 1) * (game.rows + 1) - row - 1,
                )
                circles.append(f'<circle cx="{x}" cy="{y}" r="0.42" fill="{_COLOURS[owner]}"/>')
        width, height = game.levels * (game.columns + 1), len(discs) * (game.rows + 1)
        size = f'viewBox="0 0 {width} {height}" width="{24 * width * (scale or 1)}"'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(circles)}</svg>'

    def save_svg(self, filename: str, **options: Any) -> None:
        """Write `to_svg` to a file."""
        with claimed(path := Path(filename)):
            write_atomically(path, self.to_svg(**options).encode())


class Stackers(pgx.Env):
    """An action is a peg. Observations are the mover's, as booleans in one of the three layouts.

    The default, `[4, 4, 8]`, has its channels last as Pgx's own boards do.
    """

    def __init__(self, game: Game = STACKERS, layout: str = "image") -> None:
        encoding = Encoding(layout, bool, False, game)
        self.game = game = require_board(encoding.game, "Pgx")
        self._words = -(-game.cells // _WORD)
        self._cells = np.array([self._split(1 << cell) for cell in range(game.cells)], np.uint32)
        # Each cell gets as many lines as the busiest, by repeats. One with none never wins.
        most = max(map(len, game.masks_through))
        lines = [(masks or (-1,)) * most for masks in game.masks_through]
        self._lines = np.array([[*map(self._split, masks[:most])] for masks in lines], np.uint32)
        self._arrange = encoding.arrange(np.arange(2 * game.cells))  # where each number goes

    def _split(self, mask: int) -> list[int]:
        return [mask >> _WORD * word & 2**_WORD - 1 for word in range(self._words)]

    def _init(self, key: jax.Array) -> State:
        return State(
            current_player=jax.random.bernoulli(key).astype(jnp.int32),
            observation=jnp.zeros(self._arrange.shape, bool),
            rewards=jnp.zeros(2, jnp.float32),
            terminated=jnp.bool_(False),
            truncated=jnp.bool_(False),
            legal_action_mask=jnp.ones(self.game.pegs, bool),
            _step_count=jnp.int32(0),
            _discs=jnp.zeros((2, self._words), jnp.uint32),
            _heights=jnp.zeros(self.game.pegs, jnp.int8),
            _game=self.game,
        )

    def step(self, state: State, action: jax.Array, key: jax.Array | None = None) -> State:
        """A full peg, or an action that is no peg, loses the game and places no disc."""
        # Pgx looks the action up in the mask, and JAX moves an index that is out of range into it.
        is_peg = (jnp.arange(self.game.pegs) == action).any()
        mask = state.legal_action_mask & (is_peg | state.terminated | state.truncated)
        after: State = super().step(state.replace(legal_action_mask=mask), action, key)
        return after

    def _step(self, state: State, action: jax.Array, key: jax.Array | None) -> State:
        game = self.game
        is_legal = state.legal_action_mask[action]
        cell = game.pegs * state._heights[action].astype(jnp.int32) + action
        mine = state._discs[0] | jnp.asarray(self._cells)[cell] * is_legal
        lines = jnp.asarray(self._lines)[cell]
        has_line = (lines & mine == lines).all(axis=1).any()
        heights = state._heights + (is_legal & (jnp.arange(game.pegs) == action))
        is_winner = (jnp.arange(2) == state.current_player) != game.misere
        after: State = state.replace(
            current_player=1 - state.current_player,
            rewards=has_line * jnp.where(is_winner, 1, -1).astype(jnp.float32),
            terminated=has_line | (state._step_count == game.cells),
            legal_action_mask=heights < game.levels,
            _discs=jnp.stack([state._discs[1], mine]),
            _heights=heights,
        )
        return after

    def _observe(self, state: State, player_id: jax.Array) -> jax.Array:
        discs = jnp.where(player_id == state.current_player, state._discs, state._discs[::-1])
        bits = discs[:, :, None] >> jnp.arange(_WORD, dtype=jnp.uint32) & 1
        flat = bits.astype(bool).reshape(2, -1)[:, : self.game.cells].reshape(-1)
        return flat[self._arrange]

    @property
    def id(self) -> Any:
        """`stackers`."""
        return _ID

    @property
    def version(self) -> str:
        """As in `stackers_v0`."""
        return "v0"

    @property
    def num_players(self) -> int:
        """2."""
        return 2
