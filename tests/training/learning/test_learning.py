import numpy as np
import pytest
import truth

import training
from agents import load
from agents.network.checkpoint import PRETRAINED, find_checkpoint, load_checkpoint
from agents.network.evaluators import make_evaluator
from stackers_env import SYMMETRIES, Board, Game
from stackers_env.games.gravity.game import discs_of
from training.config.files import make_config, parse_overrides
from training.evaluation.openings import choose_openings
from training.learning.samples import make_batch, samples_from
from training.play.worker import Worker
from training.runs.folder import RunFolder

STACKERS = Game()


def test_training_beats_the_untrained_network(tmp_path):
    run = training.train("quick", tmp_path, overrides={"iterations": 12, "workers": 1, "seed": 1})
    specs = (f"{path},sims=16,solve=off" for path in (run, run.checkpoints[0]))
    assert training.match(*specs, games=200).score > 0.8


@pytest.fixture(scope="module")
def games():
    checkpoint = load_checkpoint(PRETRAINED)
    evaluator = make_evaluator(checkpoint.config, checkpoint.weights)
    config = make_config({"selfplay.parallel_games": 8, "search.simulations": 8})
    worker = Worker(config, np.random.default_rng(0))
    return training.Games.joined(
        STACKERS, [worker.play_move([evaluator]).games for _ in range(128)]
    )


def test_samples_hold_real_positions_and_the_movers_outcome(games):
    assert len(games) >= 16
    for index, game in enumerate(games):
        moves = game.moves
        outcomes = {None: (0, 0), 0: (1, -1), 1: (-1, 1)}[truth.winner(moves)]
        assert Board.from_moves(moves).is_over
        assert game.result == outcomes[0]
        boards = {tuple(discs_of([b])[0]): b for b in truth.prefixes(Board.from_moves(moves))}
        for sample in samples_from(STACKERS, games[index : index + 1], 1.0, True):
            board = boards[tuple(sample["position"])]
            assert sample["outcome"] == outcomes[board.to_move]
            assert set(np.flatnonzero(sample["policy"])) <= set(board.legal_moves)


def test_long_random_openings_are_legal_and_unfinished():
    keys = {"selfplay.parallel_games": 200, "selfplay.random_opening_moves": 32}
    games = Worker(make_config(keys), np.random.default_rng(0)).games
    assert games.headers["opening"].max() > 25
    assert not any(Board.from_moves(game.moves).is_over for game in games)


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_a_share_of_games_starts_in_the_middle_with_nothing_obvious_to_do(share):
    keys = {"selfplay.parallel_games": 600, "selfplay.random_opening_moves": 0}
    config = make_config(keys | {"selfplay.midgame_share": share})
    boards = [Board.from_moves(g.moves) for g in Worker(config, np.random.default_rng(0)).games]
    midgames = [board for board in boards if board.moves]
    assert len(midgames) / len(boards) == pytest.approx(share, abs=0.06)
    for board in midgames:
        assert len(board.moves) > 10
        assert not board.is_over
        assert not any(board.play(peg).is_over for peg in board.legal_moves)


@pytest.mark.parametrize("symmetry", range(8))
def test_a_turned_sample_keeps_its_policy_on_the_same_pegs(games, symmetry):
    samples = samples_from(STACKERS, games, 0.9, True)
    plain, turned = (make_batch(STACKERS, samples, np.full(len(samples), s)) for s in (0, symmetry))
    images = list(SYMMETRIES[symmetry])
    cells = np.uint64([16 * level + peg for level in range(4) for peg in images])
    assert (turned.policy[:, images] == plain.policy).all()
    assert (
        turned.positions[..., None] >> cells & 1 == plain.positions[..., None] >> np.sort(cells) & 1
    ).all()


@pytest.mark.parametrize(
    "settings",
    [
        "network.architecture=python:users_code:TinyNetwork",
        "network.features=python:users_code:disc_differences search.root=puct",
        "network.architecture=resnet network.width=4 knowledge=false",
    ],
)
def test_other_networks_train_and_play(settings, tmp_path):
    small = "monitor.games=0 selfplay.moves_per_iteration=512 search.simulations=4"
    keys = parse_overrides(f"{settings} {small} workers=1 seed=3 iterations=2".split())
    training.train("smoke", tmp_path, overrides=keys)
    assert [row["iteration"] for row in RunFolder(tmp_path).read_metrics()] == [1, 2]
    assert load(f"{tmp_path},sims=200,trust=on")(Board.from_moves("c1 b2 c1 b2 c1 b3")) == 2


def test_dead_units_start_afresh_and_the_outputs_stay():
    checkpoint = load_checkpoint(find_checkpoint("pretrained-v2"))
    learner = training.Learner(training.load_config("quick", {"start_from": "pretrained-v2"}))
    learner.start_from(checkpoint.weights)
    both, discs = (checkpoint.weights, learner.weights()), discs_of(choose_openings(20, 0))
    sizes = [np.abs(each["layers.0.weight"]).reshape(64, -1).max(axis=1) for each in both]
    assert [(size < 0.01).sum() for size in sizes] == [21, 0]
    before, after = (make_evaluator(checkpoint.config, each, "float32")(discs) for each in both)
    for old, new in zip(before, after, strict=True):
        assert new == pytest.approx(old, abs=1e-3)
