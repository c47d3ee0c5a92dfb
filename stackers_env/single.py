"""The Gymnasium environment: one game against an opponent."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import DTypeLike, NDArray

from stackers_env.episode import checked_action, new_episode, starting_board
from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.lookup import GameName
from stackers_env.observations import Encoding, check_choice
from stackers_env.opponents import SEATS, Opponent, ask, check_opponent
from stackers_env.rendering.renderer import RENDER_METADATA, Renderer


class StackersEnv(gymnasium.Env[Any, Any]):
    """Each step plays the caller's move and the opponent's reply.

    With `opponent=None` the caller plays both sides, sees the mover's view, and is paid as the
    player who just moved. `info` holds `action_mask`, and the `seat` whose view it is.

    In some games the opponent can win before the caller has moved. The mask then offers action 0,
    and the first step, whatever its action, ends the episode with that result.
    """

    metadata = dict(RENDER_METADATA)  # noqa: RUF012

    def __init__(
        self,
        opponent: Opponent = "random",
        seat: int | str = "random",
        render_mode: str | None = None,
        layout: str = "flat",
        illegal: str = "forfeit",
        dtype: DTypeLike = np.float32,
        dict_observation: bool = False,
        game: GameName = STACKERS,
    ) -> None:
        check_choice("seat", seat, SEATS)
        self._encoding = Encoding(layout, dtype, dict_observation, game)
        self.game = game = self._encoding.game
        self._episode = new_episode(self._encoding, illegal)
        self._renderer = Renderer(render_mode, game)
        self._opponent = self._next_opponent = check_opponent(opponent, game)
        self._seat_wanted, self._seat, self._is_owed = seat, 0, False
        self.render_mode = render_mode
        self.observation_space = self._encoding.space()
        self.action_space = gymnasium.spaces.Discrete(game.actions)

    @property
    def board(self) -> Any:
        """A `Board`. For your own rules, its `state` is the rules' own."""
        return self._episode.board

    def set_opponent(self, opponent: Opponent) -> None:
        """Takes effect at the next reset."""
        self._next_opponent = check_opponent(opponent, self.game)

    def action_masks(self) -> NDArray[np.bool_]:
        return self._mask().astype(bool)

    def _mask(self) -> NDArray[np.int8]:
        mask = self._episode.mask(self._seat)
        if self._is_owed:
            mask[0] = 1
        return mask

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options={"moves": [...]}` starts from a position, where a random seat is the mover's."""
        super().reset(seed=seed)
        board, opponent = starting_board(options, self.game), self._next_opponent
        if opponent is None or (self._seat_wanted == "random" and board.moves):
            seat = board.to_move
        elif self._seat_wanted == "random":
            seat = int(self.np_random.integers(2))
        else:
            seat = int(self._seat_wanted)
        has_given_moves = bool(board.moves)
        while seat != board.to_move and not board.is_over:
            board = board.after(*ask(opponent, [board], self.np_random))
        if board.is_over and has_given_moves:
            raise InputError(f"from these moves the game ends before seat {seat} can play")
        self._opponent, self._seat, self._is_owed = opponent, seat, board.is_over
        self._episode.start(board)
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        episode, before = self._episode, self._episode.board
        if self._is_owed:
            checked_action(action, self.game)
            self._is_owed = False
            observation, info = self._observe()
            return observation, episode.reward(self._seat), True, False, info
        if episode.is_over:
            raise gymnasium.error.ResetNeeded("the game is over: call reset()")
        episode.play(action)
        if self._opponent is None:
            self._seat = episode.board.to_move
        try:
            while not episode.is_over and episode.board.to_move != self._seat:
                episode.play(*ask(self._opponent, [episode.board], self.np_random))
        except BaseException:
            episode.start(before)
            raise
        observation, info = self._observe()
        return observation, episode.reward(before.to_move), episode.is_over, False, info

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        mask = self._mask()
        observation = self._encoding.wrap(self._episode.observation(self._seat), mask)
        return observation, {"action_mask": mask, "seat": self._seat}

    def render(self) -> Any:
        return self._renderer.render(self.board)

    def close(self) -> None:
        self._renderer.close()
