import tomllib
from contextlib import suppress

import numpy as np
import pytest
from commandline import ROOT, fail, succeed
from hypothesis import given
from hypothesis import strategies as st

from agents.network.config import NetworkConfig
from training import load_config
from training.config.files import FIELDS, keys_of, make_config, parse_overrides, read_keys, to_toml
from training.config.layers import UNNAMED, continued_config, request_of
from training.config.schema import Config
from training.config.sizing import sized


def test_quick_lists_every_default():
    assert make_config(read_keys("quick")) == Config()
    assert set(FIELDS) - set(read_keys("quick")) == {"seed"}


@pytest.mark.parametrize("name", ["smoke", "strong", "textbook"])
def test_a_dry_run_prints_a_config_that_can_be_fed_back(name, tmp_path):
    printed = succeed("train", "--config", name, "--set", "search.root=puct", "--dry-run")
    assert tomllib.loads(printed)["search"]["root"] == "puct"
    (tmp_path / "printed.toml").write_text(printed)
    assert to_toml(make_config(read_keys(tmp_path / "printed.toml"))) == printed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_files_read_like_clean_ones(encoding, tmp_path):
    text = (ROOT / "configs/smoke.toml").read_text().replace("\n", "\r\n")
    (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
    assert read_keys(tmp_path / "mine.toml") == read_keys("smoke")


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ("search.simulatons=3", "did you mean search.simulations"),
        ("width=3", "did you mean network.width"),
        ("search.simulations=-1", r"search.simulations.*0.*100,?000"),
        ("learning.learning_rate=nan", "learning.learning_rate"),
        ("search.root=best", "gumbel"),
        ("network.width=30", "multiple of 8"),
        ("format_version=2", "newer"),
        ("minutes", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named(setting, reason):
    with pytest.raises(ValueError, match=reason):
        make_config(parse_overrides([setting]))


@given(st.sampled_from(list(FIELDS)), st.text() | st.floats().map(str) | st.integers().map(str))
def test_any_value_gives_a_config_or_a_value_error(key, value):
    with suppress(ValueError):
        assert tomllib.loads(to_toml(make_config(parse_overrides([f"{key}={value}"]))))


@pytest.mark.parametrize(
    ("setting", "reason"), [("learning.window=10000000000", "memory"), ("device=cuda:99", "CUDA")]
)
def test_what_the_machine_lacks_is_refused(setting, reason, tmp_path):
    assert reason in fail("train", "--run-dir", tmp_path / "run", "--set", setting)


def test_overrides_from_python_are_those_of_the_command_line():
    flags = ["iterations=20", "search.root=PUCT", "knowledge=False", "learning.reuse=.5"]
    keys = {"iterations": np.int64(20), "search": {"root": "puct"}, "knowledge": "false"}
    config = load_config("quick", keys | {"learning.reuse": 0.5})
    assert config == load_config("quick", parse_overrides(flags))
    assert (config.iterations, config.minutes) == (20, 0)


def test_without_knowledge_the_network_is_plain_unless_asked_otherwise():
    plain = NetworkConfig(
        width=64, depth=2, activation="relu", value_width=0, features="discs", share_weights=False
    )
    assert Config(knowledge=False, network=NetworkConfig(width=64)).network == plain
    assert load_config("quick", {"knowledge": False, "network.width": 64}).network == plain
    shared = load_config("quick", {"knowledge": False, "network.share_weights": True}).network
    assert (shared.features, shared.share_weights) == ("discs", True)
    with pytest.warns(UserWarning, match="overrules"):
        mine = {"knowledge": False, "network.width": 64, "network.depth": 2}
        mine |= {"network.activation": "relu", "network.value_width": 0}
        assert make_config(read_keys("quick") | mine).network == plain


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["quick", "smoke", "strong", "textbook"])
def test_a_shipped_configs_features_give_way_where_there_can_be_none(name):
    rules = {"game.rules": "python:examples.tictactoe:TicTacToe", "network.architecture": "mlp"}
    for keys in ({"knowledge": False}, rules | {"selfplay.midgame_share": 0}):
        for source in (name, load_config(name)):
            assert load_config(source, keys).network.features == "discs"


def test_strong_learns_from_nothing_and_grows():
    config = sized(load_config("strong"), workers=2)
    assert (config.start_from, config.learning.teacher) == ("", "")
    assert config.grown_network.width > config.network.width
    assert config.minutes <= 150


def test_a_resumed_run_keeps_its_precision_unless_auto_is_asked_for():
    saved = keys_of(load_config("quick", {"selfplay.precision": "float32"}))
    auto = {"selfplay.precision": "auto"}
    for source, overrides, expected in [
        ("quick", {}, "float32"),
        (load_config("quick"), {}, "float32"),
        (None, auto, "auto"),
        (load_config("quick", auto), {}, "auto"),
    ]:
        resumed = continued_config(saved, UNNAMED, request_of(source, overrides))
        assert resumed.selfplay.precision == expected


def test_a_dict_is_a_config_and_a_bare_key_names_its_flag():
    assert load_config({"network": {"width": 64}}) == load_config("quick", {"network.width": 64})
    with pytest.raises(ValueError, match="a name, a file"):
        load_config(3)
    for command in ("train", "sweep"):
        assert "--set network.width=64" in fail(command, "network.width=64")
