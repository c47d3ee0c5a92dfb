"""Connect Four against perfect play. The solver is `bitbully`, from the `bench` extra.

python -m benchmarks.connect4 pons SPEC... FOLDER    errors on Pascal Pons's six test sets
python -m benchmarks.connect4 perfect SPEC           games against perfect play
python -m benchmarks.connect4 positions FOLDER       makes the set that `stackers grade` ships
"""

import hashlib
import json
import random
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Annotated

import bitbully
from platformdirs import user_cache_path
from typer import Argument, Option

import agents
from agents.runtime.commands import run
from stackers_env import Board, Game, InputError
from stackers_env.io.files import parse_lines, read_text
from stackers_env.io.outputs import write_atomically
from stackers_env.records import parse_line
from training.evaluation.display import print_table, progress_bar

CONNECT4 = Game(7, 1, 6)
PONS_SETS = ("L3_R1", "L2_R1", "L2_R2", "L1_R1", "L1_R2", "L1_R3")
# Errors in percent at 600 simulations, read off the plots that AlphaZero.jl published.
ALPHAZERO_JL = {
    "AlphaZero.jl, tutorial": (0, 0, 2.8, 0, 2.1, 7.6),
    "AlphaZero.jl, best iteration for each set": (0, 0, 1.7, 0, 1.5, 6.3),
    "AlphaZero.jl, redesign": (0, 0.2, 2.3, 0.5, 1.1, 6.1),
}
DISCS = range(4, 36)
LEAST_MOVES_LEFT = 7  # A result that comes sooner is plain to a shallow search.

PonsFolder = Annotated[Path, Argument(help="It holds Pons's files, Test_L1_R1 to Test_L3_R1.")]
Seed = Annotated[int, Option(min=0)]


@cache
def solver() -> bitbully.BitBully:
    return bitbully.BitBully()


def move_scores(board: Board) -> dict[int, int]:
    """Pons's score of each move: positive if it wins, and further from 0 the sooner it ends."""
    return solver().score_all_moves(bitbully.Board(list(board.moves)))


def sign(score: int) -> int:
    return (score > 0) - (score < 0)


def move_values(scores: dict[int, int]) -> list[int | None]:
    return [sign(scores[peg]) if peg in scores else None for peg in range(CONNECT4.pegs)]


def read_pons(folder: Path, name: str) -> list[tuple[Board, int]]:
    def parse(line: str) -> tuple[Board, int]:
        board, fields = parse_line(line, CONNECT4)
        if "score" not in fields:
            raise InputError("it should be MOVES SCORE, such as 4453 -2")
        return board.unfinished(), fields["score"]

    path = folder / f"Test_{name}"
    return parse_lines(read_text(path), path, parse, CONNECT4)


def pons_values(name: str, positions: list[tuple[Board, int]]) -> list[list[int | None]]:
    """The value of every move. Solving takes minutes, so the user's cache folder keeps them."""
    content = json.dumps([(board.moves, score) for board, score in positions])
    digest = hashlib.sha256(content.encode()).hexdigest()[:16]
    path = user_cache_path("stackers-benchmarks") / f"pons-{name}-{digest}.json"
    if path.exists():
        return json.loads(path.read_text())
    values = []
    with progress_bar(len(positions), f"solving {name}", wanted=True) as step:
        for number, (board, score) in enumerate(positions, 1):
            scores = move_scores(board)
            if (best := max(scores.values())) != score:
                raise InputError(f"{name}, position {number}: its score is {best}, not {score}")
            values.append(move_values(scores))
            step()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps(values).encode())
    return values


def error_rate(agent: agents.Agent, boards: list[Board], values: list[list[int | None]]) -> float:
    pegs = agent.choose_pegs(boards, range(len(boards)))
    errors = sum(
        row[peg] < max(value for value in row if value is not None)
        for peg, row in zip(pegs, values, strict=True)
    )
    return errors / len(boards)


def pons(specs: list[str], folder: PonsFolder) -> None:
    """The share of all positions in which an agent's move has a worse result than the best."""
    sets = {name: read_pons(folder, name) for name in PONS_SETS}
    players = [agents.load(spec) for spec in specs]
    rows = {player.name: [] for player in players}
    for name, positions in sets.items():
        boards, values = [board for board, _ in positions], pons_values(name, positions)
        for player in players:
            rows[player.name].append(100 * error_rate(player, boards, values))
    print_table(
        ["errors", *PONS_SETS],
        ([name, *(f"{x:.1f}%" for x in rates)] for name, rates in (rows | ALPHAZERO_JL).items()),
    )
    print("AlphaZero.jl's figures are at 600 simulations, with no tactics and no proofs.")


