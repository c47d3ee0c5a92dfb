"""`stackers analyse`: an agent's view of one position."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents.players.spec import load
from agents.runtime.commands import TrustOption, run
from agents.ui.analysis import Analyst
from agents.ui.analysis import review as review_game
from agents.ui.terminal import show_analysis, show_board, show_review
from stackers_env.board import Board
from stackers_env.notation import format_moves
from stackers_env.outputs import claimed, json_with, write_json

_ANALYSIS = json_with("an analysis", "moves", "pegs", "line")


def main(
    moves: Annotated[
        list[str] | None, Argument(help="The moves so far, such as: a1 d4 d1.")
    ] = None,
    agent: Annotated[str, Option(metavar="SPEC", help="A network.")] = "pretrained,sims=20000",
    json: Annotated[Path | None, Option(help="Also write the figures to this file.")] = None,
    review: Annotated[bool, Option("--review", help="Also list the moves that lost most.")] = False,
    trust: TrustOption = False,
) -> None:
    """Print each peg's prior, visits and value, the best line, and any exact result."""
    with claimed(json, _ANALYSIS):
        with load(agent, trust=trust) as loaded:
            board = Board.from_moves(" ".join(moves or []), loaded.board_game())
            analyst = Analyst(loaded)
            analysis = analyst.analyse(board)
            mistakes = review_game(analyst, board) if review else []
        show_board(board)
        if not board.is_over:
            show_analysis(board, analysis)
        figures = {"moves": format_moves(board.moves, board.game)} | analysis.to_json()
        if review:
            show_review(mistakes, board.game)
            figures["mistakes"] = [mistake._asdict() for mistake in mistakes]
        if json:
            write_json(json, figures)


if __name__ == "__main__":
    run(main)
