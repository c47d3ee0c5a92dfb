"""Everything that takes Stackers takes rules in Python, and OpenSpiel's."""

import json
from functools import cache

import gymnasium
import numpy as np
import pytest
import users_games
from commandline import fail, succeed
from pettingzoo.test import api_test
from users_games import Boxes, Nim, Wide

import agents
import training
from stackers_env import InputError, read_records, stackers_v0
from stackers_env.games.lookup import find_game

NIM, BOXES = "python:users_games:Nim", "python:users_games:Boxes"
TINY = {"workers": 1, "network.width": 32, "network.depth": 1, "search.simulations": 8}
TINY |= {"selfplay.parallel_games": 16, "selfplay.moves_per_iteration": 256, "monitor.games": 0}
TINY |= {"selfplay.precision": "float32", "learning.precision": "float32", "iterations": 2}


@cache
def exact_value(turn):
    """For the first player."""
    if turn.is_over:
        return turn.value_for(0)
    return (max, min)[turn.to_move](exact_value(turn.play(a)) for a in turn.legal_moves)


def errors(agent, name, start=0):
    game = find_game(name)
    turns = {
        str(turn.state): turn for turns in game.random_games(3000) for turn in turns[start:-1]
    }.values()
    pairs = zip(turns, agent.choose_pegs(list(turns)), strict=True)
    return sum(exact_value(turn.play(action)) != exact_value(turn) for turn, action in pairs)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    keys = TINY | {"game.rules": NIM, "iterations": 12, "monitor.games": 8, "learning.reuse": 30}
    return training.train("quick", tmp_path_factory.mktemp("nim"), overrides=keys, trust=True)


def test_a_run_learns_and_is_measured(run):
    assert errors(run.agent("sims=0"), NIM) == 0
    assert run.metrics[-1]["baseline"] == "tactical"
    assert 0 <= run.metrics[-1]["untrained_score"] <= run.metrics[-1]["score"]
    assert (run.path / "report/elo.png").exists()


def test_every_search_knows_that_a_player_may_move_twice(tmp_path):
    run = training.train("quick", tmp_path, overrides=TINY | {"game.rules": Boxes})
    assert errors(run.agent("sims=14000"), BOXES) == 0  # the whole tree has 13,700 nodes
    for agent in [run.agent("sims=300,backend=plain"), agents.load("mcts", seed=0, game=Boxes)]:
        assert errors(agent, BOXES, start=3) == 0  # these two prove nothing
    assert errors(agents.load("random", seed=0, game=Boxes), BOXES, start=3) > 0

    rows, game = np.load(training.export_samples(run, tmp_path / "a.npz")), find_game(Boxes)
    for number in np.unique(rows["game_ids"]):
        moves = rows["actions"][rows["game_ids"] == number].tolist()
        end, movers = game.read(moves), [game.read(moves[:n]) for n in range(7)]
        outcomes = [end.value_for(turn.to_move) for turn in movers]
        assert rows["outcomes"][rows["game_ids"] == number].tolist() == outcomes


def test_matches_round_robins_and_records(run, tmp_path):
    players, file = [run.agent("sims=8"), "mcts,sims=50", "tactical"], tmp_path / "games.jsonl"
    assert len(training.round_robin(players, 4, records=file).matches) == 3
    with pytest.raises(InputError, match="users_games"):
        read_records(file)  # a file may not import code by itself
    assert len(records := read_records(file, game=Nim)) == 12
    assert all(record.board.state == 0 for record in records)

    def perfect(stones):
        return max(stones % 3 - 1, 0)

    result = training.match(perfect, "random", game=Nim, openings=0, until=training.Sprt(0, 50))
    assert result.as_first["losses"] == 0
    assert result.score > 0.8


def test_the_commands(run, tmp_path):
    assert "No fault" in succeed("check", NIM)
    assert "has no actions" in fail("check", "python:builtins:dict")
    text = succeed("play", f"{run},sims=8", "--trust", typed="hint\nthree\none\nquit\n")
    assert "7 stones" in text
    assert "Best line: two" in succeed("analyse", "two", "--agent", f"{run},sims=200", "--trust")
    (file := tmp_path / "valued.jsonl").write_text(json.dumps({"moves": [], "values": [1, -1]}))
    assert training.grade_agent(run.agent("sims=0"), file).error_rate == 0
    assert "4x4x4 game alone" in fail("play", "--web", "--game", NIM)


