"""The same trainer and commands, on other boards and on a user's own game."""

import json
from functools import cache

import numpy as np
import psutil
import pytest
import torch
import users_code
from commandline import fail, start, succeed, wait_for

import agents
import training
from examples.tictactoe import TicTacToe
from stackers_env import Board, Game, observe, read_records

SMALL = Game(3, 1, 3, 3)
KEYS = {"game.columns": 3, "game.rows": 1, "game.levels": 3, "game.connect": 3}
BRIEF = {"workers": 1, "monitor.games": 0, "learning.precision": "float32", "network.width": 64}
BRIEF |= {"selfplay.precision": "float32", "search.simulations": 16, "network.depth": 1}
OFTEN = {"selfplay.parallel_games": 64, "selfplay.moves_per_iteration": 1024}
OFTEN |= {"learning.batch_size": 256, "learning.reuse": 20}
TINY = BRIEF | {"selfplay.parallel_games": 8, "selfplay.moves_per_iteration": 64, "iterations": 3}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    keys = KEYS | BRIEF | OFTEN | {"iterations": 14}
    return training.train("quick", tmp_path_factory.mktemp("small"), overrides=keys)


@cache
def exact_value(board):
    if board.is_over:
        return 0 if board.winner is None else 1 if board.winner == board.to_move else -1
    return max(-exact_value(board.play(peg)) for peg in board.legal_moves)


def all_positions(game):
    for board in (boards := [Board(game)]):
        boards += {board.play(peg) for peg in board.legal_moves}.difference(boards)
    return [board for board in boards if not board.is_over]


def errors(agent, game=SMALL):
    boards = all_positions(game)
    pairs = zip(boards, agent.choose_pegs(boards), strict=True)
    return sum(-exact_value(board.play(peg)) < exact_value(board) for board, peg in pairs)


def test_a_short_run_plays_a_small_board_without_error(run):
    assert errors(run.agent("sims=8")) == 0
    assert errors(run.agent("sims=0")) < errors(agents.load(f"{run.checkpoints[0]},sims=0")) / 2


@pytest.mark.parametrize("knowledge", [True, False])
def test_a_short_run_learns_to_avoid_lines_in_misere(knowledge, tmp_path):
    keys = KEYS | BRIEF | {"game.misere": True, "knowledge": knowledge, "iterations": 14}
    run, game = training.train("quick", tmp_path, overrides=keys | OFTEN), Game(3, 1, 3, 3, True)
    assert errors(run.agent("sims=32"), game) == 0
    untrained = agents.load(f"{run.checkpoints[0]},sims=0")
    assert errors(run.agent("sims=0"), game) < errors(untrained, game) / 2


@pytest.mark.parametrize("workers", [1, 2])
def test_rules_in_python_are_learned_by_any_number_of_workers(workers, tmp_path):
    keys = BRIEF | {"game.rules": TicTacToe, "workers": workers, "iterations": 8}
    run = training.train("quick", tmp_path, overrides=keys)
    assert {row["workers"] for row in run.metrics} == {workers}
    assert run.metrics[-1]["policy_loss"] < run.metrics[1]["policy_loss"]
    agent = run.agent("sims=100")
    assert agent((1, 1, 0, -1, -1, 0, 0, 0, 0)) == 2  # it wins
    assert agent((0, 1, 0, -1, -1, 0, 0, 0, 1)) == 5  # it blocks


def test_uct_with_enough_playouts_makes_no_error_either():
    assert errors(agents.load("mcts,sims=300", seed=0)) == 0


def test_its_agent_acts_labels_and_gives_a_module(run, tmp_path):
    agent, boards = run.agent("sims=0"), all_positions(SMALL)[:40]
    seen = np.array([observe(board) for board in boards])
    assert agent.act(seen).tolist() == agent.choose_pegs(boards)
    outcomes = agent.module()(torch.tensor(seen))[1].softmax(1).detach().numpy()
    assert agent.label(seen).values == pytest.approx(outcomes @ [1, 0, -1], abs=0.01)  # int8
    assert agents.load(agents.save(agent.module(), tmp_path / "a")).game == SMALL
    exported = np.load(training.export_samples(run, tmp_path / "a.npz"))
    for row in range(0, len(exported["values"]), 97):
        board = Board.from_observation(exported["observations"][row], SMALL)
        assert tuple(np.flatnonzero(exported["action_masks"][row])) == board.legal_moves


