import re
import shutil
import sys
from itertools import count
from unittest.mock import Mock

import gymnasium
import numpy as np
import pytest
from commandline import ROOT, fail, start, succeed, wait_for

import agents
from stackers_env import Board, Game, InputError, observe
from training import generate_dataset, match

NETWORK = "pretrained-v1,sims=8"


on_unix = pytest.mark.skipif(sys.platform == "win32", reason="it needs Unix's limits or signals")


@pytest.fixture
def minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "store"))
    return pytest.importorskip("minari")


def failing_at(call):
    calls = count(1)

    def tiring(board):
        return board.legal_moves[-1] if next(calls) < call else 1 / 0

    return tiring


def file_size_limit(size):
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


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


def test_openings_may_be_move_lists(tmp_path):
    result = generate_dataset("random", out=tmp_path / "a.npz", games=5, openings=["a1 d4", [5]])
    given = [rows["actions"][rows["is_opening"]].tolist() for rows in games_in(result.path)]
    assert given == [[0, 15], [0, 15], [5], [5], [0, 15]]


def test_a_forfeit_keeps_its_games_beside_the_finished_file(tmp_path):
    finished = generate_dataset("random", out=tmp_path / "d.npz", games=9).path.read_bytes()
    for call, name in ((16, "d.unfinished.npz"), (100, "d.unfinished-2.npz")):
        with pytest.warns(match=name), pytest.raises(InputError, match="tiring failed"):
            generate_dataset(failing_at(call), "random", out=tmp_path / "d.npz", workers=1)
        games = games_in(tmp_path / name)
        assert all(Board.from_moves(game["actions"]).is_over for game in games)
    assert len(games) > 5
    assert (tmp_path / "d.npz").read_bytes() == finished
    assert len(list(tmp_path.iterdir())) == 3


@on_unix
def test_a_full_disk_keeps_whole_games_and_the_finished_file(tmp_path):
    out = generate_dataset("random", out=tmp_path / "d.npz", games=9).path
    errors = fail("dataset", "random", "--out", out, preexec_fn=file_size_limit(2_000_000))
    assert f"{out}: File too large" in errors
    assert len(games_in(out)) == 9
    games = games_in(tmp_path / "d.unfinished.npz")
    assert all(Board.from_moves(game["actions"]).is_over for game in games)


def test_a_dataset_keeps_whatever_had_its_name(tmp_path):
    np.savez(path := tmp_path / "a.npz", observations=[1])
    mine = path.read_bytes()
    with pytest.warns(match=r"is now .*a\.1\.npz"):
        generate_dataset("random", out=path, games=2)
    assert (len(games_in(path)), (tmp_path / "a.1.npz").read_bytes()) == (2, mine)


def test_minari_loads_episodes_that_its_environment_repeats(tmp_path, minari):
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
        assert (episode.observations == [step[0] for step in steps]).all()
        assert (episode.infos["action_mask"] == [step[-1]["action_mask"] for step in steps]).all()
        assert not any(step[3] for step in steps[1:])
        assert episode.rewards.tolist() == [step[1] for step in steps[1:]]
        assert episode.terminations.tolist() == [step[2] for step in steps[1:]]
        assert (episode.infos["policies"][:-1] == rows["policies"][seat::2]).all()
    for name, reason in (("stackers/test-v0", "already has"), ("../test", "not a Minari id")):
        with pytest.raises(InputError, match=reason):
            generate_dataset("random", out=f"minari:{name}")


