"""Whether an agent is known to be the one that played some earlier games."""

import hashlib
import uuid

from agents.players.engine import Engine
from agents.players.function import PythonAgent
from agents.runtime.machine import code_digest
from stackers_env.games.interface import AnyGame
from training.evaluation.entrants import Entrant


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _is_built_in(entrant: Entrant) -> bool:
    agent = entrant.agent
    if isinstance(agent, PythonAgent | Engine) or not agent.name or "python:" in agent.name:
        return False
    if entrant.network and entrant.network.checkpoint.config.users_code:
        return False
    return type(agent).__module__.startswith("agents.players.")


def game_identity(game: AnyGame) -> str:
    """A user's rules get a new one every time, as their agents do."""
    return uuid.uuid4().hex if str(game).startswith("python:") else str(game)


def identity(entrant: Entrant) -> str:
    """The same text only for the same agent.

    A user's code may import, read or ask anything, so no hash can show that it is unchanged. It
    gets a new identity every time.
    """
    if not _is_built_in(entrant):
        return uuid.uuid4().hex
    if not entrant.network:
        return digest(code_digest(), entrant.name)
    checkpoint = entrant.network.checkpoint
    weights = sorted(checkpoint.weights.items())
    sums = [hashlib.sha256(array.tobytes()).digest() for _, array in weights]
    return digest(code_digest(), entrant.name, checkpoint.config, checkpoint.knowledge, sums)
