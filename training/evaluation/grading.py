"""Measures an agent against positions whose exact values are known."""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents import Agent, ForfeitError
from agents.classic.solver import Solver
from agents.players.network import NetworkAgent
from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS, Game
from stackers_env.games.interface import AnyGame, State
from stackers_env.games.lookup import GameName, find_game
from stackers_env.io.files import StrPath, parse_lines, read_text
from stackers_env.records import parse_line
from training.evaluation.display import progress_bar
from training.evaluation.entrants import (
    Entrant,
    Player,
    check_seed,
    enter,
    in_parallel,
    thread_count,
)
from training.evaluation.results import Grade, result_attached
from training.evaluation.statistics import rate_interval

_DATA = Path(__file__).parent / "data"
_DRAWN_WITHIN = 1 / 3  # The three results have equal shares of the range from -1 to 1.
_SOLVER_NODES = 20_000_000
_STAGE_DISCS = 8
_CALIBRATION_BINS = 5


class _ShippedSet(NamedTuple):
    game: Game
    path: Path


# A game's first set is its default.
_SHIPPED = {
    "endgame": _ShippedSet(STACKERS, _DATA / "solved.jsonl"),
    "middle": _ShippedSet(STACKERS, _DATA / "middle.jsonl"),
    "connect4": _ShippedSet(Game(7, 1, 6), _DATA / "connect4.jsonl"),
}


class ScoredPosition(NamedTuple):
    """A position whose value for the mover is known, though not which moves keep it."""

    board: State
    value: int


class SolvedPosition(NamedTuple):
    board: State
    values: dict[int, int]
    """The exact value of each legal move, for the mover."""

    @property
    def value(self) -> int:
        return max(self.values.values())


def _parse_position(game: AnyGame, line: str) -> SolvedPosition | ScoredPosition:
    board, fields = parse_line(line, game)
    if board.game != game:
        raise InputError(f"it is a position of {board.game}, not of {game}")
    board.unfinished()
    if "values" in fields:
        return _with_values(board, fields["values"])
    if game.has_solver:
        solved = Solver(_SOLVER_NODES).move_values(STACKERS.read(board.moves))
        if None in solved.values():
            raise InputError(f'it has no "values", and {_SOLVER_NODES:,} nodes do not solve it')
        return SolvedPosition(board, {peg: value or 0 for peg, value in solved.items()})
    if type(score := fields.get("score")) is not int:
        raise InputError(
            f'it needs "values", or a whole number as its "score": there is no solver for {game}'
        )
    return ScoredPosition(board, (score > 0) - (score < 0))


def _with_values(board: State, values: object) -> SolvedPosition:
    legal = board.legal_moves
    if not isinstance(values, list) or len(values) != board.game.actions:
        raise InputError(f'"values" should be a list of {board.game.actions}')
    for peg, value in enumerate(values):
        if value not in ((-1, 0, 1) if peg in legal else (None,)):
            expected = "1, 0 or -1" if peg in legal else "null, as it is not legal"
            raise InputError(f"the value of action {peg} should be {expected}, not {value!r:.20}")
    return SolvedPosition(board, {peg: values[peg] for peg in legal})


def _read(path: Path, game: AnyGame) -> tuple[list[SolvedPosition], list[ScoredPosition]]:
    """A file's positions. They are all of one kind, so one of the lists is empty."""
    positions = parse_lines(read_text(path), path, partial(_parse_position, game), game)
    solved = [each for each in positions if isinstance(each, SolvedPosition)]
    scored = [each for each in positions if isinstance(each, ScoredPosition)]
    if solved and scored:
        raise InputError(f'{path} has positions with "values" and with only a "score": split it')
    return solved, scored


def read_positions(name: str = "endgame") -> list[SolvedPosition]:
    """A shipped set, by its name."""
    return _read(_SHIPPED[name].path, _SHIPPED[name].game)[0]


def shipped_positions(game: object) -> list[SolvedPosition]:
    """The default set of a game. It is empty if none is shipped, as for the user's own rules."""
    names = [name for name, each in _SHIPPED.items() if each.game == game]
    return read_positions(names[0]) if names else []


def _find_positions(
    name: StrPath | None, agent: Agent, wanted: AnyGame | None
) -> tuple[list[SolvedPosition], list[ScoredPosition]]:
    """From a path or, if there is no such file, from the shipped set of that name."""
    game = agent.game_for(wanted)
    if not name:
        if not (default := shipped_positions(game)):
            raise InputError(f"no positions are shipped for {game}: give a file of your own")
        return default, []
    path, is_game_known = Path(name).expanduser(), bool(agent.game or wanted)
    if not path.is_file() and (shipped := _SHIPPED.get(str(name).lower())):
        if is_game_known and shipped.game != game:
            raise InputError(f"the {name} positions are of {shipped.game}, not of {game}")
        return _read(shipped.path, shipped.game)
    try:
        return _read(path, game)
    except InputError as error:
        if is_game_known:
            raise
        raise InputError(f"{error}. If the game is not {game}, name it with --game") from None


