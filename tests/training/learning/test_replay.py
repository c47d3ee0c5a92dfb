"""The replay buffer as a researcher uses it, against games replayed one state at a time."""

import dataclasses
import pickle
import random

import numpy as np
import pytest
import torch
from users_games import Boxes

import training
from agents.search.plain import softmax
from examples.tictactoe import TicTacToe
from stackers_env import Board, Game, GameRecord, InputError
from training.play.worker import Worker

ROTATIONS = [np.rot90(np.arange(9).reshape(3, 3), turns).ravel() for turns in range(4)]


class Symmetric(TicTacToe):
    symmetries = tuple((np.r_[order, 9 + order].tolist(), order.tolist()) for order in ROTATIONS)


class Lopsided(Symmetric):
    """It starts with a corner taken, which no rotation leaves in place."""

    def start(self):
        return self.play(super().start(), 0)


GAMES = {
    "stackers": {},
    "no tactics": {"knowledge": False},
    "connect four": {"game.columns": 7, "game.rows": 1, "game.levels": 6},
    "symmetries": {"game.rules": Symmetric},
    "moves twice": {"game.rules": Boxes},
    "openspiel": {"game.rules": "openspiel:tic_tac_toe"},
}
WON = [0, 1, 0, 1, 0, 6, 0]


@pytest.fixture(params=GAMES)
def config(request):
    if request.param == "openspiel":
        pytest.importorskip("pyspiel")
    return training.load_config("smoke", GAMES[request.param])


def random_ends(game, count):
    rng, ends = random.Random(0), [game.start()] * count
    while not all(end.is_over for end in ends):
        ends = [end if end.is_over else end.after(rng.choice(end.legal_moves)) for end in ends]
    return ends


def filled(config):
    replay, ends = training.ReplayBuffer(config), random_ends(config.game.load(), 12)
    for part in (ends[:5], [], ends[5:]):
        replay.add([GameRecord(end, opening=1) for end in part])
    return replay, ends


def self_play(config, turns=40):
    game, worker = config.game.load(), Worker(config, np.random.default_rng(0))

    def ignorant(positions):
        return np.zeros((len(positions), game.actions)), np.zeros(len(positions))

    return training.Games.joined(game, [worker.play_move([ignorant]).games for _ in range(turns)])


def test_a_trajectory_is_a_turned_game_with_no_move_left_out(config):
    replay, ends = filled(config)
    batch, game = replay.sample(40, steps=7), config.game.load()
    steps, turned_games = [batch, *batch.later], {}
    for end in ends:
        for order in game.action_orders:
            turned_games[tuple(order.argsort()[list(end.moves)])] = end.winner
    assert len(steps) == 7
    assert steps[-1].is_over.any()
    for row, state in enumerate(batch.states):
        for step in steps:
            assert step.states[row].moves == state.moves
            assert (step.observations[row] == state.observation(state.to_move)).all()
            assert (step.to_move[row], step.is_over[row]) == (state.to_move, state.is_over)
            assert set(np.flatnonzero(step.allowed[row])) <= set(state.legal_moves)
            if state.is_over:
                assert state.moves in turned_games
                assert step.outcome[row] @ [1, 0, -1] == state.value_for(state.to_move)
                assert (step.move[row], step.numbers[row], step.policy[row].sum()) == (-1, -1, 0)
            else:
                assert step.policy[row].sum() == step.policy[row, step.move[row]]
                assert step.policy[row, step.move[row]] == step.allowed[row, step.move[row]]
                state = state.play(step.move[row])
    is_left_out = np.concatenate([(step.numbers < 0) & ~step.is_over for step in steps])
    assert is_left_out.any() == (game.has_tactics and config.knowledge)


def test_new_targets_are_turned_with_their_positions(config):
    replay, _ = filled(config)
    numbers, game = np.arange(replay.end), config.game.load()
    states = replay.states(numbers)
    outcomes = np.random.default_rng(0).dirichlet([1, 1, 1], len(numbers))
    masks = game.masks(game.positions(states), config.knowledge)
    replay.set_targets(numbers, np.eye(game.actions)[masks.argmax(axis=1)], outcomes)
    batch = replay.sample(30, steps=2)
    for step in (batch, *batch.later):
        for row in np.flatnonzero(step.numbers >= 0):
            number = step.numbers[row]
            assert step.outcome[row] == pytest.approx(outcomes[number], abs=1e-4)
            moves = [*states[number].moves, masks[number].argmax()]
            turned = [*step.states[row].moves, step.policy[row].argmax()]
            assert moves in [order[turned].tolist() for order in game.action_orders]
    replay.set_targets([*numbers, replay.end], outcome=[0.5] * len(numbers) + [-1])
    assert replay.sample(99).outcome @ [1, 0, -1] == pytest.approx(0.5)


def test_a_learner_takes_a_batch_however_it_was_made(config):
    batch = filled(config)[0].sample(8)
    fields = batch.observations, batch.allowed, batch.policy, batch.outcome
    other = filled(config)[0].sample(9)
    alike = [
        training.Batch(*map(torch.as_tensor, fields)),
        dataclasses.replace(other, **dict(zip(vars(batch), fields, strict=False))),
        pickle.loads(pickle.dumps(batch)),
    ]
    losses = training.Learner(config).step(batch)
    assert all(training.Learner(config).step(each) == losses for each in alike)
    batch.outcome = np.zeros((8, 3))
    assert training.Learner(config).step(batch) == losses | {"value_loss": 0}


def test_fields_that_nobody_reads_are_never_worked_out(monkeypatch):
    config = training.load_config("smoke")
    replay, learner = filled(config)[0], training.Learner(config)
    for name in ("observations", "states", "replay"):
        monkeypatch.setattr(Game, name, None)
    assert learner.step(replay.sample())["policy_loss"] > 0