def test_the_commands_take_its_game_from_the_checkpoint(run, tmp_path):
    files = "--json", tmp_path / "a", "--records", tmp_path / "games"
    succeed("evaluate", f"{run},sims=16", "random", "tactical", "--games", 20, *files)
    assert json.loads((tmp_path / "a").read_text())["matches"][0]["score"] > 0.6
    assert {record.board.game for record in read_records(tmp_path / "games")} == {SMALL}
    assert "Best line: a1\n" in succeed("analyse", "a1 b1 a1 c1", "--agent", f"{run},sims=50")
    assert "a1 to c1" in succeed("play", f"{run},sims=8", typed="hint\nd1\nb1\nquit\n")


def test_two_games_do_not_mix_and_what_is_for_stackers_refuses(run, tmp_path):
    for mistake in [
        lambda: training.match(run, "pretrained-v1"),
        lambda: training.match(run, "random", game=Game()),
        lambda: training.match("solver", "random", game=SMALL),
        lambda: run.agent()(Board()),
        lambda: agents.load("solver")(Board(SMALL)),
        lambda: agents.classic.Solver().value(Board(SMALL)),
        lambda: training.grade_agent(run),
        lambda: run.agent("solve=on"),
    ]:
        with pytest.raises(ValueError, match="3x1x3,connect=3"):
            mistake()
    for keys in ({"network.features": "lines"}, {"selfplay.midgame_share": 0.5}):
        with pytest.raises(ValueError, match="needs a board"):
            training.load_config("quick", {"game.rules": TicTacToe} | keys)
    with pytest.raises(ValueError, match="cannot change"):
        training.train(None, run.path, overrides={"game.misere": True})
    assert "the page is for the 4x4x4" in fail("play", "--web", "--game", "7x1x6")


@pytest.mark.parametrize(
    "keys",
    [
        {"game.rules": TicTacToe},
        KEYS | {"game.misere": True, "selfplay.precision": "int8", "selfplay.midgame_share": 0.5},
        KEYS | {"network.architecture": "resnet", "network.width": 4, "search.root": "puct"},
        {"search.select": users_code.last_legal, "selfplay.random_opening_moves": 32},
    ],
)
def test_a_stopped_run_ends_where_an_unbroken_one_does(keys, tmp_path):
    config = training.load_config("quick", TINY | keys)
    whole = training.train(config, tmp_path / "a")
    training.train(config, tmp_path / "b", [lambda run: run.stop()])
    resumed = training.train(config, tmp_path / "b")
    losses = [[row["policy_loss"] for row in each.metrics] for each in (whole, resumed)]
    assert losses[0] == losses[1]
    assert len(losses[0]) == 3


def test_rules_that_lack_a_part_are_refused(tmp_path):
    with pytest.raises(ValueError, match="has no actions or most_moves"):
        training.train("quick", tmp_path / "a", overrides=TINY | {"game.rules": dict})


def test_workers_of_the_plain_search_are_processes_that_end_with_the_trainer(tmp_path):
    keys = BRIEF | {"workers": 2, "selfplay.parallel_games": 8, "monitor.games": 2}
    keys |= {"search.backend": "plain"}
    settings = [part for key, value in keys.items() for part in ("--set", f"{key}={value}")]
    metrics = tmp_path / "metrics.jsonl"
    with start("train", "--config", "connect4", "--run-dir", tmp_path, *settings) as trainer:
        wait_for(lambda: trainer.poll() or (metrics.exists() and metrics.stat().st_size))
        children = psutil.Process(trainer.pid).children()
        assert sum("LokyProcess" in " ".join(child.cmdline()) for child in children) == 2
        trainer.kill()
        assert "Playing 7x1x6 with the plain search" in trainer.communicate()[0]
    wait_for(lambda: not any(c.is_running() and c.status() != "zombie" for c in children))