def find_errors(
    entrant: Entrant,
    positions: Sequence[SolvedPosition],
    seed: int,
    threads: int,
    on_forfeit: Callable[[str], None] = lambda _: None,
) -> Generator[bool, None, None]:
    """For each position in order, whether the agent throws its value away, or gives no move."""

    def ask(numbers: Sequence[int], _: threading.Event) -> list[State | ForfeitError]:
        seeds = [((seed << 24) + number) % 2**64 for number in numbers]
        return entrant.answer([positions[number].board for number in numbers], seeds)

    numbers = range(len(positions))
    with closing(in_parallel(ask, numbers, entrant.agent.batch_size, threads)) as answers:
        for position, answer in zip(positions, answers, strict=True):
            if isinstance(answer, ForfeitError):
                on_forfeit(str(answer))
                yield True
            else:
                yield position.values[answer.moves[-1]] < position.value


def find_value_errors(
    agent: Agent, positions: Sequence[ScoredPosition], threads: int
) -> Generator[bool, None, None]:
    """For each position in order, whether the value of the agent's search is the wrong result."""

    def ask(batch: Sequence[ScoredPosition], _: threading.Event) -> list[bool]:
        values = agent.label([each.board for each in batch]).values
        results = np.sign(values) * (np.abs(values) > _DRAWN_WITHIN)
        return [bool(result != each.value) for result, each in zip(results, batch, strict=True)]

    return in_parallel(ask, positions, agent.batch_size, threads if agent.is_thread_safe else 1)


def error_summary(errors: Sequence[bool]) -> dict[str, Any]:
    rate, low, high = rate_interval(sum(errors), len(errors))
    counts = {"positions": len(errors), "errors": sum(errors)}
    return counts | {"error_rate": rate, "error_low": low, "error_high": high}


def by_stage(
    positions: Sequence[SolvedPosition | ScoredPosition], errors: Sequence[bool]
) -> list[dict[str, Any]]:
    """Errors by the number of discs, in groups of eight unless that would make only one group."""
    spans_several = len({len(each.board.moves) // _STAGE_DISCS for each in positions}) > 1
    size, stages = _STAGE_DISCS if spans_several else 1, dict[int, list[bool]]()
    for position, error in zip(positions, errors, strict=True):
        discs = len(position.board.moves)
        stages.setdefault(discs - discs % size, []).append(error)
    return [
        {"discs": [first, first + size - 1]} | error_summary(stages[first])
        for first in sorted(stages)
    ]


def _needs_judgement(board: State) -> bool:
    if not board.game.has_tactics:
        return not board.is_over
    pegs = [] if board.is_over else board.sensible_moves()
    return len(pegs) > 1 and not board.play(pegs[0]).is_over


def calibration(agent: NetworkAgent, positions: Sequence[SolvedPosition]) -> dict[str, Any]:
    """The value head, with no search, beside the exact value. Both run from -1 to 1.

    A graded position has a wrong move, so it is never a loss. The positions one move later are
    judged too, so that losses are covered.
    """
    cases = [(position.board, position.value) for position in positions]
    cases += [
        (after, value if after.to_move == position.board.to_move else -value)
        for position in positions
        for peg, value in position.values.items()
        if _needs_judgement(after := position.board.play(peg))
    ]
    predicted = agent.evaluate([board for board, _ in cases])[1].astype(float)
    exact = np.array([value for _, value in cases])
    edges = np.linspace(-1, 1, _CALIBRATION_BINS + 1).round(6)
    bins = np.digitize(predicted, edges[1:-1])
    return {
        "mean_squared_error": float(np.mean((predicted - exact) ** 2)),
        "bins": [
            {
                "range": edges[index : index + 2].tolist(),
                "positions": int((bins == index).sum()),
                "predicted": float(predicted[bins == index].mean()),
                "exact": float(exact[bins == index].mean()),
            }
            for index in np.unique(bins)
        ],
    }


def grade_agent(
    agent: Player,
    positions: StrPath | None = None,
    *,
    game: GameName | None = None,
    seed: int = 0,
    workers: int = 0,
    progress: bool = False,
    trust: bool = False,
) -> Grade:
    """Count how often a spec, an `Agent` or a function throws away a position's exact value.

    `positions` is `endgame`, `middle`, `connect4` or a file, and by default the game's shipped set.
    Where a file scores positions and not moves, a network's searched value is graded instead.
    `game` is for an agent that plays any. `workers=0` uses every core.
    `trust` lets a checkpoint run the code that it names.
    """
    seed, threads = check_seed(seed), thread_count(workers)
    game = None if game is None else find_game(game)
    errors: list[bool] = []
    forfeits: list[str] = []
    with closing(enter(agent, trust, game)) as entrant:
        player = entrant.agent
        solved, scored = _find_positions(positions, player, game)
        if solved:
            found = find_errors(entrant, solved, seed, threads, forfeits.append)
        elif type(player).label is not Agent.label:
            found = find_value_errors(player, scored, threads)
        else:
            raise InputError(
                f"{positions} scores positions and not moves, so it can grade only a network's "
                f'values, and {entrant.name} has none. To grade moves, give each position "values"'
            )
        graded = solved or scored
        values = (
            calibration(player, solved) if solved and isinstance(player, NetworkAgent) else None
        )

        def result(interrupted: bool) -> Grade:
            return Grade(
                entrant.name,
                **error_summary(errors),
                stages=by_stage(graded[: len(errors)], errors),
                calibration=values,
                forfeits=dict(Counter(forfeits)),
                interrupted=interrupted,
                graded="moves" if solved else "values",
            )

        with (
            progress_bar(len(graded), "positions", progress) as step,
            result_attached(result),
            closing(found),
        ):
            for error in found:
                errors.append(error)
                step()
    return result(interrupted=False)
