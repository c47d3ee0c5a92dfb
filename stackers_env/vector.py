"""The Gymnasium vector environment: thousands of games at once, in compiled code."""

import math
import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike, NDArray

from stackers_env.episode import forfeits, starting_board
from stackers_env.errors import InputError
from stackers_env.games import episodes
from stackers_env.games.episodes import BOTH_SEATS, RANDOM_SEAT
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.interface import Array, Integers, Positions, State
from stackers_env.games.lookup import GameName
from stackers_env.observations import Encoding, check_choice
from stackers_env.opponents import (
    SEATS,
    Opponent,
    ask,
    check_opponent,
    draw_seeds,
    illegal_answer,
    is_agent,
)
from stackers_env.rendering.renderer import RENDER_METADATA, Renderer

Info = dict[str, Any]

_MOST_GAMES = 2**24

# The attributes of a single environment, by what they are called here.
_FOR_EACH_GAME = {"board": "boards", "action_masks": "action_masks", "render": "render"}
_FOR_ALL_GAMES = {
    "observation_space": "single_observation_space",
    "action_space": "single_action_space",
} | {
    name: name for name in ("set_opponent", "render_mode", "metadata", "spec", "max_episode_steps")
}


class StackersVectorEnv(VectorEnv[Any, Any, Any]):
    """Many `StackersEnv` games, with the same arguments.

    With `batched=True`, `opponent(observations, masks)` returns its actions for all games at once.
    An agent, or its `act`, always gets the games together.
    """

    metadata = {  # noqa: RUF012
        **RENDER_METADATA,
        "render_modes": ["ansi", "rgb_array"],
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        opponent: Opponent = "random",
        seat: int | str = "random",
        render_mode: str | None = None,
        layout: str = "flat",
        illegal: str = "forfeit",
        dtype: DTypeLike = np.float32,
        dict_observation: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        batched: bool = False,
        max_episode_steps: int | None = None,
        game: GameName = STACKERS,
    ) -> None:
        if max_episode_steps is not None and not max_episode_steps > 0:
            raise InputError(f"max_episode_steps must be above 0, not {max_episode_steps}")
        if not 1 <= num_envs <= _MOST_GAMES:
            raise InputError(f"num_envs must be from 1 to {_MOST_GAMES:,}, not {num_envs}")
        check_choice("seat", seat, SEATS)
        check_choice("render_mode", render_mode, (None, *self.metadata["render_modes"]))
        self._encoding = Encoding(layout, dtype, dict_observation, game)
        self.game = self._encoding.game
        if not self.game.is_compiled:
            raise InputError(
                f"{self.game} is not compiled: add @stackers_env.compiled to its class, or give "
                'make_vec vectorization_mode="sync"'
            )
        self._rules, self._forfeits = self.game.compiled_rules(), forfeits(illegal)
        self._renderer = Renderer(render_mode, self.game)
        self._seat = RANDOM_SEAT if seat == "random" else int(seat)
        if opponent is None:
            self._seat = BOTH_SEATS
        self.set_opponent(opponent, batched)
        self._games = episodes.new_episodes(self.game, self._rules, num_envs)
        self._games.facts["seed"] = self.np_random.integers(2**63, size=num_envs)
        self._all = np.arange(num_envs)
        self._is_reset = False
        self._attributes: dict[str, tuple[Any, ...]] = {}

        self.num_envs = num_envs
        self.max_episode_steps = max_episode_steps
        self.render_mode = render_mode
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self._encoding.space()
        self.single_action_space = Discrete(self.game.actions)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def set_opponent(self, opponent: Opponent, batched: bool = False) -> None:
        """Takes effect at once, in games under way too."""
        if (opponent is None) != (self._seat == BOTH_SEATS):
            raise InputError("opponent=None cannot be swapped in or out: make a new environment")
        if batched and not callable(opponent):
            raise InputError("batched=True needs a callable opponent")
        self._opponent, self._is_batched = check_opponent(opponent, self.game), batched

    @property
    def boards(self) -> list[Any]:
        """The state of each game."""
        return self._states(self._all)

    def _states(self, games: Integers) -> list[State]:
        facts, game = self._games.facts[games], self.game
        rows = zip(self._games.moves[games].tolist(), facts["length"].tolist(), strict=True)
        moves = [row[:length] for row, length in rows]
        states: list[State] = game.states(self._positions(games), moves)
        for row in np.flatnonzero(facts["is_over"]):  # a position does not say who has won
            states[row] = game.read(moves[row])
        return states

    def _positions(self, games: Integers) -> Positions:
        return np.ascontiguousarray(self._games.positions[games, : self.game.starts(1).shape[1]])

    def action_masks(self) -> NDArray[np.bool_]:
        return self._observe(self._all)[1].astype(bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Any, Info]:
        """`options` may hold `moves` to start from, and a `reset_mask` of the games to restart."""
        board = starting_board(options, self.game)
        which = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if which.shape != (self.num_envs,) or which.dtype != bool:
            raise InputError(f"reset_mask must be {self.num_envs} booleans")
        with self._all_or_nothing(may_fail=True):
            self._seed(seed, which := np.ascontiguousarray(which))
            episodes.restart(self._games, which, self._seat)
            if board.moves:
                self._set_up(which, board)
            self._reply()
            if board.moves and self._games.facts["is_owed"][which].any():
                raise InputError(
                    f"from these moves the game ends before seat {self._seat} can play"
                )
        self._is_reset = True
        observations, masks = self._observe(self._all)
        return self._encoding.wrap(observations, masks), self._info(masks, which.copy())

    def _seed(self, seed: int | Sequence[int | None] | None, which: NDArray[np.bool_]) -> None:
        if seed is None:
            return
        given = np.asarray(seed, object)
        seeds = [each if each is None else operator.index(each) for each in given.flat]
        if given.ndim == 0:
            seeds = [operator.index(given.item()) + index for index in range(self.num_envs)]
        if len(seeds) != self.num_envs:
            raise InputError(f"give one seed or {self.num_envs}, not {len(seeds)}")
        super().reset(seed=seeds[0])
        for index, own_seed in enumerate(seeds):
            if own_seed is not None and which[index]:
                self._games.facts["seed"][index] = own_seed % 2**64

    def _set_up(self, which: NDArray[np.bool_], state: State) -> None:
        facts, positions, moves, _ = self._games
        episodes.place(self._rules, positions, which, self.game.positions([state])[0])
        facts["length"][which], moves[which, : state.ply] = state.ply, state.moves
        if self._seat in (RANDOM_SEAT, BOTH_SEATS):
            facts["seat"][which] = state.to_move

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        """If this raises, no game has changed."""
        games, actions, final = self._games, self._checked(actions), {}
        # Only a user's code can fail here, and only a user's rules have a fingerprint.
        with self._all_or_nothing(callable(self._opponent) or bool(self.game.fingerprint)):
            episodes.play_actions(self._rules, games, actions, self._seat)
            self._reply()
            ended = games.facts["is_over"].copy()
            rewards = (games.facts["reward"] * ended).astype(np.float64)
            truncated = self._truncate()
            if self.autoreset_mode is AutoresetMode.SAME_STEP and (done := ended | truncated).any():
                final = self._final_info(done)
                episodes.restart(games, done, self._seat)
                self._reply()
            observations, masks = self._observe(self._all)
        info = self._info(masks, np.ones_like(ended)) | final
        return self._encoding.wrap(observations, masks), rewards, ended, truncated, info

    def _truncate(self) -> NDArray[np.bool_]:
        if self.max_episode_steps is None:
            return np.zeros(self.num_envs, bool)
        facts = self._games.facts
        facts["is_truncated"] = facts["steps"].astype(np.int64) >= self.max_episode_steps
        return np.array(facts["is_truncated"])

    @contextmanager
    def _all_or_nothing(self, may_fail: bool) -> Iterator[None]:
        backup = deepcopy(self._games) if may_fail else self._games
        try:
            yield
        except BaseException:
            self._games = backup
            raise

    def _checked(self, actions: Any) -> Integers:
        games = self._games.facts
        if not self._is_reset:
            raise ResetNeeded("call reset() before step()")
        if self.autoreset_mode is AutoresetMode.DISABLED:
            done = games["is_over"] | games["is_truncated"]
            if done.any():
                raise ResetNeeded(f"game {done.argmax()} is over: reset it with reset_mask")
        return self._checked_for(self._all, actions, self._forfeits)

    def _checked_for(self, games: Integers, given: Any, may_forfeit: bool) -> Integers:
        array = np.asarray(given)
        if array.shape != games.shape or array.dtype.kind not in "iu":
            raise InputError(
                f"expected {len(games)} integers, not {array.dtype} of shape {array.shape}"
            )
        actions, last = np.ascontiguousarray(array, np.int64), self.game.actions - 1
        index = episodes.first_bad_action(self._rules, self._games, games, actions, may_forfeit)
        if index >= 0:
            is_action = 0 <= actions[index] <= last
            problem = "not legal there" if is_action else f"not an action: use 0 to {last}"
            raise InputError(f"action {array[index]} at index {index} is {problem}")
        return actions

    def _reply(self) -> None:
        """Play the opponent's moves wherever it is on turn."""
        if isinstance(self._opponent, str):
            episodes.reply_as_baseline(self._rules, self._games, self._opponent == "tactical")
        elif self._opponent is not None:
            waiting = np.empty_like(self._all)
            while size := episodes.list_waiting(self._rules, self._games, waiting):
                answers = self._opponents_actions(waiting[:size])
                episodes.reply_with(self._rules, self._games, waiting[:size], answers)

    def _opponents_actions(self, games: Integers) -> Integers:
        opponent: Any = self._opponent
        if hasattr(opponent, "choose_from_positions"):  # it needs no state for each game
            seeds = draw_seeds(self.np_random, len(games))
            answers = opponent.choose_from_positions(self.game, self._positions(games), seeds)
        elif self._is_batched and not is_agent(opponent):
            answers = opponent(*self._observe(games, as_opponent=True))
        else:
            return np.array(ask(opponent, self._states(games), self.np_random), np.int64)
        try:
            return self._checked_for(games, answers, may_forfeit=False)
        except ValueError as error:
            raise illegal_answer(opponent, error) from None

    def _observe(self, games: Integers, as_opponent: bool = False) -> tuple[Array, Array]:
        dtype = self._encoding.dtype
        written = np.dtype(np.float32) if dtype == np.float16 else dtype  # Numba has no float16
        flat = np.empty((len(games), math.prod(self.game.shape)), written)
        masks = np.empty((len(games), self.game.actions), np.int8)
        episodes.observe_games(self._rules, self._games, games, int(as_opponent), flat, masks)
        return self._encoding.arrange(flat.astype(dtype, copy=False)), masks

    def _info(self, masks: Array, present: NDArray[np.bool_]) -> Info:
        seats = self._games.facts["seat"] * present.astype(np.int64)
        return {
            "action_mask": masks,
            "_action_mask": present,
            "seat": seats,
            "_seat": present.copy(),
        }

    def _final_info(self, ended: NDArray[np.bool_]) -> Info:
        final_observations = np.full(self.num_envs, None, object)
        masks = np.zeros((self.num_envs, self.game.actions), np.int8)
        observations, masks[ended] = self._observe(np.flatnonzero(ended))
        views = zip(np.flatnonzero(ended), observations, masks[ended], strict=True)
        for index, observation, mask in views:
            final_observations[index] = self._encoding.wrap(observation, mask)
        return {
            "final_obs": final_observations,
            "_final_obs": ended.copy(),
            "final_info": self._info(masks, ended.copy()),
            "_final_info": ended.copy(),
        }

    def __getstate__(self) -> dict[str, Any]:
        """Compiled rules hold addresses, which mean nothing in another process."""
        return vars(self) | {"_rules": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _rules=state["game"].compiled_rules())

    def render(self) -> Any:
        return tuple(self._renderer.render(board) for board in self.boards)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each game, what that method or attribute of a `StackersEnv` would give."""
        if name in self._attributes:
            return tuple(v(*args, **kwargs) if callable(v) else v for v in self._attributes[name])
        own = _FOR_EACH_GAME.get(name) or _FOR_ALL_GAMES.get(name)
        if not own:
            raise AttributeError(f"the games have no attribute {name!r}")
        value = getattr(self, own)
        value = value(*args, **kwargs) if callable(value) else value
        return tuple(value) if name in _FOR_EACH_GAME else (value,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give every game an attribute of the caller's own: one value, or a list with one each."""
        if name in _FOR_EACH_GAME | _FOR_ALL_GAMES or name in ("opponent", "seat"):
            raise InputError(f"{name} cannot be set: use set_opponent, reset or a new environment")
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InputError(f"give one value or {self.num_envs}, not {len(values)}")
        self._attributes[name] = tuple(values)
