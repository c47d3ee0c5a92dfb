"""Opponents for people: any agent spec, or one of three levels."""

import random

from agents.players.base import Agent
from agents.players.spec import load
from stackers_env.games.interface import AnyGame, State

# Each level's agent, and how often it plays any sensible peg in place of its best.
LEVELS = {
    "easy": ("pretrained-v1,sims=0", 0.6),
    "medium": ("pretrained-v1,sims=0", 0.15),
    "hard": ("pretrained,ms=1000", 0.0),
}


class _Careless(Agent):
    def __init__(self, agent: Agent, lapses: float) -> None:
        super().__init__()
        self._agent, self._lapses = agent, lapses
        self.name, self.game = agent.name, agent.game

    def _choose(self, board: State, seed: int) -> int:
        rng = random.Random(seed)
        if rng.random() < self._lapses:
            return board.baseline_action(True, rng)
        return self._agent(board)


def load_opponent(
    name: str, seed: int | None = None, trust: bool = False, game: AnyGame | None = None
) -> Agent:
    spec, lapses = LEVELS.get(name.lower(), (name, 0.0))
    agent = load(spec, game=game, trust=trust)
    agent = _Careless(agent, lapses) if lapses else agent
    agent.seed(seed)
    return agent
