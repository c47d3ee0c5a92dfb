"""`generate_dataset`: check the request, play, and keep whatever was played."""

import os
from array import array
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from stackers_env.errors import InputError
from stackers_env.files import StrPath
from stackers_env.geometry import Game
from training.datasets.npz import NpzWriter
from training.datasets.trajectories import Generation, Trajectory
from training.judging.entrants import Player, common_game, enter, thread_count, whole_number
from training.judging.openings import read_openings
from training.judging.tables import progress_bar

FORMAT_VERSION = 1

_MOST_GAMES = 10_000_000
_GAMES_A_WRITE = 256
_MINARI = "minari:"


class _Writer(Protocol):
    path: Path

    def add(self, trajectories: Sequence[Trajectory]) -> None: ...

    def finish(self) -> None: ...


@dataclass(frozen=True)
class DatasetResult:
    """What `generate_dataset` wrote."""

    path: Path
    games: int
    distinct_games: int
    positions: int


def generate_dataset(
    a: Player,
    b: Player | None = None,
    *,
    out: StrPath,
    games: int = 1000,
    seed: int = 0,
    openings: int | StrPath = 6,
    workers: int = 0,
    progress: bool = False,
    game: Game | None = None,
) -> DatasetResult:
    """Write whole games of `a` against `b`, or against itself. They take turns to start.

    `out` is `FILE.npz`, or `minari:ID` for Minari's store. `openings` is how many random moves
    start each game, or a file of move lists. A network's moves vary too if its spec has a
    `temperature`. An interrupt or a forfeit writes the games so far before it raises.
    """
    games = whole_number("games", games, 1, _MOST_GAMES)
    seed = whole_number("seed", seed, 0, 2**63 - 1)
    threads = thread_count(workers)
    with ExitStack() as stack:
        first = stack.enter_context(closing(enter(a)))
        entrants = first, first if b is None else stack.enter_context(closing(enter(b)))
        game = common_game(entrants, game)
        starts = (
            read_openings(Path(openings).expanduser(), game)
            if isinstance(openings, str | os.PathLike)
            else whole_number("openings", openings, 0, game.cells)
        )
        generation = Generation(entrants, game, starts, seed)
        writer = _writer_for(os.fspath(out), generation)
        step = stack.enter_context(progress_bar(games, "games", progress))
        return _write(stack.enter_context(closing(generation.play(games, threads))), writer, step)


def _writer_for(out: str, generation: Generation) -> _Writer:
    facts = {
        "format_version": FORMAT_VERSION,
        "agents": [entrant.name for entrant in generation.entrants],
        "game": str(generation.game),
        "seed": generation.seed,
    }
    if out.startswith(_MINARI):
        from training.datasets.minari import MinariWriter

        return MinariWriter(out.removeprefix(_MINARI), generation.game, facts)
    if not out.lower().endswith(".npz"):
        raise InputError(f"{out} should be FILE.npz, or minari:ID as in minari:stackers/games-v0")
    return NpzWriter(Path(out).expanduser(), generation.dtype, facts)


def _write(
    trajectories: Iterable[Trajectory], writer: _Writer, step: Callable[[], None]
) -> DatasetResult:
    """The writing has a thread of its own, where no interrupt can cut a game in half."""
    waiting, hashes, positions = list[Trajectory](), array("q"), 0
    with ThreadPoolExecutor(1) as thread:
        try:
            for trajectory in trajectories:
                waiting.append(trajectory)
                hashes.append(hash(trajectory.end.moves))
                positions += len(trajectory.steps)
                step()
                if len(waiting) == _GAMES_A_WRITE:
                    full, waiting = waiting, []
                    thread.submit(writer.add, full).result()
        finally:
            if waiting:
                thread.submit(writer.add, waiting).result()
            if hashes:
                thread.submit(writer.finish).result()
    return DatasetResult(writer.path, len(hashes), len(np.unique(hashes)), positions)