def test_states_outlast_the_window_and_a_restore():
    config = training.load_config("smoke", {"learning.window": 100, "selfplay.parallel_games": 8})
    games, replay = self_play(config, turns=99), training.ReplayBuffer(config)
    pieces = [games[n : n + 2] for n in range(0, len(games), 2)]
    replay.add(pieces[0])
    early = replay.sample(5)
    for piece in pieces[1:]:
        replay.add(piece)
    restored = training.ReplayBuffer(config)
    restored.restore(replay.start, replay.end, pieces[::-1])
    assert early.numbers.max() < replay.start
    for batch in (early, replay.sample(50), restored.sample(50)):
        assert (batch.positions == Game().positions(batch.states)).all()
    with pytest.raises(InputError, match="holds only"):
        replay.states(early.numbers)


def test_a_symmetry_that_changes_the_start_cannot_turn_a_state():
    config = training.load_config("smoke", {"game.rules": Lopsided})
    replay = filled(config)[0]
    batch = replay.sample(20)
    with pytest.warns(UserWarning, match="not turned"):
        assert batch.states == replay.states(batch.numbers)


def test_a_list_of_games_gives_the_same_samples_and_keeps_edits():
    config = training.load_config("smoke", {"selfplay.parallel_games": 8})
    games = self_play(config)
    whole, listed = training.ReplayBuffer(config), training.ReplayBuffer(config)
    assert whole.add(games).tolist() == listed.add(list(games)).tolist()
    batch, same = whole.sample(), listed.sample()
    assert (batch.outcome == same.outcome).all()
    assert batch.policy == pytest.approx(same.policy, abs=0.01)
    for game in games:
        game.values[:], game.proved[:] = 0.25, True
        with pytest.raises(ValueError, match="read-only"):
            game.policies[:] = 0
    edited = training.ReplayBuffer(config)
    edited.add(games)
    assert edited.sample().outcome @ [1, 0, -1] == pytest.approx(0.25)


def test_a_resignation_counts_and_a_short_window_warns():
    replay = training.ReplayBuffer(training.load_config("smoke", {"learning.window": 100}))
    replay.add([GameRecord(Board.from_moves("a1 b2 c3"), forfeit="resigned")])
    batch = replay.sample(20)
    assert (batch.outcome @ [1, 0, -1] == 1 - 2 * batch.to_move).all()
    with pytest.warns(UserWarning, match="only the last 100"):
        replay.add([WON] * 30)


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda replay: replay.add([WON, WON[:3]]), r"games\[1\]: it is unfinished"),
        (lambda replay: replay.add([[0] * 5]), r"games\[0\]"),
        (lambda replay: replay.add([Board.from_moves(WON, Game(7, 1, 6))]), "of 7x1x6"),
        (lambda replay: replay.add([3]), "not a game"),
        (lambda replay: replay.add("games.jsonl"), "read_records"),
        (lambda replay: replay.sample(steps=0), "steps must be"),
        (lambda replay: replay.states([0.5]), "whole numbers"),
        (lambda replay: replay.set_targets([0], policy=[[1] * 15]), r"\[1, 16\]"),
        (lambda replay: replay.set_targets([0], policy=[[np.nan] * 16]), "finite"),
        (lambda replay: replay.set_targets([0], [[1] * 16], [[1, 1, 0]]), "add up to 1"),
        (lambda replay: replay.set_targets([0], outcome=[2]), "from -1 to 1"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(act, cause):
    replay = training.ReplayBuffer(training.load_config("smoke"))
    numbers = replay.add([WON])
    before = replay.get(numbers)
    with pytest.raises(InputError, match=cause):
        act(replay)
    assert (replay.get(np.arange(replay.end)) == before).all()


@pytest.mark.parametrize(
    "keys", [{}, {"search.root": "puct", "search.backend": "plain"}, {"game.rules": TicTacToe}]
)
def test_with_no_search_moves_are_drawn_from_the_policy(keys):
    keys |= {"search.simulations": 0, "selfplay.random_opening_moves": 0}
    config = training.load_config("smoke", keys | {"selfplay.parallel_games": 600})
    game, worker = config.game.load(), Worker(config, np.random.default_rng(0))
    logits = np.linspace(0, 3, game.actions)

    def network(positions):
        return np.tile(logits, (len(positions), 1)), np.full(len(positions), 0.25)

    played, policy = worker.play_move([network]), softmax(logits, True)
    assert (played.simulations, played.evaluations) == (0, 600)
    counts = np.bincount([each.moves[0] for each in worker.games], minlength=game.actions)
    assert counts / 600 == pytest.approx(policy, abs=0.045)
    for each in worker.games[:3]:
        assert each.policies[0] == pytest.approx(policy, abs=0.005)
        assert each.values[0] == 0.25


def test_a_run_with_no_search_trains_and_its_loss_sees_states_after_a_resume(tmp_path):
    def loss(outputs, batch):
        state = batch.states[0]
        assert batch.observations[0].tolist() == state.observation(state.to_move).tolist()
        return training.default_loss(outputs, batch)

    keys = {"search.simulations": 0, "workers": 1, "monitor.games": 0, "learning.loss": loss}
    for iterations in (1, 2):
        run = training.train("smoke", tmp_path, overrides=keys | {"iterations": iterations})
    assert [(row["iteration"], row["simulations"]) for row in run.metrics] == [(1, 0), (2, 0)]
    with pytest.raises(InputError, match="never reached"):
        training.load_config("smoke", keys | {"total_simulations": 100})
