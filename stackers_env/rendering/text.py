"""A board as plain text: its four levels side by side, seen from above."""

from stackers_env.board import Board

COLOURS = ("yellow", "red")
MARKS = ("Y", "R")


def status(board: Board, colours: tuple[str, ...] = COLOURS) -> str:
    if board.winner is not None:
        return f"{colours[board.winner].capitalize()} wins"
    return "A tie" if board.is_over else f"{colours[board.to_move].capitalize()} to move"


def board_text(board: Board, red_starts: bool = False) -> str:
    """The last move is in brackets, and a winning row between stars."""
    winning_line = board.winning_line

    def cell_text(cell: int) -> str:
        owner = board.owner(cell)
        mark = "." if owner is None else MARKS[owner ^ red_starts]
        if cell in winning_line:
            return f"*{mark}*"
        return f"[{mark}]" if cell == board.last_cell else f" {mark} "

    def line(label: str, parts: list[str]) -> str:
        return f"{label} {'   '.join(parts)}".rstrip()

    titles = ["1 (bottom)", "level 2", "level 3", "4 (top)"]
    lines = [line(" ", [title.center(12) for title in titles])]
    for row in reversed(range(4)):
        starts = (16 * level + 4 * row for level in range(4))
        lines.append(line(str(row + 1), ["".join(map(cell_text, range(s, s + 4))) for s in starts]))
    lines.append(line(" ", [" a  b  c  d "] * 4))
    return "\n".join([*lines, status(board, COLOURS[::-1] if red_starts else COLOURS)])
