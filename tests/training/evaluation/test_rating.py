import json
import math

import pytest
from commandline import succeed
from users_games import Nim

import training
from agents.ladder.rungs import RUNGS
from stackers_env import InputError

SMALL = {"workers": 1, "search.simulations": 4, "monitor.games": 4, "monitor.simulations": 2}


@pytest.mark.parametrize("number", [0, 3, 7, 12])
def test_a_rung_gets_its_own_rating_from_the_rungs_near_it(number):
    rating = training.rate_agent(f"ladder,rung={number}", seed=1)
    assert rating.elo_low < RUNGS[number].elo < rating.elo_high < rating.elo_low + 90
    near = [rung for rung in rating.rungs if abs(rung["rung"] - number) <= 1]
    assert sum(rung["wins"] + rung["ties"] + rung["losses"] for rung in near) > 0.9 * rating.games


def test_the_command_gives_the_functions_rating_on_any_number_of_cores(tmp_path):
    output = succeed("rate", "tactical", "--games=60", "--workers=2", "--json", tmp_path / "a")
    rating = training.rate_agent("tactical", 60, workers=1)
    assert json.loads((tmp_path / "a").read_text()) == rating.to_json()
    assert f"Elo {rating.elo:.0f} (95% interval" in output


def test_an_agent_that_forfeits_is_below_the_ladder():
    rating = training.rate_agent(lambda board: 99, 40)
    assert -math.inf == rating.elo_low < rating.elo < rating.elo_high < 0
    assert sum(rating.forfeits.values()) == rating.games == 40


def test_an_interrupt_carries_the_rating_so_far(monkeypatch):
    from training.evaluation import rating

    def play_one_round(*arguments):
        monkeypatch.setattr(rating, "play_games", interrupt)
        return play_games(*arguments)

    def interrupt(*_):
        raise KeyboardInterrupt

    play_games = rating.play_games
    monkeypatch.setattr(rating, "play_games", play_one_round)
    with pytest.raises(KeyboardInterrupt) as caught:
        training.rate_agent("random")
    assert (caught.value.result.games, caught.value.result.interrupted) == (4, True)


def test_anchors_are_rated_by_their_matches_whatever_the_seed():
    anchors = ["ladder,rung=1", "ladder,rung=2", "ladder,rung=3", "ladder,rung=4"]
    ratings = [training.rate_agent(anchors[2], 100, seed, anchors=anchors) for seed in (1, 2)]
    steps = [training.match(anchors[n + 1], anchors[n], games=100).elo for n in range(3)]
    for rating in ratings:
        assert (rating.anchors, rating.scale) == (anchors, None)
        assert rating.elo == pytest.approx(RUNGS[3].elo - RUNGS[1].elo, abs=130)
        for rung in rating.rungs:
            assert rung["elo"] == sum(map(round, steps[: anchors.index(rung["agent"])]))


def test_another_game_goes_from_random_up_through_mcts(tmp_path):
    flags = "--game=3x1x3,connect=3", "--games=60", "--json", tmp_path / "a"
    assert "where random is 0" in succeed("rate", "mcts,sims=16", *flags)
    strong = json.loads((tmp_path / "a").read_text())
    weak = training.rate_agent("random", 60, game="3x1x3,connect=3")
    assert strong["anchors"][:3] == ["random", "mcts,sims=4", "mcts,sims=16"]
    assert weak.elo_low < 0 < weak.elo_high
    assert strong["elo"] > weak.elo_high


def test_anchors_that_cannot_make_a_scale_are_named():
    with pytest.raises(InputError, match="pretrained-connect4 plays 7x1x6"):
        training.rate_agent("pretrained-v1", anchors=["random", "pretrained-connect4"])
    with pytest.warns(UserWarning, match="an anchor forfeited"):
        training.rate_agent("tactical", 8, anchors=[lambda board: 99, "random"])


def test_the_monitor_rates_own_rules_as_the_function_does(tmp_path):
    keys = SMALL | {"game.rules": Nim, "iterations": 1, "monitor.time_share": 1e-9}
    keys |= {"selfplay.moves_per_iteration": 128}
    first = training.train("smoke", tmp_path / "a", overrides=keys)
    assert "rating" in first.metrics[-1]
    anchors = [first.checkpoints[0], "tactical"]
    run = training.train("smoke", tmp_path / "b", overrides=keys | {"monitor.anchors": anchors})
    rating = training.rate_agent(run.agent("sims=2"), 4, anchors=anchors, game=Nim)
    assert run.metrics[-1]["rating"] == rating.elo


@pytest.mark.parametrize(
    ("keys", "callbacks", "rated"),
    [
        ({"iterations": 4, "monitor.points": 2}, [], [2, 4]),
        ({"iterations": 4}, [lambda run: run.stop()], [1]),
        ({"minutes": 1e-6}, [], [0]),
    ],
    ids=["finished", "stopped", "too short to learn"],
)
def test_every_run_ends_with_a_rating(keys, callbacks, rated, tmp_path):
    keys = SMALL | {"monitor.time_share": 1e-9} | keys
    training.train("smoke", tmp_path, callbacks, overrides=keys)
    rows = [row for row in training.Run(tmp_path).metrics if "rating" in row]
    assert [row["iteration"] for row in rows] == rated
    assert all(0 < row["rating_low"] < row["rating"] < row["rating_high"] for row in rows)
