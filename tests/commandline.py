"""Runs the `stackers` command as a user would."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
STACKERS = [sys.executable, "-P", "-m", "stackers_env"]
SMOKE = ["--config", "smoke", "--workers", "1", "--seed", "3"]


def environment():
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])}


@contextmanager
def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*STACKERS, *map(str, arguments)]
    with subprocess.Popen(command, env=environment(), **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def _run(arguments, typed, options):
    with start(*arguments, stdin=subprocess.PIPE, **options) as process:
        output, errors = process.communicate(typed, timeout=600)
    assert "Traceback" not in errors, errors
    return process.returncode, output, errors


def succeed(*arguments, typed="", **options):
    status, output, errors = _run(arguments, typed, options)
    assert status == 0, errors
    return output


def fail(*arguments, typed="", **options):
    status, output, errors = _run(arguments, typed, options)
    assert status > 0, output
    return errors or output


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)
