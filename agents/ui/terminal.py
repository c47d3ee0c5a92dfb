"""Boards, in colour where the terminal has any, and analyses."""

from rich.console import Console
from rich.text import Text

from agents.ui.analysis import Analysis, Length, Mistake
from agents.ui.analysis.review import summary
from stackers_env.errors import printable
from stackers_env.games.interface import State
from stackers_env.records import GameRecord

_RESULTS = {1: "win", 0: "tie", -1: "loss"}
_STYLES = {
    r"\bY\b": "bold bright_yellow",
    r"\bR\b": "bold red",
    r"\*[YR]\*": "reverse",
    r"\.": "dim",
}


def show_board(board: State, red_starts: bool = False) -> None:
    text = Text(printable(board.text(red_starts)))
    for pattern, style in _STYLES.items():
        text.highlight_regex(pattern, style)
    Console(soft_wrap=True).print(text)


def _result_text(value: float, length: Length | None) -> str:
    result = _RESULTS[int(value)]
    return f"{result} in {'' if length.exact else 'at most '}{length.moves}" if length else result


def _prior_text(prior: float) -> str:
    """Rounding must not make the network look certain."""
    return "<0.1%" if 0 < prior < 0.001 else ">99.9%" if 0.999 < prior < 1 else f"{prior:.1%}"


def show_analysis(board: State, analysis: Analysis, red_starts: bool = False) -> None:
    names = {action: board.action_name(action) for action in board.legal_moves}
    width = max(4, *map(len, names.values()))
    title = board.game.move_word
    print(f"\n{title:<{width}}{'prior':>7}{'visits':>9}{'value':>8}  proved")
    for opinion in analysis.pegs:
        name, prior = names[opinion.peg], _prior_text(opinion.prior)
        figure = f"{'~' * opinion.rough}{opinion.value:+.2f}"
        result = _result_text(opinion.value, opinion.length) if opinion.proved else ""
        row = f"{name:<{width}}{prior:>7}{opinion.visits:>9,}{figure:>8}  {result}"
        print(row.rstrip())
    if any(opinion.rough for opinion in analysis.pegs):
        print("~ is a rough estimate, from a short search")
    print(f"\nBest line: {board.names_of(analysis.line)}")
    mover = board.game.sides(red_starts)[board.to_move]
    if analysis.proved:
        length = f" ({_result_text(analysis.value, analysis.length)})" if analysis.length else ""
        print(f"Exact result: a {_RESULTS[int(analysis.value)]} for {mover}{length}")
    else:
        print(f"Estimate: {analysis.value:+.2f} for {mover} (+1 is a win, -1 a loss)")


def show_review(record: GameRecord, mistakes: list[Mistake]) -> None:
    print(f"\n{summary(record.board, mistakes)}")
    names = record.board.game.peg_names
    for mistake in mistakes:
        ply, peg, best = mistake.ply, mistake.peg, mistake.best
        before, after = (
            _RESULTS[int(value)] if proved else f"{value:+.2f}"
            for value, proved in zip((mistake.before, mistake.after), mistake.proved, strict=True)
        )
        move = (
            f"{ply + 1:>2}. {names[peg]} by {record.board.game.sides(record.red_starts)[ply % 2]}"
        )
        print(
            f"{move} {mistake.verdict}".rstrip() + f": {before} to {after}, best was {names[best]}"
        )
