import os
import shutil
import signal

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")

# A background job ignores Ctrl-C, and nohup a hang-up. The commands that the tests stop with these
# would inherit that, but they do not inherit a handler.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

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
