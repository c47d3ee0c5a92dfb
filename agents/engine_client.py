"""Another program as an agent, over the line protocol."""

import os
import queue
import shlex
import shutil
import signal
import subprocess
import threading
import weakref
from contextlib import suppress
from typing import IO

from agents.base import Agent, ForfeitError
from stackers_env.board import Board, legal_peg

_LONGEST_LINE = 1000


def _pass_lines(output: IO[bytes], lines: queue.Queue[bytes]) -> None:
    """Runs on a thread, since a read cannot time out. An empty line stands for the end."""
    with output, suppress(queue.Full):
        while line := output.readline(_LONGEST_LINE):
            lines.put_nowait(line)
        lines.put_nowait(b"")


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)  # its own children too
        process.kill()
    process.wait()
    if process.stdin:
        process.stdin.close()


class _Process:
    def __init__(self, arguments: list[str]) -> None:
        pipe = subprocess.PIPE
        process = subprocess.Popen(arguments, 0, stdin=pipe, stdout=pipe, start_new_session=True)
        self._input = process.stdin
        self._lines: queue.Queue[bytes] = queue.Queue(maxsize=100)
        self.kill = weakref.finalize(self, _kill, process)  # also runs when Python exits
        threading.Thread(
            target=_pass_lines, args=(process.stdout, self._lines), daemon=True
        ).start()

    def ask(self, question: str, seconds: float) -> str:
        assert self._input
        try:
            self._input.write(f"{question}\n".encode())
            answer = self._lines.get(timeout=seconds)
        except queue.Empty:
            raise ValueError(f"no answer within {seconds:g} seconds") from None
        except OSError:
            answer = b""
        if not answer:
            raise ValueError("it exited")
        return answer.decode("utf-8-sig", "replace").strip()


class Engine(Agent):
    """The program starts when it is first needed, and again after each forfeit."""

    def __init__(self, command: str, timeout: float) -> None:
        super().__init__()
        try:
            self._arguments = shlex.split(command)
        except ValueError as error:
            raise ValueError(f"cannot read the engine command {command!r}: {error}") from None
        program = os.path.expanduser(self._arguments[0]) if self._arguments else ""
        if not shutil.which(program):
            raise ValueError(f"cannot run the engine {program!r}: no such program")
        self._arguments[0] = program
        self._timeout = timeout
        self._process: _Process | None = None

    def _choose(self, board: Board, seed: int) -> int:
        process = self._process = self._process or _Process(self._arguments)
        try:
            return legal_peg(board, process.ask(" ".join(map(str, board.moves)), self._timeout))
        except ValueError as error:
            self.close()
            raise ForfeitError(f"the engine {self._arguments[0]} failed: {error}") from None

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_process": None}
