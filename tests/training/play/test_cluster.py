import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from commandline import environment
from platformdirs import user_cache_path

from training.runs.folder import RunFolder


def loopback_only():
    """A command prefix under which only 127.0.0.1 exists. Ray probes the network when it starts."""
    for flags in (["--net"], ["--net", "--map-root-user"]):
        prefix = ["unshare", *flags, "--", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        if shutil.which("unshare") and not subprocess.run([*prefix, "true"]).returncode:
            return prefix
    pytest.skip("no network namespace: this needs Linux, `unshare`, `ip` and the right to use them")


@pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")
@pytest.mark.slow
def test_a_run_outlives_a_node_and_uses_a_new_one(tmp_path):
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")  # turns off Ray's cloud probe
    variables = environment() | {
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(user_cache_path()),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    scenario = [sys.executable, Path(__file__).with_name("cluster_scenario.py"), tmp_path / "run"]
    subprocess.run([*loopback_only(), *scenario], env=variables, check=True)
    rows = RunFolder(tmp_path / "run").read_metrics()
    assert [row["iteration"] for row in rows] == list(range(1, len(rows) + 1))
    assert rows[-1]["policy_loss"] < rows[0]["policy_loss"]
    assert rows[-1]["value_loss"] < rows[0]["value_loss"]
