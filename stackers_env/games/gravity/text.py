"""A board as plain text: its levels side by side from above, or a single row from the front."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stackers_env.games.gravity.board import Board

MARKS = ("Y", "R")


def diagram(board: Board, red_starts: bool) -> str:
    """The last move is in brackets, and a winning row between stars."""
    winning_line = board.winning_line

    def cell_text(cell: int) -> str:
        owner = board.owner(cell)
        mark = "." if owner is None else MARKS[owner ^ red_starts]
        if cell in winning_line:
            return f"*{mark}*"
        return f"[{mark}]" if cell == board.last_cell else f" {mark} "

    def line(label: object, parts: list[str]) -> str:
        return f"{label:>{margin}} {'   '.join(parts)}".rstrip()

    def row_text(level: int, row: int) -> str:
        start = game.pegs * level + game.columns * row
        return "".join(map(cell_text, range(start, start + game.columns))).center(width)

    game, levels = board.game, range(board.game.levels)
    margin, width = len(str(game.rows)), max(3 * game.columns, 10 * (game.rows > 1))
    letters = "".join(f" {name[0]} " for name in game.peg_names[: game.columns]).center(width)
    if game.rows == 1:
        lines = [*(line("", [row_text(level, 0)]) for level in levels[::-1]), line("", [letters])]
    else:
        titles = {len(levels) - 1: f"{len(levels)} (top)", 0: "1 (bottom)"}
        lines = [line("", [titles.get(n, f"level {n + 1}").center(width) for n in levels])]
        for row in reversed(range(game.rows)):
            lines.append(line(row + 1, [row_text(level, row) for level in levels]))
        lines.append(line("", [letters] * len(levels)))
    return "\n".join(lines)
