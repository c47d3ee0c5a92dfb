"""`stackers analyse`: an agent's view of one position."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents.analysis import Analysis, Analyst
from agents.commands import run
from agents.spec import load
from agents.terminal import show_board
from stackers_env.board import Board
from stackers_env.files import check_writable, write_json
from stackers_env.notation import PEG_NAMES, format_moves
from stackers_env.rendering.text import COLOURS

_RESULTS = {1: "win", 0: "tie", -1: "loss"}


def _print(board: Board, analysis: Analysis) -> None:
    print(f"\n{'peg':<4}{'prior':>7}{'visits':>9}{'value':>8}  proved")
    for peg, prior, visits, value, proved in analysis.pegs:
        result = _RESULTS[int(value)] if proved else ""
        print(f"{PEG_NAMES[peg]:<4}{prior:>7.1%}{visits:>9,}{value:>+8.2f}  {result}".rstrip())
    print(f"\nBest line: {format_moves(analysis.line)}")
    mover = COLOURS[board.to_move]
    if analysis.proved:
        print(f"Exact result: a {_RESULTS[int(analysis.value)]} for {mover}")
    else:
        print(f"Estimate: {analysis.value:+.2f} for {mover} (+1 is a win, -1 a loss)")


def main(
    moves: Annotated[
        list[str] | None, Argument(help="The moves so far, such as: a1 d4 d1.")
    ] = None,
    agent: Annotated[str, Option(metavar="SPEC", help="A network.")] = "pretrained,sims=20000",
    json: Annotated[Path | None, Option(help="Also write the figures to this file.")] = None,
) -> None:
    """Print each peg's prior, visits and value, the best line, and any exact result."""
    board = Board.from_moves(" ".join(moves or []))
    if json:
        check_writable(json)
    with load(agent) as loaded:
        analysis = Analyst(loaded).analyse(board)
    show_board(board)
    if not board.is_over:
        _print(board, analysis)
    if json:
        write_json(json, {"moves": format_moves(board.moves)} | analysis.to_json())


if __name__ == "__main__":
    run(main)
