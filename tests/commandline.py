"""Runs the `stackers` command as a user would."""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
STACKERS = [sys.executable, "-P", "-m", "stackers_env"]
SMOKE = ["--config", "smoke", "--workers", "1", "--seed", "3"]
LIBRARIES = ["torch._dynamo", "numba", "gymnasium", "scipy.stats", "matplotlib.figure", "typer"]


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


def _as_the_command(arguments, variables, cwd, streams):
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR), number)
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(cwd)
    sys.stdin, sys.argv = os.fdopen(0), ["stackers", *map(str, arguments)]
    runpy.run_module("stackers_env", run_name="__main__", alter_sys=True)


def _forked(arguments, typed, cwd="."):
    """In a copy of a process that has imported the slowest libraries, and none of our code."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(LIBRARIES)
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "errors")]
        for path, text in zip(streams, [typed, "", ""], strict=True):
            path.write_text(text)
        given = arguments, environment(), Path(cwd).resolve(), streams
        process = context.Process(target=_as_the_command, args=given)
        process.start()
        process.join(600)
        process.kill()
        return process.exitcode, streams[1].read_text(), streams[2].read_text()


def _afresh(arguments, typed, **options):
    with start(*arguments, stdin=subprocess.PIPE, **options) as process:
        output, errors = process.communicate(typed, timeout=600)
    return process.returncode, output, errors


def _run(arguments, typed, options):
    can_fork = sys.platform == "linux" and options.keys() <= {"cwd"}
    status, output, errors = (_forked if can_fork else _afresh)(arguments, typed, **options)
    assert "Traceback" not in errors, errors
    return status, output, errors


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