def test_act_label_datasets_and_onnx(run, tmp_path):
    agent, out = run.agent("sims=0"), tmp_path / "games.npz"
    training.generate_dataset(agent, "random", out=out, games=10)
    rows = np.load(out)
    seen, masks = rows["observations"], rows["action_masks"]
    actions = agent.act(seen, masks)
    assert masks[np.arange(len(masks)), actions].all()
    assert agent.label(seen, masks).policies.argmax(axis=1).tolist() == actions.tolist()
    assert run.agent("sims=100").label([7, 5]).policies.argmax(axis=1).tolist() == [0, 1]

    onnxruntime = pytest.importorskip("onnxruntime")
    session = onnxruntime.InferenceSession(agents.export_onnx(run, tmp_path / "a.onnx"))
    logits = session.run(None, {session.get_inputs()[0].name: seen})[0]
    assert logits == pytest.approx(agent.module()(seen)[0].detach().numpy(), abs=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_environments():
    api_test(stackers_v0.env(game=Boxes), 50)
    env = gymnasium.make("stackers_env:Stackers-v0", game=Boxes, opponent="tactical")
    for seed in range(10):
        (_, info), is_over = env.reset(seed=seed), False
        while not is_over:
            _, reward, is_over, _, info = env.step(int(info["action_mask"].argmax()))
        assert env.unwrapped.board.is_over
        assert abs(reward) == (env.unwrapped.board.winner is not None)


def test_many_actions_keep_their_policies_and_take_little_room(tmp_path):
    keys = TINY | {"game.rules": Wide, "selfplay.moves_per_iteration": 48, "search.simulations": 2}
    keys |= {"network.width": 4, "selfplay.random_opening_moves": 0}
    run = training.train("quick", tmp_path / "a", overrides=keys)
    rows = np.load(training.export_samples(run, tmp_path / "a.npz"))
    assert rows["has_policy"].all()
    is_early = rows["plies"] < 3  # the last move may be a proved win
    assert ((rows["policies"][is_early] > 0).sum(axis=1) > 900).all()
    stored = sum(file.stat().st_size for file in run.path.glob("state/samples*"))
    assert stored < 4000 * len(rows["values"])


def test_arguments_reach_the_class_and_changed_rules_do_not_resume(tmp_path):
    class Mine(Nim):
        pass

    keys = TINY | {"game.rules": Mine, "game.arguments": {"stones": 4}}
    assert training.train("quick", tmp_path, overrides=keys).agent().game.start().state == 4

    class Mine(Nim):
        def result(self, state):
            return 1

    with pytest.raises(InputError, match="changed"):
        training.train("quick", tmp_path, overrides=keys | {"game.rules": Mine, "iterations": 3})


def test_faulty_rules_and_what_needs_a_board_are_refused_before_any_work(tmp_path):
    faulty = type("Faulty", (Nim,), {"result": lambda self, state: -7})
    for keys in ({"game.rules": faulty}, {"game.rules": Nim, "monitor.baseline": "alphabeta"}):
        with pytest.raises(InputError):
            training.train("quick", tmp_path / "a", overrides=TINY | keys | {"monitor.games": 2})
        assert not list(tmp_path.glob("a/**/*.safetensors"))


def test_an_openspiel_game_trains_a_resnet_and_needs_no_trust(tmp_path):
    pytest.importorskip("pyspiel")
    keys = {"game.rules": "openspiel:hex(board_size=3)", "network.architecture": "resnet"}
    training.train("quick", tmp_path, overrides=TINY | keys | {"network.width": 4})
    assert training.match(f"{tmp_path},sims=100", "random", 20).score > 0.7


def test_a_run_goes_on_whether_or_not_its_rules_are_compiled(tmp_path, monkeypatch):
    keys = TINY | {"game.rules": "python:users_games:Kalah", "game.arguments": {"stones": 1}}
    plain = training.train("quick", tmp_path, overrides=keys)
    assert not plain.agent().game.is_compiled
    monkeypatch.setattr(users_games, "Kalah", users_games.CompiledKalah)
    run = training.train("quick", tmp_path, overrides=keys | {"iterations": 3, "workers": 2})
    name = "python:users_games:Kalah(stones=1)"
    assert run.agent().game.is_compiled
    for agent in (run.agent("sims=3000"), run.agent("sims=3000,threads=2")):
        assert errors(agent, name) == 0
    assert errors(agents.load("mcts,sims=3000", seed=0, game=name), name) == 0


def test_a_fault_in_compiled_rules_stops_a_search_and_leaves_it_usable():
    agent = agents.load(
        agents.new_module(game=users_games.Trap, width=8, depth=0), game=users_games.Trap
    )
    safe = agent.game.read([1, 1, 1])
    before = agent(safe)
    with pytest.raises(InputError, match=r"play\(\) raised IndexError"):
        agent(agent.game.read([0] * 7))
    assert agent(safe) == before


def test_a_window_network_learns_and_resumes_exactly(tmp_path):
    keys = {"game.rules": "python:examples.hex:Hex(size=5)", "workers": 1, "monitor.games": 0}
    keys |= {"selfplay.parallel_games": 32, "selfplay.moves_per_iteration": 2048}
    keys |= {"learning.batch_size": 128, "iterations": 8}
    whole = training.train("quick", tmp_path / "a", overrides=keys)
    training.train("quick", tmp_path / "b", [lambda run: run.stop()], overrides=keys)
    parts = training.train("quick", tmp_path / "b", overrides=keys)
    np.testing.assert_equal(*(run.agent().checkpoint.weights for run in (whole, parts)))
    assert training.match(whole.agent("sims=0"), "tactical", 100).score > 0.8
