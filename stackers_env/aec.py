"""The PettingZoo environment."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike
from pettingzoo import AECEnv

from stackers_env.episode import new_episode, starting_board
from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.interface import Array, State
from stackers_env.games.lookup import GameName
from stackers_env.observations import Encoding
from stackers_env.rendering.renderer import RENDER_METADATA, Renderer

AGENTS = ("player_0", "player_1")
_PLAYERS = {agent: player for player, agent in enumerate(AGENTS)}


class StackersAEC(AECEnv[str, dict[str, Array], Any]):
    """Two players take turns to drop a disc on one of 16 pegs. Four in a straight line wins.

    Agents: `player_0`, who moves first, and `player_1`.
    Action: the peg, `4 * row + column`. A full peg loses, or with `illegal="raise"` raises.
    Observation: `observation` has a 1 at `16 * level + peg` for each of the observer's discs, and
    64 further on for the other's. `action_mask` is all zeros off turn and after the end.
    Rewards: 1 and -1, or 0 and 0 for a tie, at the end only. The agent who did not act last
    takes its final step first.

    `game` puts another board in place of the 4 x 4 x 4 one, or rules of your own or of OpenSpiel.
    """

    metadata = {"name": "stackers_v0", "is_parallelizable": False, **RENDER_METADATA}  # noqa: RUF012

    def __init__(
        self,
        render_mode: str | None = None,
        layout: str = "flat",
        illegal: str = "forfeit",
        dtype: DTypeLike = np.float32,
        game: GameName = STACKERS,
    ) -> None:
        super().__init__()
        encoding = Encoding(layout, dtype, True, game)
        self._episode = new_episode(encoding, illegal)
        self._renderer = Renderer(render_mode, encoding.game)
        self.render_mode = render_mode
        self.possible_agents = list(AGENTS)
        self.observation_spaces = {agent: encoding.space() for agent in AGENTS}
        self.action_spaces = {agent: spaces.Discrete(encoding.game.actions) for agent in AGENTS}
        if encoding.game.start().observation(1) is not None:
            self.state_space = encoding.box()
        self.game = encoding.game
        self._start(self._episode.board)

    @property
    def board(self) -> Any:
        """A `Board`. For your own rules, its `state` is the rules' own."""
        return self._episode.board

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """`options={"moves": [...]}` starts from a position. Nothing here is random."""
        self._start(starting_board(options, self.game))
        if self.render_mode == "human":
            self.render()

    def _start(self, board: State) -> None:
        self._episode.start(board)
        self.agents = list(AGENTS)
        self.agent_selection = AGENTS[board.to_move]
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in AGENTS}
        self._skip_agent_selection = None

    def step(self, action: Any) -> None:
        episode, agent = self._episode, self.agent_selection
        if not self.agents:
            raise InputError("the game is over: call reset()")
        if self.terminations[agent] or self.truncations[agent]:  # a wrapper may have set them
            self._was_dead_step(action)
            return
        if len(self.agents) < len(AGENTS):
            raise InputError(f"{agent} has no opponent left: end the game for both, and reset()")
        episode.play(action)
        self.agent_selection = AGENTS[episode.board.to_move]
        self.infos = {"player_0": {}, "player_1": {}}  # wrappers write into these
        if episode.is_over:
            self.agent_selection = AGENTS[1 - _PLAYERS[agent]]
            self.rewards = {agent: episode.reward(player) for agent, player in _PLAYERS.items()}
            self._cumulative_rewards = dict(self.rewards)
            self.terminations = dict.fromkeys(AGENTS, True)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        episode, player = self._episode, _PLAYERS[agent]
        return {"observation": episode.observation(player), "action_mask": episode.mask(player)}

    def state(self) -> Array:
        """The board as `player_0` sees it."""
        if not hasattr(self, "state_space"):
            raise NotImplementedError(f"state() needs observe_waiting, and {self.game} has none")
        return self._episode.observation(0)

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        while self.agents and max_iter > 0:  # as in the base class, at a fraction of the cost
            max_iter -= 1
            yield self.agent_selection

    def render(self) -> Array | str | None:
        return self._renderer.render(self.board)

    def close(self) -> None:
        self._renderer.close()
