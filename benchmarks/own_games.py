"""Games that are not boards of pegs, trained with no setting but their name.

Needs the `bench` extra, and about 50 minutes. A run that is already in OUT is not trained again.
"""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyspiel

import training
from agents.network.evaluators import make_evaluator
from agents.runtime.commands import run
from stackers_env.games.lookup import find_game
from training.play.worker import Worker

GAMES = "othello hex(board_size=7) breakthrough(rows=6,columns=6)"
TICTACTOE, OTHELLO = "python:examples.tictactoe:TicTacToe", "python:examples.othello:Othello"


def openspiels_mcts(state: pyspiel.State) -> int:
    """In C++, with 1,000 random playouts, and its solver on."""
    seed = hash(tuple(state.history())) % 2**31
    playouts = pyspiel.RandomRolloutEvaluator(1, seed)
    return pyspiel.MCTSBot(state.get_game(), playouts, 2.0, 1000, 1000, True, seed, False).step(
        state
    )


def tictactoe_errors(finished: training.Run, options: str) -> str:
    game = find_game(TICTACTOE)
    turns = {game.start().state: game.start()}

    @cache
    def value(state: Any) -> int:
        turn = turns[state]
        children = [turn.play(action) for action in turn.legal_moves]
        turns.update({child.state: child for child in children})
        return max((-value(child.state) for child in children), default=game.rules.result(state))

    value(game.start().state)
    unfinished = [turn for turn in turns.values() if not turn.is_over]
    pairs = zip(unfinished, finished.agent(options).choose_pegs(unfinished), strict=True)
    errors = sum(-value(turn.play(action).state) < value(turn.state) for turn, action in pairs)
    return f"{errors} errors in {len(unfinished):,} positions at {options}"


def searchs_share(finished: training.Run, moves: int) -> float:
    """Of self-play's time, all that is spent neither in the rules nor in the network."""
    config, spent = finished.config, [0.0]

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments)
            spent[0] += time.perf_counter() - start
            return result

        return call

    worker, rules = Worker(config, np.random.default_rng(0)), config.game.load().rules
    network = timed(make_evaluator(config.network, finished.agent().checkpoint.weights))
    worker.play_move([network])
    for member in (members := ("legal", "play", "result", "observe")):
        setattr(rules, member, timed(getattr(rules, member)))
    spent[0], start = 0.0, time.perf_counter()
    for _ in range(moves):
        worker.play_move([network])
    share = 1 - spent[0] / (time.perf_counter() - start)
    for member in members:
        delattr(rules, member)
    return share


def main(
    names: str = GAMES,
    minutes: float = 10,
    workers: int = 2,
    games: int = 200,
    example_minutes: float = 1,
    tictactoe_simulations: str = "0,50,800",
    out: Path = Path("runs/own-games"),
) -> None:
    """NAMES are OpenSpiel's, with spaces between. EXAMPLE_MINUTES are for the rules in Python."""

    def trained(rules: str, minutes: float) -> training.Run:
        keys = {"game.rules": rules, "minutes": minutes, "workers": workers}
        return training.train("quick", out / rules.rpartition(":")[2], overrides=keys)

    if example_minutes:
        finished = trained(TICTACTOE, example_minutes)
        for simulations in tictactoe_simulations.split(","):
            print("Tic-tac-toe:", tictactoe_errors(finished, f"sims={simulations}"), flush=True)
        print(f"  the search's own share of self-play: {searchs_share(finished, 20):.0%}")
        share = searchs_share(trained(OTHELLO, example_minutes / 4), 20)
        print(f"The example's Othello\n  the search's own share of self-play: {share:.0%}")
    for name in names.split():
        finished = trained(f"openspiel:{name}", minutes)
        result = training.match(finished.agent("sims=400"), openspiels_mcts, games, workers=1)
        interval = f"{result.score_low:.0%} to {result.score_high:.0%}"
        played = finished.metrics[-1]["games"]
        print(f"{name}: {result.score:.1%} ({interval}), after {played:,} games of self-play")
        print(
            f"  the search's own share of self-play: {searchs_share(finished, 20):.0%}", flush=True
        )


if __name__ == "__main__":
    run(main)
