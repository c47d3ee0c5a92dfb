import io
import json
import re
from pathlib import Path

import pytest
import truth
from commandline import fail, succeed
from PIL import Image

from agents.ui.pictures import as_png
from stackers_env.games.gravity.game import STACKERS
from stackers_env.records import GameRecord, read_records, write_records
from stackers_env.rendering.picture import DISC_COLOURS, centre

STARTER_WINS = "a1 b1 a1 b1 a1 b1 a1"
SERIES = Path(__file__).parents[2] / "samples" / "v1-series" / "games.jsonl"


def lines(text):
    return text.replace(" ", "\n") + "\n"


def test_nonsense_and_full_pegs_ask_again_and_undo_takes_back():
    output = succeed("play", "human", typed=lines("undo zz 0 0 0 0 0 u u u u " + STARTER_WINS))
    for expected in ("nothing to undo", "is not a peg", "full", "Yellow wins", STARTER_WINS):
        assert expected in output
    assert output.count("*Y*") == 4


def test_a_series_replays_ties_and_changes_the_starter():
    tie = STACKERS.write(truth.full_board(None).moves)
    typed = lines(" ".join([tie, *[STARTER_WINS] * 3]))
    output = succeed("play", "human", "--best-of", 3, typed=typed)
    assert "played again" in output
    assert "Score: yellow 1, red 2" in output
    assert "Champion: red" in output


def test_a_hint_finds_the_win():
    assert "Hint: c1" in succeed("play", "human", typed=lines("c1 b2 c1 b2 c1 b2 hint"))


@pytest.mark.parametrize("opponent", [[], ["easy"], ["--level", "medium"]])
def test_the_agent_can_start_and_end_of_input_leaves_cleanly(opponent):
    output = succeed("play", *opponent, "--colour", "red", "--first", "opponent", typed="b2\n")
    assert output.count("Yellow plays") == 2
    assert output.endswith("Goodbye.\n")


def test_analyse_tells_proofs_from_estimates(tmp_path):
    output = succeed(
        "analyse", "1.", "B1", "b1", "2.", "c1,c1", "a4", "a1", "--json", tmp_path / "a"
    )
    assert "Estimate" in output
    assert len(json.loads((tmp_path / "a").read_text())["pegs"]) == 16
    assert "~ is a rough estimate" in output
    output = succeed("analyse", "c1b2c1b2c1b2", "--review", "--agent", "pretrained,sims=200")
    assert "Best line: c1\nExact result: a win for yellow (win in 1)" in output
    assert re.search(r" 6\. b2 by red: .* to loss, best was c1", output)
    fixed = "pretrained-v2,sims=200"  # no proof says whether move 4 had lost already
    output = succeed("analyse", SERIES, "--game", 2, "--review", "--agent", fixed)
    assert "Red wins" in output
    assert re.search(r" 6\. b1 by yellow (probably )?lost the game: .* best was a1", output)
    assert "move 2" in fail("analyse", "a1 e9")
    assert "needs a network" in fail("analyse", "--agent", "random")


def test_render_draws_a_position_and_a_recorded_game(tmp_path):
    game = truth.random_game(0)
    write_records(tmp_path / "games.jsonl", [GameRecord(truth.random_game(1)), GameRecord(game)])
    succeed("render", tmp_path / "games.jsonl", "--game", 2, "--out", tmp_path / "game.gif")
    succeed("render", "a1", "d4", "1/2-1/2", "--out", tmp_path / "position.png")
    with Image.open(tmp_path / "game.gif") as gif, Image.open(tmp_path / "position.png") as png:
        assert (gif.n_frames, png.format) == (len(game.moves) + 1, "PNG")
    assert "only 2" in fail("render", tmp_path / "games.jsonl", "--game", 3)


def test_a_picture_shows_a_records_colours_names_and_forfeit():
    first, second, forfeited = read_records(SERIES)
    for record, colour in zip((second, first), DISC_COLOURS, strict=True):
        assert Image.open(io.BytesIO(as_png(record))).getpixel(centre(1)) == colour
    changes = [{}, {"forfeit": None}, {"forfeit": "x" * 9999}, {"players": ("\ud800\n", "b" * 999)}]
    assert len({as_png(forfeited._replace(**change)) for change in changes}) == len(changes)
