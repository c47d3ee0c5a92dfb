"""The environments' `render`. Graphics libraries are loaded only when they are needed."""

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.interface import AnyGame, Array
from stackers_env.observations import check_choice

if TYPE_CHECKING:
    from stackers_env.rendering.window import Window

RENDER_METADATA: dict[str, Any] = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 4}


class Renderer:
    def __init__(self, mode: str | None, game: AnyGame = STACKERS) -> None:
        check_choice("render_mode", mode, (None, *RENDER_METADATA["render_modes"]))
        if mode not in (None, "ansi") and not game.has_pictures:
            raise InputError(f"render_mode={mode!r} needs pictures, and {game} has only text")
        self._mode = mode
        self._window: Window | None = None

    def render(self, board: Any) -> Array | str | None:
        if self._mode is None:
            gymnasium.logger.warn("render() needs a render_mode when the environment is made")
            return None
        if self._mode == "ansi":
            return str(board.text())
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