def defence(board: Board, played: Counter[tuple[int, ...]], rng: random.Random) -> int:
    """A perfect move: the quickest win, else a draw, else the longest resistance.

    While the game repeats an earlier one, it takes the least played reply that keeps the result
    and is within one turn of the best. `played` counts how the earlier games began.
    """
    scores = move_scores(board)
    best = max(scores.values())
    lowest = best - 1 if played[board.moves] else best
    pegs = sorted(peg for peg, x in scores.items() if x >= lowest and sign(x) == sign(best))
    rng.shuffle(pegs)
    return min(pegs, key=lambda peg: (played[(*board.moves, peg)], -scores[peg]))


def perfect(spec: str, games: Annotated[int, Option(min=1)] = 20, seed: Seed = 0) -> None:
    """The agent moves first from the empty board, which is a win until its first slip."""
    rng, played, ends = random.Random(seed), Counter(), []
    with agents.load(spec, seed) as agent:
        for _ in range(games):
            board = Board(CONNECT4)
            while not board.is_over:
                peg = defence(board, played, rng) if board.to_move else agent(board)
                board = board.play(peg)
            played.update(board.moves[:length] for length in range(len(board.moves) + 1))
            ends.append(board)
            result = {0: "win ", None: "draw", 1: "loss"}[board.winner]
            print(result, "".join(str(peg + 1) for peg in board.moves), flush=True)
    winners = Counter(board.winner for board in ends)
    print(
        f"{spec} wins {winners[0]} of {games}, draws {winners[None]} and loses {winners[1]}. "
        f"{len({board.moves for board in ends})} games are distinct."
    )


def random_position(discs: int, rng: random.Random) -> Board:
    """From a game of its own, in which both sides win, block and avoid giving a win."""
    while True:
        board = Board(CONNECT4)
        while len(board.moves) < discs and not board.is_over:
            board = board.play(rng.choice(board.sensible_moves()))
        if not board.is_over:
            return board


def needs_judgement(board: Board, scores: dict[int, int]) -> bool:
    """Whether the best result is far off, and so is that of some wrong move."""
    position, best = bitbully.Board(list(board.moves)), max(scores.values())

    def is_far_off(score: int) -> bool:
        return solver().score_to_moves_left(score, position) >= LEAST_MOVES_LEFT

    return is_far_off(best) and any(sign(x) < sign(best) and is_far_off(x) for x in scores.values())


def mirrored(board: Board) -> Board:
    return Board.from_moves([CONNECT4.pegs - 1 - peg for peg in board.moves], CONNECT4)


def positions(
    folder: PonsFolder,
    out: Path = Path("runs/connect4.jsonl"),
    count: Annotated[int, Option(min=1, max=5000)] = 1000,
    seed: Seed = 0,
) -> None:
    """Positions with every move valued. None is in Pons's sets or repeats, even mirrored."""
    seen = {board for name in PONS_SETS for board, _ in read_pons(folder, name)}
    rng, lines = random.Random(seed), []
    out.parent.mkdir(parents=True, exist_ok=True)
    while len(lines) < count:
        board = random_position(DISCS[len(lines) % len(DISCS)], rng)
        if board in seen or mirrored(board) in seen or len(board.sensible_moves()) < 2:
            continue
        seen.add(board)
        if needs_judgement(board, scores := move_scores(board)):
            position = {"moves": board.moves, "values": move_values(scores)}
            lines.append(json.dumps(position, separators=(",", ":")) + "\n")
    write_atomically(out, "".join(lines).encode())
    print(f"Wrote {count:,} positions to {out}")


if __name__ == "__main__":
    commands = {command.__name__: command for command in (pons, perfect, positions)}
    name = sys.argv[1] if len(sys.argv) > 1 else ""
    if name in commands:
        run(commands[name], sys.argv[2:], f"python -m benchmarks.connect4 {name}")
    else:
        print(__doc__)
        sys.exit(0 if name in ("-h", "--help") else 2)
