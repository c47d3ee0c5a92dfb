"""Boards, in colour where the terminal has any, and analyses."""

from rich.console import Console
from rich.text import Text

from agents.ui.analysis import Analysis
from stackers_env.board import Board
from stackers_env.notation import PEG_NAMES, format_moves
from stackers_env.rendering.text import COLOURS, board_text

_RESULTS = {1: "win", 0: "tie", -1: "loss"}
_STYLES = {
    r"\bY\b": "bold bright_yellow",
    r"\bR\b": "bold red",
    r"\*[YR]\*": "reverse",
    r"\.": "dim",
}


def show_board(board: Board, red_starts: bool = False) -> None:
    text = Text(board_text(board, red_starts))
    for pattern, style in _STYLES.items():
        text.highlight_regex(pattern, style)
    Console(soft_wrap=True).print(text)


def show_analysis(board: Board, analysis: Analysis) -> None:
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
