"""Boards of other sizes, against brute force and PettingZoo's Connect Four."""

import copy
import pickle
import random
from itertools import combinations, product

import gymnasium
import numpy as np
import pytest
import truth
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from pettingzoo.test import api_test

from stackers_env import (
    Board,
    Game,
    GameRecord,
    observe,
    read_records,
    stackers_v0,
    symmetry,
    write_records,
)

CONNECT4, CUBE = Game(7, 1, 6), Game(3, 3, 3, 3)
GAMES = [CONNECT4, CUBE, Game(4, 3, 2, 3, True), Game(1, 5, 4), Game(5, 5, 5), Game(11, 12, 1, 5)]
each_game = pytest.mark.parametrize("game", GAMES, ids=str)


def straight_lines(game):
    sides, lines = (game.levels, game.rows, game.columns), set()
    for start, step in product(product(*map(range, sides)), product((-1, 0, 1), repeat=3)):
        points = np.array(start) + np.outer(range(game.connect), step)
        if any(step) and (points >= 0).all() and (points < sides).all():
            lines.add(frozenset(np.ravel_multi_index(points.T, sides).tolist()))
    return lines


def random_game(game, seed):
    rng, boards = random.Random(seed), [Board(game)]
    while not boards[-1].is_over:
        boards.append(boards[-1].play(rng.choice(boards[-1].legal_moves)))
    return boards


