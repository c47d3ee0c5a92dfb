import os
import shutil

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def smoke_run(tmp_path_factory):
    """A finished run. Tests that change it take `run_copy`."""
    import training  # the environments' tests also run where its libraries are not installed

    folder = tmp_path_factory.mktemp("runs") / "smoke"
    return training.train("smoke", folder, overrides={"workers": 1, "seed": 3}).path


@pytest.fixture
def run_copy(smoke_run, tmp_path):
    return shutil.copytree(smoke_run, tmp_path / "run")
