"""The players of a match, however they were given, and the threads that ask them for moves."""

import multiprocessing
import operator
import os
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any, SupportsIndex, TypeVar

from agents import Agent, ForfeitError, load
from agents.players.function import PythonAgent
from agents.players.network import NetworkAgent
from agents.players.spec import as_text
from agents.runtime.machine import usable_cores
from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.interface import AnyGame, State
from stackers_env.io.files import StrPath
from stackers_env.io.imports import reference_to
from stackers_env.opponents import check_opponent

Item = TypeVar("Item")
Result = TypeVar("Result")

Player = StrPath | Agent | Callable[[Any], SupportsIndex]
"""A spec, an `Agent`, or a function from a `Board`, or a state of other rules, to an action."""

_MOST_WORKERS = 1024
_unsafe_agents_lock = threading.RLock()  # shared, since one agent may be entered twice


class Entrant:
    """An agent under its name. It is closed with the entrant, unless it is the caller's own."""

    def __init__(self, name: str, make: Callable[[], Agent], is_borrowed: bool = False) -> None:
        self.name, self.agent, self._is_borrowed = name, make(), is_borrowed
        self._lock: AbstractContextManager[object] = nullcontext()
        if not self.agent.is_thread_safe:
            self._lock = _unsafe_agents_lock

    def answer(self, boards: Sequence[State], seeds: Sequence[int]) -> list[State | ForfeitError]:
        """Each board after the agent's move, or the reason that it gave none."""
        try:
            with self._lock:
                pegs = self.agent.choose_pegs(boards, seeds)
        except ForfeitError as error:
            if len(boards) == 1:
                return [error]
            return [self.answer([b], [seed])[0] for b, seed in zip(boards, seeds, strict=True)]
        except SystemExit as error:
            return [ForfeitError(f"{self.name} failed: SystemExit: {error}")] * len(boards)
        return [self._after(board, peg) for board, peg in zip(boards, pegs, strict=True)]

    def _after(self, board: State, peg: int) -> State | ForfeitError:
        try:
            action = board.action_of(peg)
        except InputError as error:
            return ForfeitError(f"{self.name} failed: {error}")
        return board.after(action)  # a fault here is the rules', and stops the match

    @property
    def network(self) -> NetworkAgent | None:
        """The agent, if it has a network."""
        return self.agent if isinstance(self.agent, NetworkAgent) else None

    def close(self) -> None:
        if not self._is_borrowed:
            self.agent.close()


def enter(player: Player, trust: bool = False, game: AnyGame | None = None) -> Entrant:
    """Raises now if the player cannot be loaded or started. A `game` that is named is trusted."""
    if isinstance(player, str | os.PathLike):
        return Entrant(as_text(player), partial(load, player, game=game, trust=trust))
    if not callable(player):
        raise InputError(f"{player!r:.60} is not a spec, an Agent or a function")
    given = check_opponent(player)  # which turns an agent's `act` into the agent
    assert callable(given)
    if isinstance(given, Agent):
        given.warm_up()
        return Entrant(name_of(given), lambda: given, is_borrowed=True)
    return Entrant(name_of(given), partial(PythonAgent, reference_to(given)))


def name_of(player: Player) -> str:
    if isinstance(player, str | os.PathLike):
        return as_text(player)
    if isinstance(given := check_opponent(player), Agent):
        return given.name or type(given).__name__
    assert callable(given)
    return str(reference_to(given)).rpartition(":")[2].rpartition(".")[2]


def common_game(entrants: Sequence[Entrant], wanted: AnyGame | None = None) -> AnyGame:
    """Find the game that all can play, and warm them up for it.

    If every one of them plays any game, it is `wanted`, or else Stackers.
    """
    game, reason = wanted, "the match is of"
    for entrant in entrants:
        own = entrant.agent.game
        if own and game and own != game:
            raise InputError(f"{entrant.name} plays {own}, but {reason} {game}")
        if own and not game:
            game, reason = own, f"{entrant.name} plays"
    for entrant in entrants:  # compile now, so that it does not count as a move's time
        entrant.agent.warm_up(entrant.agent.game_for(game))
    return game or STACKERS


def games_together(a: Entrant, b: Entrant) -> int:
    """How many games one thread plays side by side, so that the agents get batches."""
    return max(
        min(a.agent.batch_size, b.agent.batch_size), a.agent.least_batch, b.agent.least_batch
    )


def whole_number(name: str, value: object, lowest: int, highest: float) -> int:
    with suppress(TypeError):
        if lowest <= (number := operator.index(value)) <= highest:  # type: ignore[arg-type]
            return number
    raise InputError(f"{name} must be a whole number from {lowest} to {highest:,}, not {value!r}")


def check_seed(seed: object) -> int:
    return whole_number("seed", seed, 0, float("inf"))


def thread_count(workers: object) -> int:
    return whole_number("workers", workers, 0, _MOST_WORKERS) or usable_cores()


def in_parallel(
    job: Callable[[Sequence[Item], threading.Event], list[Result]],
    items: Sequence[Item],
    batch_size: int,
    threads: int,
) -> Generator[Result, None, None]:
    """The results of `job` on each batch, in order. The event is set once nobody waits for them.

    These threads are daemons, so Ctrl-C never has to wait for a slow move.
    """
    abandoned = threading.Event()
    batches = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]

    def attempt(batch: Sequence[Item]) -> list[Result] | BaseException:
        try:
            return [] if abandoned.is_set() else job(batch, abandoned)
        except BaseException as error:  # the pool would wait for ever after a `SystemExit`
            return error

    with ThreadPool(max(1, min(threads, len(batches)))) as pool:
        outcomes, waiting = pool.imap(attempt, batches), len(batches)
        try:
            while waiting:
                try:
                    outcome = outcomes.next(timeout=0.1)  # on Windows, Ctrl-C does not end a wait
                except multiprocessing.TimeoutError:
                    continue
                if isinstance(outcome, BaseException):
                    raise outcome
                waiting -= 1
                yield from outcome
        finally:
            abandoned.set()
