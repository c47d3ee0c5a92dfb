import random
from xml.etree import ElementTree

import numpy as np
import pytest
import truth

from stackers_env import Board, Game, observe

pgx = pytest.importorskip("pgx")
jax = pytest.importorskip("jax")


@pytest.fixture(scope="module")
def make():
    from stackers_env.pgx import Stackers

    return Stackers


def random_game(game, rng):
    board = Board(game)
    while not board.is_over:
        board = board.play(rng.choice(board.legal_moves))
    return board


def test_it_passes_pgxs_own_test(make, monkeypatch):
    def act_randomly(key, mask):
        """Pgx 2.6's own names an axis that one game's mask lacks, which today's JAX refuses."""
        return jax.random.categorical(key, jax.numpy.log(mask.astype(float)))

    monkeypatch.setattr("pgx._src.api_test.act_randomly", jax.jit(act_randomly))
    pgx.api_test(make(), 2)
    assert (make().num_actions, make().observation_shape) == (16, (4, 4, 8))


@pytest.mark.parametrize(
    ("game", "layout"),
    [
        (Game(), "image"),
        (Game(5, 5, 5, misere=True), "grid"),
        (Game(3, 2, 2, connect=3), "flat"),
    ],
    ids=str,
)
def test_a_batch_follows_the_board_move_for_move(make, game, layout):
    env, rng = make(game, layout), random.Random(0)
    ends = [random_game(game, rng) for _ in range(60)]
    ends += [truth.full_board(winner) for winner in (None, 1)] if game == Game() else []
    state = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), len(ends)))
    starters, step = np.asarray(state.current_player), jax.jit(jax.vmap(env.step))
    assert set(starters) == {0, 1}
    for ply in range(1, max(len(end.moves) for end in ends) + 1):
        state = step(state, np.array([end.moves[min(ply, len(end.moves)) - 1] for end in ends]))
        seen = jax.device_get(state)
        for row, (end, starter) in enumerate(zip(ends, starters, strict=True)):
            board, rewards = Board.from_moves(end.moves[:ply], game), [0, 0]
            if ply == len(end.moves) and end.winner is not None:
                rewards = [1, -1] if end.winner == starter else [-1, 1]
            assert (seen.terminated[row], seen.rewards[row].tolist()) == (board.is_over, rewards)
            assert seen.current_player[row] == board.to_move ^ starter
            assert (seen.observation[row] == observe(board, layout)).all()
            if not board.is_over:
                assert tuple(np.flatnonzero(seen.legal_action_mask[row])) == board.legal_moves


def test_a_full_peg_forfeits_and_the_picture_shows_the_discs(make):
    env = make()
    state, step = env.init(jax.random.key(1)), jax.jit(env.step)
    for peg in (0, 0, 0, 0, 5):
        state = step(state, peg)
    colours = [circle.get("fill") for circle in ElementTree.fromstring(state.to_svg())]
    assert colours[0] == colours[5] == colours[32] != colours[16] == colours[48] != colours[1]
    after = step(state, 0)
    assert after.terminated
    assert after.rewards[state.current_player] == -1 == -after.rewards[1 - state.current_player]


@pytest.mark.parametrize("action", [16, -1, -16, 17, 64, 2**31 - 1, -(2**31), 0])
def test_an_action_that_is_no_free_peg_forfeits_and_places_no_disc(make, action):
    env = make()
    state, step = env.init(jax.random.key(1)), jax.jit(env.step)
    for peg in (0, 0, 0, 0, 15):
        state = step(state, peg)
    after, mover = step(state, action), state.current_player
    assert after.terminated
    assert (after.rewards[mover], after.rewards[1 - mover]) == (-1, 1)
    assert (np.roll(after.observation, 4, axis=2) == state.observation).all()  # sides swapped
    assert after.to_svg() == state.to_svg()
    assert not step(after, action).rewards.any()  # a finished game takes any action, as padding
