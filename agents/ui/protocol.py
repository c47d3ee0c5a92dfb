"""Our end of the line protocol: the moves so far come in on one line, and a peg goes out."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from agents.players.spec import load
from stackers_env.errors import InputError
from stackers_env.games.gravity.notation import MAX_TEXT_LENGTH
from stackers_env.games.interface import Moves


@contextmanager
def _private_output() -> Iterator[TextIO]:
    """Standard output for answers alone. Whatever an agent prints goes to standard error."""
    sys.stdout.flush()
    with open(os.dup(1), "w", buffering=1, encoding="utf-8") as answers:
        os.dup2(2, 1)
        yield answers


def _moves_in(line: bytes, actions: int) -> Moves:
    """The protocol's numbers are actions, even where the rules name their moves by numbers."""
    words = line.split()
    if len(line) <= MAX_TEXT_LENGTH and all(w.isdigit() and int(w) < actions for w in words):
        return [*map(int, words)]
    return line.decode(errors="replace")


def serve(spec: str, seed: int, game: str | None = None, trust: bool = False) -> bool:
    """Answer every line of standard input. False if any answer was an error."""
    all_well = True
    with _private_output() as answers, load(spec, seed, game=game, trust=trust) as agent:
        played = agent.game_for()
        while line := sys.stdin.buffer.readline(2 * MAX_TEXT_LENGTH):
            rest = line
            while rest and not rest.endswith(b"\n"):  # an overlong line still gets one answer
                rest = sys.stdin.buffer.readline(MAX_TEXT_LENGTH)
            try:
                print(agent(played.read(_moves_in(line, played.actions))), file=answers)
            except InputError as error:
                print("error:", *str(error).split(), file=answers)  # on one line, whatever it is
                all_well = False
    return all_well
