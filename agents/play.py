"""`python -m agents.play`, also `stackers play`."""

from contextlib import ExitStack
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents.players.series import Series
from agents.players.spec import load
from agents.runtime.commands import GameOption, TrustOption, run
from agents.ui.levels import LEVELS, load_opponent
from agents.ui.table import Table
from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS, Game, require_stackers
from stackers_env.games.interface import AnyGame
from stackers_env.games.lookup import find_game
from stackers_env.io.imports import require_extra
from stackers_env.records import read_records

_SHIPPED: dict[AnyGame, str] = {STACKERS: "pretrained", Game(7, 1, 6): "pretrained-connect4"}

Level = StrEnum("Level", ["easy", "medium", "hard"])
Colour = StrEnum("Colour", ["yellow", "red"])
Starter = StrEnum("Starter", ["me", "opponent", "random"])


def _play_in_terminal(
    opponent: str,
    colour: Colour,
    first: Starter,
    series: Series | None,
    seed: int | None,
    game: AnyGame | None,
    trust: bool,
) -> None:
    from agents.players.network import NetworkAgent  # which loads Numba

    mine = int(colour == Colour.red)
    starter = {Starter.me: mine, Starter.opponent: 1 - mine, Starter.random: None}[first]
    with ExitStack() as stack:
        agent, you, other = None, "player 1", "player 2"
        if opponent.lower() != "human":
            agent = stack.enter_context(load_opponent(opponent, seed, trust, game))
            you, other = "you", opponent
        agents, names = ((agent, None), (other, you)) if mine else ((None, agent), (you, other))
        game = agent.game_for(game) if agent else game or STACKERS
        own = agent if isinstance(agent, NetworkAgent) and game not in _SHIPPED else None
        simulations = 5000 if game.is_compiled else 200  # Python takes a while over each
        adviser = cache(lambda: own or load(f"{_SHIPPED.get(game, 'mcts')},sims={simulations}"))
        Table(agents, names, lambda board: adviser()(board), game).play(starter, series)


def main(
    specs: Annotated[
        list[str] | None,
        Argument(
            metavar="[SPEC]...",
            help="An agent spec, a level or human; by default pretrained. --web takes several.",
        ),
    ] = None,
    level: Annotated[Level | None, Option(case_sensitive=False, help="In place of SPEC.")] = None,
    colour: Annotated[
        Colour, Option("--colour", "--color", case_sensitive=False, help="Your discs.")
    ] = Colour.yellow,
    first: Annotated[Starter, Option(case_sensitive=False, help="Who starts.")] = Starter.me,
    best_of: Annotated[int | None, Option(min=1, help="Play a series; ties replay.")] = None,
    seed: Annotated[int | None, Option(help="Seeds the opponent.")] = None,
    web: Annotated[bool, Option("--web", help="Serve a page to play, watch and analyse.")] = False,
    port: Annotated[int, Option(min=0, max=65535, help="For --web; 0 finds a free one.")] = 8444,
    records: Annotated[Path | None, Option(help="For --web: game records to open.")] = None,
    game: GameOption = None,
    trust: TrustOption = False,
) -> None:
    """Play against an agent or another person."""
    names = [*(specs or []), *([level.value] if level else [])]
    series = Series.best_of(best_of) if best_of else None
    wanted = find_game(game) if game else None
    if web:
        require_stackers(wanted or STACKERS, "the page")
        require_extra("--web", "web", "fastapi", "uvicorn")
        if "human" in map(str.lower, names):
            raise InputError("human is for the terminal; in the page, two people can use Analyse")
        from agents.ui.web.server import Choices, serve

        games = read_records(records) if records else []
        choices = Choices(colour.value, first.value, games, best_of or 1)
        serve(names or ["pretrained", *LEVELS], choices, port, seed, trust)
    elif len(names) > 1 or records:
        raise InputError("several opponents, and --records, need --web")
    else:
        default = _SHIPPED.get(wanted or STACKERS, "mcts")
        _play_in_terminal(
            names[0] if names else default, colour, first, series, seed, wanted, trust
        )


if __name__ == "__main__":
    run(main)
