"""The environments' `render`. Graphics libraries are loaded only when they are needed."""

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from stackers_env.games.lookup import Variant, require_board
from stackers_env.geometry import STACKERS
from stackers_env.layouts import Array
from stackers_env.observations import check_choice
from stackers_env.rendering.text import board_text

if TYPE_CHECKING:
    from stackers_env.rendering.window import Window

RENDER_METADATA: dict[str, Any] = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 4}


class Renderer:
    def __init__(self, mode: str | None, game: Variant = STACKERS) -> None:
        check_choice("render_mode", mode, (None, *RENDER_METADATA["render_modes"]))
        if mode not in (None, "ansi"):
            require_board(game, f"render_mode={mode!r}")
        self._mode = mode
        self._window: Window | None = None

    def render(self, board: Any) -> Array | str | None:
        if self._mode is None:
            gymnasium.logger.warn("render() needs a render_mode when the environment is made")
            return None
        if self._mode == "ansi":
            return board_text(board)
        from stackers_env.rendering.picture import draw

        if self._mode == "rgb_array":
            return np.array(draw(board))
        from stackers_env.rendering.window import Window

        self._window = self._window or Window(RENDER_METADATA["render_fps"])
        self._window.show(draw(board))
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None

    def __reduce__(self) -> tuple[object, ...]:
        return Renderer, (self._mode,)  # a copy opens its own window