@pytest.mark.parametrize("game", [Game(7, 1, 6), Game(3, 2, 4, 3, True), Game(5, 5, 5)], ids=str)
def test_a_minari_dataset_of_another_board_recovers_its_environment(game, minari):
    generate_dataset("random", out="minari:other-v0", games=3, game=game, openings=0)
    dataset = minari.load_dataset("other-v0")
    env = dataset.recover_environment()
    assert (env.observation_space, env.action_space.n) == (dataset.observation_space, game.pegs)
    for first, second in zip(*(list(dataset)[seat::2] for seat in (0, 1)), strict=True):

        def opponent(board, replies=second.actions):
            assert board.game == game
            return replies[len(board.moves) // 2]

        env = gymnasium.make(env.spec, opponent=opponent, seat=0)
        steps = [env.reset(), *map(env.step, first.actions)]
        assert (first.observations == [step[0] for step in steps]).all()
        assert first.rewards.tolist() == [step[1] for step in steps[1:]]
        assert steps[-1][2]


def run_recipe(library):
    page = (ROOT / "docs/datasets.md").read_text()
    exec(re.search(rf"### {library}\n.*?```py\n(.*?)```", page, re.DOTALL)[1], names := {})
    return names


@pytest.fixture(params=[Game(), Game(7, 1, 6)], ids=str)
def true_steps(request, minari, tmp_path):
    """The steps of the recipes' dataset, from replaying the same games on a board."""
    for out in (tmp_path / "a.npz", "minari:stackers/mixed-v0"):
        generate_dataset("tactical", "random", out=out, games=3, game=request.param)
    steps = []
    for rows in games_in(tmp_path / "a.npz"):
        moves = rows["actions"].tolist()
        boards = [Board.from_moves(moves[:ply], request.param) for ply in range(len(moves) + 1)]
        for seat in (0, 1):
            for ply in range(seat, len(moves), 2):
                before, after = boards[ply], boards[min(ply + 2, len(moves))]
                reward = {None: 0, seat: 1, 1 - seat: -1}[after.winner]
                seen = [board.observation(seat).tolist() for board in (before, after)]
                steps.append((seen[0], moves[ply], reward, after.is_over, seen[1]))
    return steps


def test_the_recipe_for_torchrl_gives_the_steps_that_were_played(true_steps):
    pytest.importorskip("torchrl")
    rows = run_recipe("TorchRL")["buffer"][:]
    after = rows["next"]
    columns = rows["observation"], rows["action"], after["reward"][:, 0], after["done"][:, 0]
    found = zip(*(column.tolist() for column in (*columns, after["observation"])), strict=True)
    assert list(found) == true_steps
    assert rows["action_mask"].gather(1, rows["action"][:, None]).all()


def test_the_recipe_for_d3rlpy_gives_the_steps_that_were_played(true_steps, monkeypatch):
    monkeypatch.setitem(sys.modules, "d3rlpy", d3rlpy := Mock())  # it pins another Gymnasium
    run_recipe("d3rlpy")
    given = d3rlpy.dataset.MDPDataset.call_args.kwargs
    columns = (given[key].tolist() for key in ("observations", "actions", "rewards", "terminals"))
    assert list(zip(*columns, strict=True)) == [step[:4] for step in true_steps]


def test_a_player_who_never_moved_has_no_episode(minari, tmp_path):
    game = "python:users_games:Nim(stones=2)"
    for out in (tmp_path / "a.npz", "minari:short-v0"):
        generate_dataset("random", out=out, games=12, openings=0, game=game)
    games = [rows["actions"].tolist() for rows in games_in(tmp_path / "a.npz")]
    assert [1] in games
    expected = [moves[seat::2] for moves in games for seat in (0, 1) if moves[seat:]]
    assert [episode.actions.tolist() for episode in minari.load_dataset("short-v0")] == expected
    played = match("random", "random", 12, openings=0, game=game)
    assert {record.opening for record in played.records} == {0}


def test_minari_keeps_a_forfeits_games_under_another_id(minari):
    with pytest.warns(match="a-unfinished-v0"), pytest.raises(InputError, match="failed"):
        generate_dataset(failing_at(16), "random", out="minari:ours/a-v0", workers=1)
    assert list(minari.list_local_datasets()) == ["ours/a-unfinished-v0"]
    assert minari.load_dataset("ours/a-unfinished-v0").total_episodes > 0


@on_unix
@pytest.mark.parametrize(
    ("limit", "kept"), [(1_024_000, {}), (25_000_000, {"a-unfinished-v0": 512})]
)
def test_minari_on_a_full_disk_gives_one_error_and_frees_its_id(minari, limit, kept):
    errors = fail("dataset", "random", "--out=minari:a-v0", preexec_fn=file_size_limit(limit))
    assert errors.endswith("a-v0: File too large\n")
    ids = minari.list_local_datasets()
    assert {name: len(list(minari.load_dataset(name))) for name in ids} == kept
    generate_dataset("random", out="minari:a-v0", games=2)


@on_unix
def test_minari_has_one_writer_and_a_killed_one_frees_its_id(minari, tmp_path):
    with start("dataset", "random", "--games=1000000", "--out=minari:a-v0"):  # it ends by a kill
        wait_for(lambda: any(path.stat().st_size for path in tmp_path.rglob("*.hdf5")))
        with pytest.raises(InputError, match="another job"):
            generate_dataset("random", out="minari:a-v0", games=2)
    assert minari.list_local_datasets() == {}
    with pytest.raises(FileNotFoundError):
        minari.load_dataset("a-v0")
    generate_dataset("random", out="minari:a-v0", games=2)
    assert minari.load_dataset("a-v0").total_episodes == 4
    assert [path.name for path in (tmp_path / "store").iterdir()] == ["a-v0"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_minari_dataset_opens_with_its_environment(minari, tmp_path, version):
    shutil.copytree(ROOT / "tests/samples/minari", tmp_path / "store")
    dataset = minari.load_dataset(f"games-v{version}")
    assert dataset.storage.metadata["stackers"]["format_version"] == version
    assert dataset.recover_environment().observation_space == dataset.observation_space
    assert sorted(episode.rewards[-1] for episode in dataset) == [-1, 1]
