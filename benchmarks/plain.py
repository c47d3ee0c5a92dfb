"""The plain search beside OpenSpiel, on Connect Four. Needs the `bench` extra."""

from pathlib import Path
from typing import Any

import numpy as np
from training.play.plain_worker import PlainWorker

import agents
import training
from agents.network.checkpoint import Checkpoint, find_checkpoint, load_checkpoint
from agents.network.evaluators import make_evaluator
from agents.runtime.commands import run
from benchmarks.timing import Job, compare, use_one_core
from stackers_env import Board


def state_of(board: Board) -> Any:
    import pyspiel

    state = pyspiel.load_game("connect_four").new_initial_state()
    for peg in board.moves:
        state.apply_action(peg)
    return state


def playouts(board: Board) -> int:
    """OpenSpiel's MCTS with 1,000 random playouts, and the settings of its own example."""
    import pyspiel

    state, seed = state_of(board), hash(board.moves) % 2**31
    evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
    return pyspiel.MCTSBot(state.get_game(), evaluator, 2, 1000, 1000, True, seed, False).step(
        state
    )


def our_job(checkpoint: Checkpoint, simulations: int) -> Job:
    keys = {"search.simulations": simulations, "search.root": "puct"}
    worker = PlainWorker(training.load_config("connect4", keys), np.random.default_rng(0))
    evaluator = make_evaluator(checkpoint.config, checkpoint.weights)
    return lambda: worker.play_move(evaluator, lambda: False).simulations


def peers_job(checkpoint: Checkpoint, simulations: int) -> Job:
    """As in OpenSpiel's AlphaZero, one call of the network gives a leaf's value and its prior."""
    from open_spiel.python.algorithms import mcts

    network = make_evaluator(checkpoint.config, checkpoint.weights)
    answers: dict[tuple[int, ...], Any] = {}

    def ask(state: Any) -> Any:
        if (key := tuple(state.history())) not in answers:
            planes = np.float32(state.observation_tensor(0)).reshape(3, 42)
            answers[key] = network(
                planes[[1, 0] if state.current_player() else [0, 1]].reshape(1, 84)
            )
        return answers[key]

    class Evaluator(mcts.Evaluator):
        def evaluate(self, state: Any) -> Any:
            value = float(ask(state)[1][0]) * (1 - 2 * state.current_player())
            return np.array([value, -value])

        def prior(self, state: Any) -> Any:
            legal = state.legal_actions()
            odds = np.exp(ask(state)[0][0][legal])
            return list(zip(legal, (odds / odds.sum()).tolist(), strict=True))

    states = [state_of(Board())]
    options = {"solve": False, "child_selection_fn": mcts.SearchNode.puct_value}
    bot = mcts.MCTSBot(states[0].get_game(), 1.5, simulations, Evaluator(), **options)

    def job() -> int:
        answers.clear()
        states[0].apply_action(bot.step(states[0]))
        states[0] = state_of(Board()) if states[0].is_terminal() else states[0]
        return simulations

    return job


def main(network: Path = Path("runs/connect4"), games: int = 200) -> None:
    """NETWORK is from `python -m training.selfplay --config connect4`."""
    use_one_core()
    checkpoint = load_checkpoint(find_checkpoint(network))
    for simulations in (32, 200):
        jobs = {"Stackers, plain": our_job, "OpenSpiel, Python": peers_job}
        title = f"Self-play simulations a second, at {simulations} a move"
        compare(title, {name: job(checkpoint, simulations) for name, job in jobs.items()}, 6, 0.5)
    if games:
        print(training.match(agents.load(f"{network},sims=400"), playouts, games))


if __name__ == "__main__":
    run(main)
