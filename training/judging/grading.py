"""Measures an agent against positions whose every move has a known exact value."""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents import ForfeitError
from agents.classic.solver import Solver
from agents.players.network import NetworkAgent
from stackers_env.baselines import sensible_pegs
from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.files import StrPath, parse_lines, read_text, unfinished_board
from stackers_env.geometry import PEGS, STACKERS, require_stackers
from stackers_env.records import parse_line
from training.judging.entrants import Entrant, Player, check_seed, enter, in_parallel, thread_count
from training.judging.results import Grade, result_attached
from training.judging.statistics import rate_interval
from training.judging.tables import progress_bar

SHIPPED = Path(__file__).parent / "data" / "solved.jsonl"
_NAMED = {"endgame": SHIPPED, "middle": SHIPPED.with_name("middle.jsonl")}

_SOLVER_NODES = 20_000_000
_STAGE_DISCS = 8
_CALIBRATION_BINS = 5


class SolvedPosition(NamedTuple):
    board: Board
    values: dict[int, int]
    """Of each legal move, for the mover."""

    @property
    def value(self) -> int:
        return max(self.values.values())


def _parse_position(line: str) -> SolvedPosition:
    board, fields = parse_line(line)
    require_stackers(board.game, "grading")
    legal = unfinished_board(board).legal_moves
    if "values" not in fields:
        solved = Solver(_SOLVER_NODES).move_values(board)
        if None in solved.values():
            raise InputError(f'it has no "values", and {_SOLVER_NODES:,} nodes do not solve it')
        return SolvedPosition(board, {peg: value or 0 for peg, value in solved.items()})
    values = fields["values"]
    if not isinstance(values, list) or len(values) != PEGS:
        raise InputError(f'"values" should be a list of {PEGS}')
    for peg, value in enumerate(values):
        if value not in ((-1, 0, 1) if peg in legal else (None,)):
            expected = "1, 0 or -1" if peg in legal else "null, as the peg is full"
            raise InputError(f"the value of peg {peg} should be {expected}, not {value!r:.20}")
    return SolvedPosition(board, {peg: values[peg] for peg in legal})


def read_positions(path: Path = SHIPPED) -> list[SolvedPosition]:
    return parse_lines(read_text(path), path, _parse_position)


def find_positions(name: StrPath) -> Path:
    """The file meant by a path or, if there is no such file, by a shipped set's name."""
    path = Path(name).expanduser()
    return path if path.is_file() else _NAMED.get(str(name).lower(), path)


def find_errors(
    entrant: Entrant,
    positions: Sequence[SolvedPosition],
    seed: int,
    threads: int,
    on_forfeit: Callable[[str], None] = lambda _: None,
) -> Generator[bool, None, None]:
    """For each position in order, whether the agent throws its value away, or gives no move."""

    def ask(numbers: Sequence[int], _: threading.Event) -> list[Board | ForfeitError]:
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


def error_summary(errors: Sequence[bool]) -> dict[str, Any]:
    rate, low, high = rate_interval(sum(errors), len(errors))
    counts = {"positions": len(errors), "errors": sum(errors)}
    return counts | {"error_rate": rate, "error_low": low, "error_high": high}


def by_stage(positions: Sequence[SolvedPosition], errors: Sequence[bool]) -> list[dict[str, Any]]:
    """In eights or, if that would leave just one stage, for each number of discs."""
    spans_several = len({len(each.board.moves) // _STAGE_DISCS for each in positions}) > 1
    size, stages = _STAGE_DISCS if spans_several else 1, dict[int, list[bool]]()
    for position, error in zip(positions, errors, strict=True):
        discs = len(position.board.moves)
        stages.setdefault(discs - discs % size, []).append(error)
    return [
        {"discs": [first, first + size - 1]} | error_summary(stages[first])
        for first in sorted(stages)
    ]


def _needs_judgement(board: Board) -> bool:
    pegs = [] if board.is_over else sensible_pegs(board)
    return len(pegs) > 1 and not board.play(pegs[0]).is_over


def calibration(agent: NetworkAgent, positions: Sequence[SolvedPosition]) -> dict[str, Any]:
    """The value head, with no search, beside the exact value. Both run from -1 to 1.

    A position that can be thrown away is never lost, so those one move later are judged as well.
    """
    cases = [(position.board, position.value) for position in positions]
    cases += [
        (after, -value)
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
    seed: int = 0,
    workers: int = 0,
    progress: bool = False,
    trust: bool = False,
) -> Grade:
    """Count how often a spec, an `Agent` or a function throws away a position's exact value.

    `positions` is `endgame`, which is the default, `middle` or a file. `workers=0` uses every core.
    `trust` lets a checkpoint run the code that it names.
    """
    solved = read_positions(find_positions(positions) if positions else SHIPPED)
    seed, threads = check_seed(seed), thread_count(workers)
    errors: list[bool] = []
    forfeits: list[str] = []
    with (
        closing(enter(agent, trust)) as entrant,
        progress_bar(len(solved), "positions", progress) as step,
    ):
        network = entrant.agent
        require_stackers(network.game or STACKERS, "grading")
        values = calibration(network, solved) if isinstance(network, NetworkAgent) else None

        def result(interrupted: bool) -> Grade:
            return Grade(
                entrant.name,
                **error_summary(errors),
                stages=by_stage(solved[: len(errors)], errors),
                calibration=values,
                forfeits=dict(Counter(forfeits)),
                interrupted=interrupted,
            )

        found = find_errors(entrant, solved, seed, threads, forfeits.append)
        with result_attached(result), closing(found):
            for error in found:
                errors.append(error)
                step()
    return result(interrupted=False)
