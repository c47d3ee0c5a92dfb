"""A run keeps its settings unless the user changes them, and its files stay true."""

import pytest
from commandline import succeed

import training
from stackers_env import InputError

TINY = {"workers": 1, "monitor.games": 0, "search.simulations": 4, "iterations": 2}
MINE = {"saving.max_checkpoints": 1000, "learning.learning_rate": 1e-3, "learning.batch_size": 64}


@pytest.mark.parametrize("as_object", [False, True])
def test_extending_a_run_keeps_what_was_set(as_object, tmp_path):
    first = training.train("smoke", tmp_path, overrides=TINY | MINE).config
    if as_object:
        training.train(training.load_config("smoke", {"iterations": 3}), tmp_path)
    else:
        said = succeed("train", "--config", "smoke", "--run-dir", tmp_path, "--iterations", 3)
        assert [line for line in said.splitlines() if "Changing" in line] == [
            "Changing iterations from 2 to 3."
        ]
    assert training.Run(tmp_path).config == first.model_copy(update={"iterations": 3})


def test_a_config_objects_limit_counts_and_a_presets_game_stays_as_it_was_set(tmp_path):
    keys = TINY | {"game.misere": True, "network.width": 8, "selfplay.moves_per_iteration": 2048}
    training.train("quick", tmp_path, overrides=keys | {"iterations": 1})
    assert training.train("quick", tmp_path, overrides={"iterations": 2}).config.game.misere
    assert len(training.train(training.load_config({"iterations": 3}), tmp_path).metrics) == 3
    with pytest.raises(InputError, match="cannot change"):
        training.train("smoke", tmp_path)


def test_only_the_edits_to_a_config_file_change_a_run(tmp_path):
    file, folder = tmp_path / "mine.toml", tmp_path / "run"
    text = "network.width = 16\nlearning.learning_rate = 2e-3\nlearning.weight_decay = {}"
    file.write_text(text.format(0.1))
    training.train(file, folder, overrides=TINY | MINE)
    file.write_text(text.format(0.2))
    with pytest.warns(UserWarning, match="learning.weight_decay from 0.1 to 0.2"):
        learning = training.train(file, folder, overrides={"iterations": 3}).config.learning
    assert (learning.learning_rate, learning.weight_decay) == (1e-3, 0.2)


def test_a_finished_runs_files_keep_what_it_trained_with(run_copy):
    def files():
        paths = [run_copy / "config.toml", *run_copy.glob("state/*")]
        return {path: path.read_bytes() for path in paths}

    before = files()
    with pytest.raises(InputError, match="would train nothing"):
        training.train(None, run_copy, overrides={"learning.learning_rate": 0.5})
    training.train("smoke", run_copy, overrides={"iterations": 2, "workers": 2})
    assert files() == before


def test_a_folder_named_like_an_agent_is_still_the_run(run_copy, monkeypatch):
    import agents

    monkeypatch.chdir(run_copy.parent)
    run_copy.rename("mcts")
    run = training.Run("mcts")
    for spec in (run, run.path, "./mcts", f"{run},sims=4"):
        assert agents.load(spec).checkpoint.trained["iteration"] == 8
    assert not hasattr(agents.load("mcts"), "checkpoint")
