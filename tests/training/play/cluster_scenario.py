"""Trains on a real Ray cluster while nodes come and go. `test_cluster.py` runs it, offline."""

import signal
import socket
import sys
from pathlib import Path

from commandline import start, succeed, wait_for
from ray.cluster_utils import Cluster

from training.runs.folder import RunFolder


def main(run):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    node = {"num_cpus": 1, "object_store_memory": 100_000_000}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        second = cluster.add_node(**node)
        flags = ["--config", "smoke", "--run-dir", run, "--ray", cluster.address]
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
                # The policy loss can stay flat for the first 50 iterations.
                wait_for(lambda: len(rows()) >= 150)
                trainer.send_signal(signal.SIGTERM)
                assert trainer.wait(60) == 143
            finally:
                trainer.kill()
    finally:
        cluster.shutdown()

    # The run goes on without the cluster.
    total = len(RunFolder(run).read_metrics()) + 2
    succeed("train", "--run-dir", run, "--iterations", total)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
