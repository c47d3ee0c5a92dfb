"""Agent specs, `NAME[,key=value...]`: the one way to name an agent in commands and in code."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from agents.ladder.rungs import RUNGS
from agents.players.base import Agent
from agents.runtime.crew import MOST_THREADS
from stackers_env.errors import InputError
from stackers_env.games.lookup import GameName, find_game
from stackers_env.io.files import StrPath
from stackers_env.io.imports import allowed, allowing, own

if TYPE_CHECKING:
    from torch import nn

    from agents.network.checkpoint import Checkpoint


class _Key(NamedTuple):
    default: float | None
    lowest: float = 0
    highest: float = 1  # 0 to 1 is a switch, written on or off
    is_whole: bool = True
    words: str = ""  # for a key whose value is text: what that must match
    hint: str = ""


_DEPTH = _Key(6, 1, 64)
_NAMED = {
    "random": {},
    "tactical": {},
    "alphabeta": {"depth": _DEPTH},
    "mcts": {"sims": _Key(1000, 1, 10**9)},
    "solver": {"nodes": _Key(1_000_000, 1, 10**15), "depth": _DEPTH},
    "ladder": {"rung": _Key(0, 0, len(RUNGS) - 1)},
}
_KEYS = _NAMED | {
    "network": {
        "sims": _Key(800, 0, 10**9),
        "ms": _Key(0, 1, 3_600_000),
        "solve": _Key(1),
        "knowledge": _Key(None),
        "trust": _Key(0),
        "temperature": _Key(0, 0, 100, is_whole=False),
        "exploration": _Key(None, 0, 100, is_whole=False),
        "threads": _Key(1, 1, MOST_THREADS),
        "backend": _Key(None, words="(?i)compiled|plain", hint="compiled or plain"),
        "select": _Key(None, words=r"python:[\w.]+:[\w.]+", hint="python:MODULE:NAME"),
    },
    "python": {},
    "engine": {"timeout": _Key(60, 1, 10**6)},
}
PRETRAINED = (
    "pretrained",
    "pretrained-v1",
    "pretrained-v2",
    "pretrained-v3",
    "pretrained-v4",
    "pretrained-connect4",
)
_SWITCHES = {"on": 1, "true": 1, "yes": 1, "1": 1, "off": 0, "false": 0, "no": 0, "0": 0}
_LAST_OPTION = re.compile(r"(.*),\s*(\w+)\s*=([^,/\\]*)", re.DOTALL)
_MAX_LENGTH = 4096


class Spec(NamedTuple):
    kind: str
    name: str
    options: dict[str, Any]
    """Only those that were given."""

    def get(self, key: str) -> Any:
        return self.options.get(key, _KEYS[self.kind][key].default)


def _exists(name: str) -> bool:
    return os.path.exists(os.path.expanduser(name))


def _split(text: str) -> tuple[str, list[tuple[str, str]]]:
    """Options come off the end, so that paths and commands may hold commas."""
    options: list[tuple[str, str]] = []
    while not _exists(text) and (match := _LAST_OPTION.fullmatch(text)):
        if text.startswith("engine:") and match[2].lower() not in _KEYS["engine"]:
            break
        text = match[1].strip()
        options.append((match[2].lower(), match[3].strip()))
    return text, options


def _kind_of(name: str) -> str:
    if name.lower() in _NAMED:
        return name.lower()
    if name.startswith(("python:", "engine:")):
        return name.partition(":")[0]
    if name.lower() in PRETRAINED or _exists(name):
        return "network"
    raise InputError(
        f"unknown agent {name!r:.200}. Use {', '.join([*_NAMED, *PRETRAINED])}, a checkpoint "
        "file or run folder that exists, python:MODULE:NAME or engine:COMMAND, then any ,key=value"
    )


def _value(name: str, key: _Key, text: str) -> float | str:
    if key.words:
        if not re.fullmatch(key.words, text):
            raise InputError(f"{name}={text:.40}: it must be {key.hint}")
        return text
    if key.highest == 1:
        if text.lower() not in _SWITCHES:
            raise InputError(f"{name}={text:.40}: it must be on or off")
        return bool(_SWITCHES[text.lower()])
    try:
        value = float(text)
    except ValueError:
        value = -1.0
    if not key.lowest <= value <= key.highest or (key.is_whole and not value.is_integer()):
        limits = f"from {key.lowest:,} to {key.highest:,}"
        raise InputError(
            f"{name}={text:.40}: it must be a {'whole ' * key.is_whole}number {limits}"
        )
    return int(value) if key.is_whole else value


def as_text(spec: StrPath) -> str:
    """A path object that exists is never taken for the built-in agent of the same name."""
    text = os.fspath(spec)
    name = _split(text)[0]
    is_built_in = name.lower() in (*_NAMED, *PRETRAINED) or name.startswith(("python:", "engine:"))
    if is_built_in and not isinstance(spec, str) and _exists(name):
        return os.path.join(os.curdir, text)
    return text


def parse(text: str) -> Spec:
    if len(text) > _MAX_LENGTH:
        raise InputError(f"an agent spec has at most {_MAX_LENGTH} characters")
    name, given = _split(text.strip())
    return _checked(_kind_of(name), name, given)


def _checked(kind: str, name: str, given: list[tuple[str, str]]) -> Spec:
    options = {}
    for key, value in given:
        if key not in _KEYS[kind]:
            valid = ", ".join(_KEYS[kind]) or "none"
            raise InputError(f"unknown key {key!r} for {name}. Its keys are: {valid}")
        if key in options:
            raise InputError(f"{key} is given twice for {name}")
        options[key] = _value(key, _KEYS[kind][key], value)
    if {"sims", "ms"} <= options.keys():
        raise InputError(f"give {name} either sims or ms, not both")
    return Spec(kind, name.lower() if name.lower() in PRETRAINED else name, options)


def _make(text: str) -> Agent:
    spec = parse(text)
    # Each kind is imported only when it is asked for, which keeps start-up quick.
    match spec.kind:
        case "random" | "tactical":
            from agents.players.classic import Baseline

            return Baseline(spec.kind == "tactical")
        case "python":
            from agents.players.function import PythonAgent

            # The text itself may bring the function, where that was given for its name.
            return PythonAgent(text if text == spec.name else own(spec.name))
        case "engine":
            from agents.players.engine import Engine

            return Engine(spec.name.removeprefix("engine:"), spec.get("timeout"))
        case "alphabeta":
            from agents.players.classic import AlphaBeta

            return AlphaBeta(spec.get("depth"))
        case "solver":
            from agents.players.classic import SolverAgent

            return SolverAgent(spec.get("nodes"), spec.get("depth"))
        case "mcts":
            from agents.players.classic import UCT

            return UCT(spec.get("sims"))
        case "ladder":
            from agents.players.rung import RungAgent

            return RungAgent(RUNGS[spec.get("rung")])
        case _:
            from agents.network.checkpoint import find_checkpoint, load_checkpoint

            with allowing(trust=True if spec.get("trust") else None):
                checkpoint = load_checkpoint(find_checkpoint(spec.name))
            return _network_agent(checkpoint, spec)


def _network_agent(checkpoint: Checkpoint, spec: Spec) -> Agent:
    from agents.players.network import NetworkAgent

    game, backend = checkpoint.config.game.load(), (spec.get("backend") or "").lower()
    select = own(spec.get("select")) or ("puct" if backend == "plain" else None)
    if select and (backend == "compiled" or spec.options.get("solve")):
        raise InputError(
            "backend=compiled and solve=on cannot go with the plain search or a select"
        )
    if spec.options.get("solve") and not game.has_solver:
        raise InputError(f"solve=on needs a solver, and {game} has none")
    if spec.options.get("solve") and spec.get("knowledge") is False:
        raise InputError("solve=on cannot go with knowledge=off")
    keys = "sims", "ms", "solve", "temperature", "exploration", "threads", "knowledge"
    return NetworkAgent(checkpoint, *map(spec.get, keys), select=select)  # type: ignore[misc]


def _ready(agent: Agent, name: str, seed: int | None, game: GameName | None = None) -> Agent:
    agent.name = name
    if game is not None:
        agent.game = agent.game_for(find_game(game))
    agent.seed(seed)
    agent.warm_up()
    return agent


def load(
    spec: StrPath | nn.Module,
    seed: int | None = None,
    *,
    game: GameName | None = None,
    trust: bool = False,
) -> Agent:
    """The agent that a spec names, such as `alphabeta,depth=6` or `runs/a,sims=800`.

    It also takes a module from `agent.module()` or `new_module`. `seed` seeds its random choices.
    `game` ties an agent that plays any game to one, so that it takes that game's states. With
    `trust`, a checkpoint may import the code that it names.
    """
    if isinstance(spec, str | os.PathLike):
        with allowing(trust=trust or is_trusted(spec)):
            return load_setting(own(as_text(spec)), seed, game)
    if not hasattr(spec, "to_checkpoint"):
        raise InputError(
            "load takes a spec, a path, or a module from agent.module() or agents.new_module(), "
            f"not {type(spec).__name__}"
        )
    module: Any = spec
    return load_network(module.to_checkpoint(), "module", "", seed)


def is_trusted(source: object) -> bool:
    """A `Run` that was opened with `trust` passes it on to whatever takes it for a path."""
    return bool(getattr(source, "trust", False))


def load_setting(spec: str, seed: int | None = None, game: GameName | None = None) -> Agent:
    """As `load`, for a spec in a config. Its code runs only if the call under way allows it."""
    game = None if game is None else find_game(game)
    with allowing([own(str(game))]):
        return _ready(_make(allowed(spec)), str(spec), seed, game)


def load_network(checkpoint: Checkpoint, name: str, options: str, seed: int | None) -> Agent:
    """As `load`, for a checkpoint that is already in memory."""
    rest, given = _split(f",{options}" if options else "")
    if rest:
        raise InputError(f"options look like sims=64,solve=off, not {options!r:.80}")
    agent = _network_agent(checkpoint, _checked("network", name, given))
    return _ready(agent, f"{name},{options}".rstrip(","), seed)
