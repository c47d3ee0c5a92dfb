"""Trains on a real Ray cluster while nodes come and go. `test_cluster.py` runs it, offline."""

import signal
import socket
import sys
from pathlib import Path
from unittest import mock

import pytest
from commandline import start, succeed, wait_for
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.cluster_utils import Cluster

from agents.network.modules import build, weights_of
from benchmarks import cluster as benchmark
from stackers_env import Board, Game
from stackers_env.errors import InputError
from training import Run, SelfPlay, load_config, run_sweep, train
from training.play import cluster as cluster_module
from training.runs.folder import RunFolder


def check_demand_and_versions(address):
    config = load_config("smoke", {"workers": 5})
    weights = weights_of(build(config.network))
    with SelfPlay(config, weights, address):
        wait_for(lambda: sum(demand.count for demand in waiting_for_cores(address)) == 3, 60)
    with (
        mock.patch.object(cluster_module, "code_digest", lambda: "older"),
        pytest.raises(InputError, match=r"has another version \(\w+, not older\)"),
    ):
        SelfPlay(config, weights, address)


def check_another_game(address):
    keys = {"workers": 1, "search.simulations": 2, "selfplay.precision": "float32"}
    keys |= {"selfplay.opponents": ["self", "past", "tactical"]}
    config = load_config("connect4", keys)
    with SelfPlay(config, weights_of(build(config.network)), address) as selfplay:
        selfplay.start(3000)
        games = selfplay.finish().games
    assert len(games) > 20
    assert {game.opponent for game in games} == {0, 1, 2}
    for game in games:
        board = Board.from_moves(game.moves, Game(7, 1, 6))
        assert board.is_over
        assert game.result == {0: 1, None: 0, 1: -1}[board.winner]


def check_a_sweep(address, folder):
    """Each sitting is one iteration, so the runs travel to and fro, and still equal a local one."""
    keys = {"iterations": 2, "monitor.games": 0, "learning.precision": "float32"}
    keys |= {"selfplay.precision": "int8", "workers": 1}
    with mock.patch("training.sweeps.cluster.SITTING_SECONDS", 0):
        result = run_sweep("smoke", folder / "sweep", seeds=[5, 6], overrides=keys, ray=address)
    local = train("smoke", folder / "local", overrides=keys | {"seed": 6})
    losses = [
        [row["policy_loss"] for row in run.metrics] for run in [*result.runs["default"], local]
    ]
    assert losses[0] != losses[1] == losses[2]
    assert len(losses[0]) == 2


def waiting_for_cores(address):
    demands = get_cluster_status(address).resource_demands.ray_task_actor_demand
    return [bundle for demand in demands for bundle in demand.bundles_by_count]


def main(run):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    node = {"num_cpus": 1, "object_store_memory": 100_000_000}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        second = cluster.add_node(**node)
        flags = ["--config", "smoke", "--seed", 3, "--run-dir", run, "--ray", cluster.address]
        with (
            (run.parent / "log").open("w") as log,
            start("train", *flags, "--iterations", 10**6, stdout=log) as trainer,
        ):

            def rows():
                assert trainer.poll() is None, trainer.stderr.read()
                return RunFolder(run).read_metrics()

            def wait_for_workers(count):
                seen = len(rows())
                wait_for(lambda: [row["workers"] for row in rows()[seen:][-3:]] == [count] * 3)

            try:
                wait_for_workers(2)
                cluster.remove_node(second, allow_graceful=False)
                wait_for_workers(1)
                cluster.add_node(**node)
                wait_for_workers(2)
                trainer.send_signal(signal.SIGTERM)
                assert trainer.wait(60) == 143
            finally:
                trainer.kill()
        with cluster_module.connected(cluster.address):
            check_demand_and_versions(cluster.address)
        check_another_game(cluster.address)
        check_a_sweep(cluster.address, run.parent)
        benchmark.main(cluster.address, iterations=1, seeds=1, games=2, out=run.parent / "bench")
    finally:
        cluster.shutdown()

    assert Run(run).config.selfplay.precision == "auto"  # each worker chose for itself
    # The run goes on without the cluster.
    total = len(RunFolder(run).read_metrics()) + 2
    succeed("train", "--run-dir", run, "--iterations", total)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
