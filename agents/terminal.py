"""Boards in colour, where the terminal has any."""

from rich.console import Console
from rich.text import Text

from stackers_env.board import Board
from stackers_env.rendering.text import board_text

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
