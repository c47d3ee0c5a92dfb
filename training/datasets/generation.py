"""`generate_dataset`: check the request, play, and write what was played."""

import os
import warnings
from array import array
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from stackers_env.errors import InputError
from stackers_env.games.lookup import GameName, find_game
from stackers_env.io.files import StrPath
from stackers_env.io.outputs import naming_errors
from training.datasets.npz import npz_writer
from training.datasets.trajectories import Generation, Trajectory
from training.evaluation.display import progress_bar
from training.evaluation.entrants import Player, common_game, enter, thread_count, whole_number
from training.evaluation.openings import OpeningSource, choose_openings

_MOST_GAMES = 10_000_000
_GAMES_A_WRITE = 256
_MINARI = "minari:"


class _Writer(Protocol):
    path: Path

    def add(self, trajectories: Sequence[Trajectory]) -> None: ...

    def finish(self, is_complete: bool) -> Path:
        """Write the games of every `add` that returned, and say where."""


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
    openings: OpeningSource = 6,
    workers: int = 0,
    progress: bool = False,
    game: GameName | None = None,
    trust: bool = False,
) -> DatasetResult:
    """Write whole games of `a` against `b`, or against itself. They take turns to start.

    `out` is `FILE.npz`, or `minari:ID` for Minari's store. `openings` is how many random moves
    start each game, or move lists, or a file of them. A network's moves vary too if its spec has a
    `temperature`. With `trust`, a checkpoint may import the code that it names.

    After an interrupt or a forfeit, `out` is as it was. A warning says where the games so far are,
    such as `FILE.unfinished.npz`.
    """
    games = whole_number("games", games, 1, _MOST_GAMES)
    seed = whole_number("seed", seed, 0, 2**63 - 1)
    threads = thread_count(workers)
    with ExitStack() as stack:
        game = None if game is None else find_game(game)
        first = stack.enter_context(closing(enter(a, trust, game)))
        second = first if b is None else stack.enter_context(closing(enter(b, trust, game)))
        game = common_game(entrants := (first, second), game)
        starts = (
            choose_openings((games + 1) // 2, seed, openings, game)
            if isinstance(openings, os.PathLike | Iterable)
            else whole_number("openings", openings, 0, game.most_moves)
        )
        generation = Generation(entrants, game, starts, seed)
        writer = stack.enter_context(_writer_for(os.fspath(out), generation))
        step = stack.enter_context(progress_bar(games, "games", progress))
        return _write(stack.enter_context(closing(generation.play(games, threads))), writer, step)


def _writer_for(out: str, generation: Generation) -> AbstractContextManager[_Writer]:
    facts = {
        "agents": [entrant.name for entrant in generation.entrants],
        "game": str(generation.game),
        "seed": generation.seed,
    }
    if out.startswith(_MINARI):
        from training.datasets.minari import minari_writer

        return minari_writer(out.removeprefix(_MINARI), generation.game, facts)
    if not out.lower().endswith(".npz"):
        raise InputError(f"{out} should be FILE.npz, or minari:ID as in minari:stackers/games-v0")
    return npz_writer(Path(out).expanduser(), generation.dtype, facts)


def _write(
    trajectories: Iterable[Trajectory], writer: _Writer, step: Callable[[], None]
) -> DatasetResult:
    """The writing has a thread of its own, where no interrupt can cut a game in half."""
    waiting, hashes, positions = list[Trajectory](), array("q"), 0

    def add_waiting() -> None:
        nonlocal positions
        batch, waiting[:] = waiting[:], []
        if batch:
            with naming_errors(writer.path):
                writer.add(batch)
            hashes.extend(hash(trajectory.end.moves) for trajectory in batch)
            positions += sum(len(trajectory.steps) for trajectory in batch)

    def keep_unfinished() -> None:
        # A full disk fails again here. The caller raises the first error, so drop these.
        with suppress(OSError):
            add_waiting()
        with suppress(OSError, InputError):
            if hashes:
                path = writer.finish(is_complete=False)
                warnings.warn(f"the games so far ({len(hashes):,}) are in {path}", stacklevel=1)

    with ThreadPoolExecutor(1) as thread:
        try:
            for trajectory in trajectories:
                waiting.append(trajectory)
                step()
                if len(waiting) == _GAMES_A_WRITE:
                    thread.submit(add_waiting).result()
            thread.submit(add_waiting).result()
        except BaseException:
            thread.submit(keep_unfinished).result()
            raise
        path = thread.submit(writer.finish, is_complete=True).result()
    return DatasetResult(path, len(hashes), len(np.unique(hashes)), positions)
