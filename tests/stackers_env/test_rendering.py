import gymnasium
import numpy as np
import pytest
import truth

from stackers_env import Board, stackers_v0
from stackers_env.rendering.picture import DISC_COLOURS, centre, draw


@pytest.mark.parametrize("winner", [None, 1])
def test_picture_text_and_moves_agree_on_every_cell(winner):
    board = truth.full_board(winner)
    pixels = np.asarray(draw(board), int)
    rows = board.text().splitlines()[4:0:-1]
    for ply, cell in enumerate(truth.cells_of(board.moves)):
        x, y = centre(cell)
        patch = pixels[int(y) - 4 : int(y) + 5, int(x) - 14 : int(x) + 15].reshape(-1, 3)
        distances = [np.abs(np.median(patch, axis=0) - colour).sum() for colour in DISC_COLOURS]
        assert np.argmin(distances) == ply % 2
        level, row, column = cell // 16, cell // 4 % 4, cell % 4
        assert rows[row][3 + 15 * level + 3 * column] == "YR"[ply % 2]


def test_the_picture_is_not_mirrored():
    (a1_x, a1_y), (d1_x, _), (_, a4_y), (_, above_y) = map(centre, (0, 3, 12, 16))
    assert a1_x < d1_x
    assert above_y < a4_y < a1_y


def test_text_marks_the_last_move_and_the_winning_row():
    env = stackers_v0.env(render_mode="ansi")
    env.reset(options={"moves": "a1 b1 a1 b1 a1 b1"})
    assert env.render().count("[R]") == 1
    env.step(0)
    assert env.render().count("*Y*") == 4
    assert "Yellow wins" in env.render()
    assert "Red to move" in Board().text(red_starts=True)


def test_a_game_can_be_recorded_as_video(tmp_path):
    pytest.importorskip("moviepy")
    env = gymnasium.make("stackers_env:Stackers-v0", render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    env.reset(seed=0)
    while not env.step(0)[2]:
        pass
    env.close()
    assert next(tmp_path.glob("videos/*.mp4")).stat().st_size > 1000
