import gymnasium
import numpy as np
import pytest
from commandline import succeed

import agents
from stackers_env import Board, Game, InputError, observe
from training import generate_dataset

NETWORK = "pretrained-v1,sims=8"


def games_in(path):
    with np.load(path) as file:
        data = {name: file[name] for name in file if file[name].shape[:1] == file["actions"].shape}
    ids = data["game_ids"]
    return [{name: rows[ids == n] for name, rows in data.items()} for n in range(ids[-1] + 1)]


@pytest.mark.parametrize("game", [Game(), Game(3, 1, 3, 3, misere=True)], ids=str)
def test_every_row_replays_on_a_board(game, tmp_path):
    result = generate_dataset("tactical", "random", out=tmp_path / "a.npz", games=300, game=game)
    games = games_in(result.path)
    assert (len(games), sum(len(g["actions"]) for g in games)) == (300, result.positions)
    assert len({tuple(g["actions"]) for g in games}) == result.distinct_games > 100
    for number, rows in enumerate(games):
        board, winner = Board(game), Board.from_moves(rows["actions"], game).winner
        for ply, action in enumerate(rows["actions"]):
            assert (rows["observations"][ply] == observe(board)).all()
            assert tuple(np.flatnonzero(rows["action_masks"][ply])) == board.legal_moves
            assert rows["seats"][ply] == board.to_move == rows["agent_ids"][ply] ^ number % 2
            assert rows["is_opening"][ply] == (ply < 6)
            outcome = 0 if winner is None else 1 if winner == board.to_move else -1
            board = board.play(action)
            assert (rows["outcomes"][ply], rows["terminations"][ply]) == (outcome, board.is_over)
            assert rows["rewards"][ply] == outcome * board.is_over
        assert board.is_over
        assert "policies" not in rows


def test_a_network_plays_its_own_moves_and_labels_its_own_rows(tmp_path):
    (tmp_path / "openings.txt").write_text("a1 d4\nb2\n")
    flags = ["--games=4", "--openings", tmp_path / "openings.txt", "--out", tmp_path / "a.npz"]
    assert "4 games" in succeed("dataset", NETWORK, "alphabeta,depth=2", *flags)
    players = agents.load(NETWORK), agents.load("alphabeta,depth=2")
    for rows, opening in zip(games_in(tmp_path / "a.npz"), [[0, 15]] * 2 + [[5]] * 2, strict=True):
        assert rows["actions"][rows["is_opening"]].tolist() == opening
        for ply in range(len(opening), len(rows["actions"])):
            board = Board.from_moves(rows["actions"][:ply])
            assert rows["actions"][ply] == players[rows["agent_ids"][ply]](board)
        own = rows["agent_ids"] == 0
        labels = players[0].label(rows["observations"][own])
        assert (rows["is_labelled"] == own).all()
        assert (rows["policies"][own] == labels.policies).all()
        assert (rows["values"][own] == labels.values).all()
        assert not rows["policies"][~own].any()


def test_games_differ_by_temperature_and_depend_on_the_seed_alone(tmp_path):
    def moves(spec, **options):
        result = generate_dataset(spec, out=tmp_path / "a.npz", games=60, openings=0, **options)
        return [tuple(game["actions"]) for game in games_in(result.path)]

    assert len(set(moves(NETWORK))) == 1
    warm = NETWORK + ",temperature=1"
    assert moves(warm, workers=1) == moves(warm, workers=2) != moves(warm, seed=1)
    assert len(set(moves(warm))) > 55


def test_a_forfeit_keeps_the_games_before_it(tmp_path):
    def tiring(board):
        calls.append(board)
        return board.legal_moves[-1] if len(calls) < 100 else 99

    calls = []
    with pytest.raises(InputError, match="tiring failed"):
        generate_dataset(tiring, "random", out=tmp_path / "a.npz", workers=1)
    games = games_in(tmp_path / "a.npz")
    assert len(games) > 5
    assert all(Board.from_moves(game["actions"]).is_over for game in games)


def test_minari_loads_episodes_that_its_environment_repeats(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    for out in (tmp_path / "a.npz", "minari:stackers/test-v0"):
        result = generate_dataset(NETWORK, "tactical", out=out, games=6, openings=0)
    dataset, games = minari.load_dataset("stackers/test-v0"), games_in(tmp_path / "a.npz")
    assert (dataset.total_episodes, dataset.total_steps) == (12, result.positions)
    assert dataset.recover_environment().observation_space == dataset.observation_space
    for episode in dataset:
        rows, seat = games[episode.id // 2], episode.id % 2

        def opponent(board, moves=rows["actions"]):
            return moves[len(board.moves)]

        env = gymnasium.make(dataset.env_spec, opponent=opponent, seat=seat)
        steps = [env.reset(), *map(env.step, episode.actions)]
        for key, seen in episode.observations.items():
            assert (seen == [step[0][key] for step in steps]).all()
        assert episode.rewards.tolist() == [step[1] for step in steps[1:]]
        assert episode.terminations.tolist() == [step[2] for step in steps[1:]]
        assert (episode.infos["policies"][:-1] == rows["policies"][seat::2]).all()
    for name, reason in (("stackers/test-v0", "already has"), ("../test", "not a Minari id")):
        with pytest.raises(InputError, match=reason):
            generate_dataset("random", out=f"minari:{name}")
    generate_dataset("random", out="minari:other-v0", games=2, game=Game(7, 1, 6))
    assert minari.load_dataset("other-v0").action_space.n == 7
