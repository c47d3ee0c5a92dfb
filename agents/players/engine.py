"""Another program as an agent, over the line protocol."""

import os
import queue
import shlex
import shutil
import signal
import subprocess
import threading
import time
import weakref
from contextlib import suppress
from typing import IO

from agents.players.base import Agent, ForfeitError
from stackers_env.errors import InputError
from stackers_env.games.interface import AnyGame, State

_LONGEST_LINE = 1000
_CANNOT_EXECUTE = (126, 127)  # the statuses with which a shell or `env` says so
_START_SECONDS = 0.1
# Lines carry no number, so a spare one can be told from an answer only by when it comes.
_QUIET_AFTER_FIRST_ANSWER = 0.25  # seconds
_QUIET_AFTER_ANSWER = 0.002


def split_command(command: str, is_windows: bool = os.name == "nt") -> list[str]:
    """As a shell would. On Windows a backslash is part of a path, and escapes nothing."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if is_windows or command.lstrip("\"' ")[1:3] == ":\\":
        words.escape = ""
    try:
        return list(words)
    except ValueError as error:
        raise InputError(f"cannot read the engine command {command!r}: {error}") from None


def _pass_lines(output: IO[bytes], lines: queue.Queue[str | None]) -> None:
    """Runs on a thread, since a read cannot time out. `None` stands for the end."""
    with output, suppress(queue.Full):
        while line := output.readline(_LONGEST_LINE):
            if text := line.decode("utf-8-sig", "replace").strip():
                lines.put_nowait(text)
        lines.put_nowait(None)


def _kill(process: subprocess.Popen[bytes], parent: int) -> None:
    if os.getpid() != parent:  # a fork must leave its parent's engine alone
        return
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
        self._process, self.parent = process, os.getpid()
        self._lines: queue.Queue[str | None] = queue.Queue(maxsize=100)
        self._quiet = _QUIET_AFTER_FIRST_ANSWER
        self.kill = weakref.finalize(self, _kill, process, self.parent)  # also when Python exits
        threading.Thread(
            target=_pass_lines, args=(process.stdout, self._lines), daemon=True
        ).start()

    def status(self) -> int | None:
        """Its exit status, if it is about to have one."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(_START_SECONDS)
        return None

    def ask(self, question: str, seconds: float) -> str:
        assert self._process.stdin
        self._expect_silence(0)
        with suppress(OSError):  # if it has exited, the reader will say so
            self._process.stdin.write(f"{question}\n".encode())
        answer = self._next_line(seconds)
        self._expect_silence(self._quiet)
        self._quiet = _QUIET_AFTER_ANSWER
        return answer

    def _next_line(self, seconds: float) -> str:
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            with suppress(queue.Empty):
                line = self._lines.get(timeout=0.1)  # on Windows, Ctrl-C does not end a wait
                if line is None:
                    status = self.status()
                    raise InputError(f"it exited with status {status}" if status else "it exited")
                return line
        raise InputError(f"no answer within {seconds:g} seconds")

    def _expect_silence(self, seconds: float) -> None:
        with suppress(queue.Empty):
            if self._lines.get(timeout=seconds) is not None:
                raise InputError("it wrote more than one line for a move")
            self._lines.put(None)


class Engine(Agent):
    """The program starts when it is needed: once for each thread, and again after a forfeit."""

    is_thread_safe = True

    def __init__(self, command: str, timeout: float) -> None:
        super().__init__()
        program, *rest = split_command(command) or [""]
        self._arguments = [os.path.expanduser(program), *rest]
        self._timeout = timeout
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        if not shutil.which(self._arguments[0]):
            exists = os.path.isfile(self._arguments[0]) and os.path.dirname(self._arguments[0])
            raise self._cannot_run("it is not executable" if exists else "no such program")

    def warm_up(self, game: AnyGame | None = None) -> None:
        """Start it now, so that a program that cannot run is refused before any game."""
        process = self._take()
        if (status := process.status()) in _CANNOT_EXECUTE:
            process.kill()
            raise self._cannot_run(f"it exited at once with status {status}")
        self._idle.append(process)

    def _cannot_run(self, reason: object) -> InputError:
        program, first_line = self._arguments[0], b""
        with suppress(OSError), open(shutil.which(program) or "", "rb") as file:
            first_line = file.readline(_LONGEST_LINE)
        if first_line.startswith(b"#!") and first_line.endswith(b"\r\n"):
            reason = "its #! line has a Windows line end (CRLF). Save it with LF line ends"
        elif first_line.startswith(b"#!"):
            reason = f"{reason} (it starts with {first_line.decode(errors='replace').strip()})"
        return InputError(f"cannot run the engine {program}: {reason}")

    def _take(self) -> _Process:
        with suppress(IndexError):
            while (process := self._idle.pop()).parent != os.getpid():
                pass
            return process
        try:
            return _Process(self._arguments)
        except OSError as error:
            raise self._cannot_run(error.strerror) from None

    def _choose(self, board: State, seed: int) -> int:
        try:
            process = self._take()
        except InputError as error:
            raise ForfeitError(str(error)) from None
        self._busy.add(process)
        try:
            answer = process.ask(" ".join(map(str, board.moves)), self._timeout)
            # The protocol's numbers are actions, even where the rules name their moves by numbers.
            peg = board.action_of(int(answer) if answer.isdecimal() else answer)
        except BaseException as error:
            process.kill()  # or its late answer would be taken for the next move
            if isinstance(error, InputError):
                raise ForfeitError(f"the engine {self._arguments[0]} failed: {error}") from None
            raise
        finally:
            self._busy.discard(process)
        self._idle.append(process)
        return peg

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for process in [*idle, *self._busy.copy()]:
            process.kill()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_idle": [], "_busy": set()}
