"""Who the learner plays, from where, and what is counted."""

import numpy as np
import pytest
import torch
import truth
import users_code

import agents
import training
from stackers_env import Board, InputError, observe

TINY = {"workers": 1, "monitor.games": 0, "selfplay.precision": "int8", "iterations": 4}
TINY |= {"selfplay.parallel_games": 16, "selfplay.moves_per_iteration": 512}
TINY |= {"search.simulations": 4, "learning.precision": "float32"}


def played(keys, moves=2000):
    config = training.load_config("smoke", TINY | keys)
    with training.SelfPlay(config, training.Learner(config).weights()) as selfplay:
        selfplay.start(moves)
        return list(selfplay.finish().games)


def corner(rng):
    return [0, int(rng.integers(1, 4))]


def test_an_opponent_plays_its_own_seat_and_teaches_no_policy():
    games = played({"selfplay.opponents": ["self", "python:users_code:first_peg"]})
    assert {(game.opponent, game.seat) for game in games} == {(0, None), (1, 0), (1, 1)}
    for game in (game for game in games if game.opponent):
        for ply in range(game.opening, len(game.moves)):
            if ply % 2 != game.seat:
                assert game.moves[ply] == users_code.first_peg(Board.from_moves(game.moves[:ply]))
                assert not game.policies[ply].any()
        assert game.policies.any()


def test_games_start_from_a_file_or_a_function(tmp_path):
    (file := tmp_path / "openings.txt").write_text("a1 d4\nb2\n")
    for source, expected in [(str(file), {(0, 15), (5,)}), (corner, {(0, 1), (0, 2), (0, 3)})]:
        games = played({"selfplay.openings": source})
        assert {tuple(game.moves[: game.opening]) for game in games} == expected
    with pytest.raises(InputError, match="bad opening"):
        played({"selfplay.openings": lambda rng: [0] * 5})


def test_a_league_with_a_teacher_resumes_exactly_and_shows_each_score(tmp_path):
    keys = {"selfplay.opponents": ["self", "past", "random"], "selfplay.openings": corner}
    config = training.load_config("smoke", TINY | keys | {"learning.teacher": "pretrained-v1"})
    whole = training.train(config, tmp_path / "a")
    for _ in range(4):
        resumed = training.train(config, tmp_path / "b", [lambda run: run.stop()])
    for name in ("policy_loss", "score_against_past", "score_against_random", "flops"):
        assert [row[name] for row in whole.metrics[1:]] == [r[name] for r in resumed.metrics[1:]]
    assert np.mean([row["score_against_random"] for row in whole.metrics]) > 0.8


def test_the_export_has_every_position_in_order(smoke_run, tmp_path):
    rows = dict(np.load(training.export_samples(smoke_run, tmp_path / "a.npz")))
    for number in np.unique(rows["game_ids"])[:20]:
        game = {name: rows[name][rows["game_ids"] == number] for name in rows if rows[name].ndim}
        moves = game["actions"].tolist()
        assert Board.from_moves(moves).is_over
        assert game["plies"].tolist() == list(range(len(moves)))
        seen = [truth.observation(moves[:ply], ply % 2) for ply in range(len(moves))]
        assert game["observations"].tolist() == seen
        assert game["policies"][-1, moves[-1]] > 0  # the winning move


def test_compute_is_counted_as_the_manual_says(tmp_path):
    keys = {"network.architecture": "python:users_code:TinyNetwork", "network.features": "discs"}
    keys |= {"network.width": 10, "selfplay.precision": "float32", "learning.batch_size": 32}
    row = training.train("smoke", tmp_path, overrides=TINY | keys).metrics[-1]
    assert row["parameters"] == 129 * 10 + 11 * 19
    assert 0 < row["evaluations"] <= row["simulations"] + 4 * 512
    passes = row["evaluations"] + 3 * 32 * row["steps"]
    assert row["flops"] == 2 * (128 * 10 + 10 * 19) * passes
    for axis in ("flops", "evaluations", "cpu_seconds"):
        assert training.write_report(tmp_path, against=axis).exists()


@pytest.mark.parametrize("simulations", [0, 1])
def test_without_knowledge_an_untrained_network_misses_wins(simulations, tmp_path):
    path = agents.save(agents.new_module(width=16), tmp_path / "a.safetensors")
    boards = [Board.from_moves([peg, peg - 1 & 15] * 3) for peg in range(16)]
    helped, bare = (agents.load(f"{path},sims={simulations},knowledge={k}") for k in ("on", "off"))
    assert helped.choose_pegs(boards) == list(range(16))
    assert sum(np.equal(bare.choose_pegs(boards), range(16))) < 8


def test_without_knowledge_a_hook_sees_the_position_that_was_asked():
    must_block, seen = Board.from_moves([0, 5, 0, 6, 0]), []
    for options in ("", ",knowledge=off"):
        module = agents.load(f"pretrained-v1{options}").module()
        module.network.register_forward_pre_hook(lambda _, given: seen.append(given[0][0, :128]))
        module(torch.tensor(observe(must_block))[None])
    assert [int(discs.sum()) for discs in seen] == [6, 5]


def test_a_search_rule_sees_the_state_and_its_depth(monkeypatch):
    offsets = set()

    def select(node):
        assert node.state.legal_moves
        offsets.add((len(node.state.moves) - int(node.depth), int(node.depth)))
        return node.legal.argmax()

    monkeypatch.setattr(users_code, "temporary", select, raising=False)
    agent = agents.load("pretrained-v1,sims=6,select=python:users_code:temporary")
    offsets.clear()  # of its warming up
    agent(Board.from_moves([5, 6]))
    assert {root for root, _ in offsets} == {2}
    assert max(depth for _, depth in offsets) > 1


def test_a_sweeps_callbacks_reach_every_run(tmp_path):
    keys = TINY | {"iterations": 1}
    sweep = training.run_sweep(
        "smoke",
        tmp_path,
        seeds=[2, 3],
        overrides=keys,
        callbacks=[users_code.log_the_seed],
        workers=1,
    )
    assert [run.metrics[-1]["twice_the_seed"] for run in sweep.runs["default"]] == [4, 6]


def test_tensorboard_has_the_metrics(smoke_run):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    log = events.EventAccumulator(str(smoke_run / "tensorboard")).Reload()
    rows = [row for row in training.Run(smoke_run).metrics if "policy_loss" in row]
    logged = {event.step: event.value for event in log.Scalars("policy_loss")}
    assert logged == pytest.approx({row["iteration"]: row["policy_loss"] for row in rows})
