"""The whole of AlphaZero in one file, on the public environment and torch alone.

    python -m examples.alphazero
    stackers evaluate python:examples.alphazero:agent tactical

A network guesses each position's best moves and its value. A search guided by those guesses plays
better than the network alone, so the network is trained to predict what the search found, and how
the game ended. That improves the search, and so on.
"""

import argparse
import math
import time
from collections import deque
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from stackers_env import LINES, Board, observe, symmetry

SAVED = Path("runs/examples/alphazero.pt")

GAMES = 128  # played side by side, so that the network sees batches
SIMULATIONS = 40  # for each move of self-play
C_PUCT = 1.5  # how far the search trusts the network's policy over the values that it has found
NOISE_ALPHA, NOISE_SHARE = 0.6, 0.25  # of the Dirichlet noise that makes the root try new moves
SAMPLED_MOVES = 10  # so many first moves are drawn by visit count, and then the best is played
WINDOW, BATCH, STEPS_A_MOVE = 60_000, 256, 3

Sample = tuple[np.ndarray, np.ndarray, float]  # an observation, a policy and a value


class Network(nn.Module):
    """Observations `[n, 128]` to policy logits `[n, 16]` and values `[n]` from -1 to 1."""

    def __init__(self, width: int = 128) -> None:
        super().__init__()
        self.register_buffer("lines", torch.zeros(76, 64).scatter(1, torch.tensor(LINES), 1.0))
        self.body = nn.Sequential(
            nn.Linear(9 * 64, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.policy, self.value = nn.Linear(width, 16), nn.Linear(width, 1)
        self.cell_policy = nn.Sequential(nn.Linear(12, 16), nn.ReLU(), nn.Linear(16, 1))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        discs = observations.view(-1, 2, 64)
        empty = 1 - discs.sum(1, keepdim=True)
        playable = empty * (1 - nn.functional.pad(empty[..., :-16], (16, 0)))
        # What a convolution is to Go, lines are here: each empty cell is told how many unblocked
        # lines through it hold one, two and three of each side's discs.
        counts = discs @ self.lines.T
        unblocked = counts * (counts.flip(1) == 0)
        cells = torch.cat([(unblocked == n).float() for n in (1, 2, 3)], 1) @ self.lines * empty
        hidden = self.body(torch.cat([discs, playable, cells], 1).flatten(1))

        # Every peg is also rated by one small network, from its next cell and the cell above.
        above = nn.functional.pad(cells[..., 16:], (0, 16))
        pegs = (torch.cat([cells, above], 1) * playable).view(-1, 12, 4, 16).sum(2)
        logits = self.policy(hidden) + self.cell_policy(pegs.mT).squeeze(2)
        return logits, self.value(hidden).squeeze(1).tanh()


class Node:
    """A position in the search tree. Values are for the player to move there."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.prior: dict[int, float] = {}  # empty until the network has been asked
        self.children: dict[int, Node] = {}
        self.visit_count = 0
        self.value_sum = 0.0

    def value(self) -> float:
        return self.value_sum / self.visit_count

    def select(self) -> "Node":
        """PUCT: a move's value, plus a bonus for being likely and little tried."""
        bonus, untried = C_PUCT * math.sqrt(self.visit_count), self.value() - 0.2

        def score(peg: int) -> float:
            if child := self.children.get(peg):
                return -child.value() + bonus * self.prior[peg] / (1 + child.visit_count)
            return untried + bonus * self.prior[peg]

        peg = max(self.prior, key=score)
        if peg not in self.children:
            self.children[peg] = Node(self.board.play(peg))
        return self.children[peg]

    def policy(self) -> np.ndarray:
        """The share of the visits that each peg got."""
        visits = np.zeros(16, np.float32)
        for peg, child in self.children.items():
            visits[peg] = child.visit_count
        return visits / visits.sum()


def descend(root: Node) -> list[Node]:
    """The path to a position that is new, or where the game is over."""
    path = [root]
    while path[-1].prior:
        path.append(path[-1].select())
    return path


def back_up(path: list[Node], value: float) -> None:
    for node in reversed(path):
        node.visit_count += 1
        node.value_sum += value
        value = -value  # what is good for one player is bad for the other


def final_value(board: Board) -> float:
    """Of a finished game, for the player who would move next: a row is always the other's."""
    return 0.0 if board.winner is None else -1.0


@torch.no_grad()
def simulate(network: Network, roots: list[Node]) -> None:
    """One simulation in each tree, with one call of the network for all their leaves."""
    waiting = []
    for path in map(descend, roots):
        if path[-1].board.is_over:
            back_up(path, final_value(path[-1].board))
        else:
            waiting.append(path)
    if waiting:
        logits, values = network(torch.as_tensor(np.array([observe(p[-1].board) for p in waiting])))
        for path, odds, value in zip(
            waiting, logits.softmax(1).tolist(), values.tolist(), strict=True
        ):
            legal = path[-1].board.legal_moves
            total = sum(odds[peg] for peg in legal) + 1e-30
            path[-1].prior = {peg: odds[peg] / total for peg in legal}
            back_up(path, value)


def search(
    network: Network, boards: list[Board], simulations: int, rng: np.random.Generator | None = None
) -> list[Node]:
    """Monte Carlo tree search of each board. With `rng`, the roots explore."""
    roots = [Node(board) for board in boards]
    simulate(network, roots)
    for root in roots if rng else ():
        noise = rng.dirichlet([NOISE_ALPHA] * len(root.prior)).tolist()
        for peg, extra in zip(root.prior, noise, strict=True):
            root.prior[peg] += NOISE_SHARE * (extra - root.prior[peg])
    for _ in range(simulations):
        simulate(network, roots)
    return roots


def play_move(network: Network, games: list[list[Node]], rng: np.random.Generator) -> list[Sample]:
    """One move in every game. Returns the samples of those that ended, and starts them again.

    A game is the root of each search so far, and then a new node for its current position.
    """
    samples = []
    roots = search(network, [game[-1].board for game in games], SIMULATIONS, rng)
    for game, root in zip(games, roots, strict=True):
        policy = root.policy()
        peg = rng.choice(16, p=policy) if len(game) <= SAMPLED_MOVES else policy.argmax()
        game[-1:] = root, Node(root.board.play(peg))
        for child in root.children.values():
            child.children.clear()  # only the visit counts are needed from now on
        if game[-1].board.is_over:
            result = final_value(game[-1].board)
            for node in reversed(game[:-1]):
                result = -result
                # One result is a noisy measure of a position, so the search's value steadies it.
                samples.append((observe(node.board), node.policy(), (result + node.value()) / 2))
            game[:] = [Node(Board())]
    return samples


def loss(network: Network, window: deque[Sample], rng: np.random.Generator) -> Tensor:
    """On a random batch, in a random one of the board's eight orientations."""
    batch, turn = (
        [window[index] for index in rng.integers(len(window), size=BATCH)],
        rng.integers(8),
    )
    observations, policies, values = (
        np.array(part, np.float32) for part in zip(*batch, strict=True)
    )
    logits, guesses = network(torch.as_tensor(symmetry.transform_observation(observations, turn)))
    targets = torch.as_tensor(symmetry.transform_policy(policies, turn))
    value_loss = nn.functional.mse_loss(guesses, torch.as_tensor(values))
    return nn.functional.cross_entropy(logits, targets) + value_loss


def train(minutes: float, moves: float, seed: int) -> None:
    """Until either limit is reached."""
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), Network()
    optimiser = torch.optim.AdamW(network.parameters(), lr=2e-3, weight_decay=0.05)
    games, window = [[Node(Board())] for _ in range(GAMES)], deque[Sample](maxlen=WINDOW)
    end, played = time.monotonic() + 60 * minutes, 0
    while time.monotonic() < end and played < moves:
        window.extend(play_move(network, games, rng))
        played += GAMES
        for step in range(STEPS_A_MOVE if window else 0):
            optimiser.zero_grad()
            (total := loss(network, window, rng)).backward()
            optimiser.step()
            if step == 0 and played % (100 * GAMES) == 0:
                print(f"{played:,} moves, loss {total.item():.3f}", flush=True)
    SAVED.parent.mkdir(parents=True, exist_ok=True)
    torch.save(network.state_dict(), SAVED)


@cache
def trained() -> Network:
    torch.set_num_threads(1)
    network = Network()
    network.load_state_dict(torch.load(SAVED))
    return network


def agent(board: Board, simulations: int = 400) -> int:
    [root] = search(trained(), [board], simulations)
    return int(root.policy().argmax())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--moves", type=int, default=math.inf)
    parser.add_argument("--seed", type=int, default=0)
    torch.set_num_threads(1)  # more only slow a network this small
    train(**vars(parser.parse_args()))
    print(f"Saved {SAVED}")