def test_known_counts():
    games = [CONNECT4, Game(), CUBE, Game(8, 8, 8, 8), Game(4, 3, 2, 3), Game(1, 1, 4)]
    assert [len(game.lines) for game in games[:4]] == [69, 76, 49, (10**3 - 8**3) // 2]
    assert [len(game.symmetries) for game in games] == [2, 8, 8, 8, 4, 1]


@each_game
def test_lines_and_winners_match_brute_force(game):
    lines = straight_lines(game)
    assert set(map(frozenset, game.lines)) == lines
    for seed in range(5):
        owned = [set(), set()]
        for ply, board in enumerate(random_game(game, seed)[1:]):
            peg = board.moves[-1]
            owned[ply % 2].add(game.pegs * board.moves[:-1].count(peg) + peg)
            has_row = any(line <= owned[ply % 2] for line in lines)
            assert board.winner == ((ply + game.misere) % 2 if has_row else None)
            assert (frozenset(board.winning_line) in lines) == has_row
            assert board.is_over == (has_row or ply + 1 == game.cells)


def test_connect_four_equals_pettingzoos_move_for_move():
    from pettingzoo.classic.connect_four import connect_four

    ours, theirs = stackers_v0.env(game=CONNECT4, layout="grid"), connect_four.env()
    for seed in range(60):
        rng = random.Random(seed)
        ours.reset()
        theirs.reset()
        while not any(theirs.terminations.values()):
            assert ours.agent_selection == theirs.agent_selection
            mine, expected = ours.last()[0], theirs.last()[0]
            upright = mine["observation"][:, ::-1, 0].transpose(1, 2, 0)
            assert (upright == expected["observation"]).all()
            assert (mine["action_mask"] == expected["action_mask"]).all()
            action = rng.choice(np.flatnonzero(expected["action_mask"]).tolist())
            ours.step(action)
            theirs.step(action)
            assert (ours.rewards, ours.terminations) == (theirs.rewards, theirs.terminations)


@each_game
def test_every_symmetry_commutes_with_play(game):
    for turn, board in product(range(len(game.symmetries)), random_game(game, 0)[::-7]):
        turned = Board.from_moves(
            symmetry.transform_action(np.int64(board.moves), turn, game), game
        )
        assert turned.winner == board.winner
        for layout in ("flat", "grid", "image"):
            moved = symmetry.transform_observation(observe(board, layout), turn, game)
            assert (moved == observe(turned, layout)).all()
        masks = [np.isin(range(game.pegs), each.legal_moves) for each in (board, turned)]
        back = symmetry.transform_policy(masks[1], symmetry.inverse(turn, game), game)
        assert (back == masks[0]).all()


@each_game
def test_boards_survive_text_observations_records_and_pickles(game, tmp_path):
    board = random_game(game, 1)[-1]
    text = game.write(board.moves)
    for moves in (text, text.replace(" ", "").upper(), str(list(board.moves))):
        assert Board.from_moves(moves, game).moves == board.moves
    assert Board.from_observation(observe(board, "image"), game) == board
    assert pickle.loads(pickle.dumps(board)) == eval(repr(board)) == board
    assert Game.parse(str(game)) == game
    write_records(tmp_path / "games", records := [GameRecord(board), GameRecord(Board())])
    assert read_records(tmp_path / "games") == read_records(tmp_path / "games", CUBE) == records


def test_boards_of_two_games_differ():
    assert all(Board(a) != Board(b) for a, b in combinations([Game(), *GAMES], 2))


def test_where_a_line_loses_tactical_avoids_it():
    assert Board.from_moves("a1 c1 a1 b1", Game(3, 1, 3, 3, misere=True)).sensible_moves() == [1, 2]


@pytest.mark.parametrize(
    ("sizes", "reason"),
    [
        ((9, 9, 9), "at most 512 cells"),
        ((10**9, 1, 1), "columns"),
        ((4, 0, 4), "rows"),
        ((4, 4, 4.0), "levels"),
        ((3, 3, 3), "connect"),
        ((4, 4, 4, 4, "no"), "misere"),
    ],
)
def test_an_impossible_game_is_refused(sizes, reason):
    with pytest.raises(ValueError, match=reason):
        Game(*sizes)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("game", GAMES[:3], ids=str)
def test_the_environments_pass_their_checkers_and_draw(game):
    api_test(stackers_v0.env(game=game), num_cycles=100)
    env = gymnasium.make("Stackers-v0", game=game, opponent="tactical", render_mode="rgb_array")
    check_env(env.unwrapped, skip_render_check=True)
    env.reset(seed=0)
    before = env.render()
    env.step(0)
    assert (env.render() != before).any()
    assert copy.deepcopy(env).unwrapped.board == env.unwrapped.board


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("opponent", [None, lambda board: board.legal_moves[-1]])
@pytest.mark.parametrize("game", truth.GAMES, ids=str)
def test_the_vector_environment_equals_many_single_ones(game, opponent, mode):
    options = {"game": game, "opponent": opponent, "seat": 1, "layout": "image"}
    ours = gymnasium.make_vec("Stackers-v0", 5, autoreset_mode=mode, **options)
    singles = [lambda: gymnasium.make("Stackers-v0", **options)] * 5
    theirs, rng = SyncVectorEnv(singles, autoreset_mode=mode), np.random.default_rng(0)
    assert (ours.reset(seed=0)[0] == theirs.reset(seed=0)[0]).all()
    for actions in rng.integers(game.pegs, size=(80, 5)):
        (*got, info), (*expected, their_info) = ours.step(actions), theirs.step(actions)
        assert all((a == b).all() for a, b in zip(got, expected, strict=True))
        assert (info["action_mask"] == their_info["action_mask"]).all()
        assert list(ours.boards) == [env.unwrapped.board for env in theirs.envs]


@pytest.mark.parametrize("game", truth.GAMES, ids=str)
def test_the_vector_environments_tactical_opponent_wins_and_blocks(game):
    envs = gymnasium.make_vec("Stackers-v0", 6, game=game, opponent="tactical", seat=0)
    envs.reset(seed=0)
    rng = np.random.default_rng(0)
    for _ in range(30):
        envs.step((envs.action_masks() * rng.random((6, game.pegs))).argmax(1))
        for moves in (board.moves for board in envs.boards):
            if moves and len(moves) % 2 == 0:
                assert moves[-1] in truth.right_pegs(Board.from_moves(moves[:-1], game))


def test_the_vector_environments_baselines_follow_the_seed_and_the_rules():
    def rewards(opponent):
        envs = gymnasium.make_vec("Stackers-v0", 40, game=CONNECT4, opponent=opponent)
        envs.reset(seed=1)
        return [envs.step(envs.action_masks().argmax(1))[1].tolist() for _ in range(15)]

    assert rewards("random") == rewards("random")
    assert np.sum(rewards("random")) > 0 > np.sum(rewards("tactical"))
