"""Our end of the line protocol: the moves so far come in on one line, and a peg goes out."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from agents.players.spec import load
from stackers_env.errors import InputError
from stackers_env.games.lookup import board_after
from stackers_env.notation import MAX_TEXT_LENGTH


@contextmanager
def _private_output() -> Iterator[TextIO]:
    """Standard output for answers alone. Whatever an agent prints goes to standard error."""
    sys.stdout.flush()
    with open(os.dup(1), "w", buffering=1, encoding="utf-8") as answers:
        os.dup2(2, 1)
        yield answers


def serve(spec: str, seed: int, game: str | None = None, trust: bool = False) -> bool:
    """Answer every line of standard input. False if any answer was an error."""
    all_well = True
    with _private_output() as answers, load(spec, seed, game=game, trust=trust) as agent:
        while line := sys.stdin.buffer.readline(2 * MAX_TEXT_LENGTH):
            rest = line
            while rest and not rest.endswith(b"\n"):  # an overlong line still gets one answer
                rest = sys.stdin.buffer.readline(MAX_TEXT_LENGTH)
            try:
                print(
                    agent(board_after(line.decode(errors="replace"), agent.game_for())),
                    file=answers,
                )
            except InputError as error:
                print("error:", *str(error).split(), file=answers)  # on one line, whatever it is
                all_well = False
    return all_well
