"""Makes positions of 24 to 31 discs to grade with, and has the yardstick check a sample of it."""

import json
import random
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import agents
from agents.classic import Solver
from agents.runtime.commands import run
from stackers_env import Board

PLAYERS = (
    *("alphabeta,depth=2", "alphabeta,depth=3", "alphabeta,depth=4"),
    *(f"pretrained-v1,sims={sims},solve=off" for sims in (0, 16)),
)
DISCS = range(24, 32)
NODES_FOR_THE_VALUE, NODES_FOR_ALL_MOVES = 4_000_000, 30_000_000
LAPSES = 0.08  # how often a player makes any sensible move


def position(number: int, players: list[agents.Agent]) -> Board:
    """From a game between two of the players, with no win at once and no forced move."""
    rng = random.Random(number)
    while True:
        board, pair = Board(), rng.choices(players, k=2)
        while len(board.moves) < DISCS[number % len(DISCS)] and not board.is_over:
            is_random = len(board.moves) < 4 or rng.random() < LAPSES
            peg = rng.choice(board.sensible_moves()) if is_random else pair[board.to_move](board)
            board = board.play(peg)
        pegs = board.sensible_moves()
        if len(pegs) > 1 and not board.play(pegs[0]).is_over:
            return board


def solve(board: Board) -> dict:
    value = Solver(NODES_FOR_THE_VALUE).value(board)
    if value == -1:
        return {"fate": "no choice"}
    values = {} if value is None else Solver(NODES_FOR_ALL_MOVES, table_bits=22).move_values(board)
    if value is None or None in values.values():
        return {"fate": "too hard"}
    if len({values[peg] for peg in board.sensible_moves()}) == 1:
        return {"fate": "no choice"}
    return {"fate": "kept", "values": [values.get(peg) for peg in range(16)]}


def main(out: Path = Path("runs/middle.jsonl"), count: int = 300, peer: str = "") -> None:
    """PEER, such as "./yardstick solve 20000000", solves every tenth position again.

    The same command goes on from where it stopped.
    """
    log = out.with_suffix(".log")
    log.parent.mkdir(parents=True, exist_ok=True)
    log.touch()
    tried = [json.loads(line) for line in log.read_text().splitlines()]
    players = [agents.load(spec) for spec in PLAYERS]
    while sum(each["fate"] == "kept" for each in tried) < count:
        board = position(len(tried), players)
        tried.append({"moves": board.moves} | solve(board))
        with log.open("a") as file:
            file.write(json.dumps(tried[-1]) + "\n")
    kept = [{k: each[k] for k in ("moves", "values")} for each in tried if each["fate"] == "kept"]
    out.write_text("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in kept))
    for discs in DISCS:
        print(discs, dict(Counter(each["fate"] for each in tried if len(each["moves"]) == discs)))
    print("all", dict(Counter(each["fate"] for each in tried)))
    if peer:
        sample = kept[::10]
        lines = "".join(" ".join(map(str, each["moves"])) + "\n" for each in sample)
        theirs = subprocess.check_output(shlex.split(peer), input=lines, text=True).split()
        pairs = zip(theirs, (value for each in sample for value in each["values"]), strict=True)
        verdicts = ("unknown" if a == "?" else a == str(b) for a, b in pairs if b is not None)
        print(f"The peer agrees, on the moves of {len(sample)}: {dict(Counter(verdicts))}")


if __name__ == "__main__":
    run(main)
