"""`stackers analyse`: an agent's view of one position."""

from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

from agents.players.spec import load
from agents.runtime.commands import TrustOption, run
from agents.ui.analysis import Analyst
from agents.ui.analysis import review as review_game
from agents.ui.sources import find_record
from agents.ui.terminal import show_analysis, show_board, show_review
from stackers_env.io.outputs import as_json, claimed, write_output


def main(
    moves: Annotated[
        list[str] | None,
        Argument(help="The moves so far, such as a1 d4 d1, or a file of game records."),
    ] = None,
    agent: Annotated[str, Option(metavar="SPEC", help="A network.")] = "pretrained,sims=20000",
    json: Annotated[Path | None, Option(help="Also write the figures to this file.")] = None,
    review: Annotated[bool, Option("--review", help="Also find the move that lost.")] = False,
    game: Annotated[int, Option(min=1, help="Which record of the file.")] = 1,
    trust: TrustOption = False,
) -> None:
    """Print each peg's prior, visits and value, the best line, and any exact result."""
    with claimed(json, spare=moves or ()):
        with load(agent, trust=trust) as loaded:
            record = find_record(" ".join(moves or []), game, loaded.game_for())
            board, analyst = record.board, Analyst(loaded)
            mistakes = []
            if review:
                with Console(stderr=True).status("Reviewing…") as status:
                    mistakes = review_game(analyst, board, record.opening, status.update)
            analysis = analyst.analyse(board)
        show_board(board, record.red_starts)
        if not board.is_over:
            show_analysis(board, analysis, record.red_starts)
        figures = {"moves": record.to_json()["moves"]} | analysis.to_json()
        if review:
            show_review(record, mistakes)
            figures["mistakes"] = [mistake.to_json() for mistake in mistakes]
        if json:
            write_output(json, as_json(figures))


if __name__ == "__main__":
    run(main)
