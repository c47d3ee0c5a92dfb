"""Whether an agent is known to be the one that played some earlier games."""

import functools
import hashlib
import uuid
from pathlib import Path

import agents
import stackers_env
from agents.players.engine import Engine
from agents.players.function import PythonAgent
from stackers_env.games.lookup import Variant
from training.evaluation.entrants import Entrant


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


@functools.cache
def _own_code() -> str:
    """The built-in agents change with a release, and with any edit to a clone."""
    folders = (Path(package.__path__[0]) for package in (agents, stackers_env))
    files = (path for folder in folders for path in sorted(folder.rglob("*.py")) if path.is_file())
    return digest([hashlib.sha256(path.read_bytes()).digest() for path in files])


def _is_built_in(entrant: Entrant) -> bool:
    agent = entrant.agent
    if isinstance(agent, PythonAgent | Engine) or not agent.name or "python:" in agent.name:
        return False
    if entrant.network and entrant.network.checkpoint.config.users_code:
        return False
    return type(agent).__module__.startswith("agents.players.")


def game_identity(game: Variant) -> str:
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
        return digest(_own_code(), entrant.name)
    checkpoint = entrant.network.checkpoint
    weights = sorted(checkpoint.weights.items())
    sums = [hashlib.sha256(array.tobytes()).digest() for _, array in weights]
    return digest(_own_code(), entrant.name, checkpoint.config, checkpoint.knowledge, sums)
