"""A network together with its features, in tensor operations alone, so that it can be exported.

`LineFeatures` says in matrices what `features.py` says in bits. A test holds the two equal.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from agents._support.archive import Arrays
from agents.network.config import NetworkConfig
from agents.network.features import SIZES
from agents.network.modules import for_inference, network_inputs
from stackers_env.board import Board
from stackers_env.compiled.rules import discs_of
from stackers_env.geometry import CELLS, LINES, PEGS


def _raised(cells: Tensor, bottom: float = 0.0) -> Tensor:
    return functional.pad(cells[:, :-PEGS], (PEGS, 0), value=bottom)


def lowered(cells: Tensor) -> Tensor:
    return functional.pad(cells[:, PEGS:], (0, PEGS))


def playable_cells(taken: Tensor) -> Tensor:
    return _raised(taken, bottom=1.0) - taken


def line_matrix() -> Tensor:
    """`[76, 64]`: 1 where a line holds a cell."""
    return torch.zeros(len(LINES), CELLS).scatter(1, torch.tensor(LINES), 1.0)


def _one_hot(index: Tensor, size: int) -> Tensor:
    return (index[:, None] == torch.arange(size)).float()


def _count(cells: Tensor, most: int) -> Tensor:
    return cells.sum(1).clamp(max=most)


class LineFeatures(nn.Module):
    """Observations `[n, 128]` to the `lines` inputs. Every set of cells is `[n, 64]`, 0 or 1."""

    lines: Tensor  # [76, 64]
    third_level: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("lines", line_matrix())
        self.register_buffer("third_level", (torch.arange(CELLS) // PEGS == 2).float())

    def forward(self, observations: Tensor) -> Tensor:
        me, you = observations[:, :CELLS], observations[:, CELLS:]
        playable = playable_cells(me + you)
        mine, yours = self._side(me, you, playable), self._side(you, me, playable)
        sides = [block for pair in zip(mine, yours, strict=True) for block in pair]
        counts = self._counts(observations.sum(1), mine[0], yours[0])
        return torch.cat([observations, playable, *sides, *counts], 1)

    def _side(self, me: Tensor, you: Tensor, playable: Tensor) -> list[Tensor]:
        """Winning cells, crossings, open lines and peg facts."""
        empty, third = 1 - me - you, self.third_level

        def per_line(cells: Tensor) -> Tensor:
            return cells @ self.lines.T

        def lines_through(chosen: Tensor) -> Tensor:
            return chosen.float() @ self.lines * empty

        singles, pairs, triples = ((per_line(me) == n) & (per_line(you) == 0) for n in (1, 2, 3))
        wins = lines_through(triples) > 0
        makers = lines_through(pairs)
        gaps_on_third = per_line(empty * third)
        odd_makers = lines_through(pairs & (gaps_on_third == 1)) * (1 - third)
        odd_makers = odd_makers + lines_through(pairs & (gaps_on_third == 2))
        forcing = (
            lowered(wins.float())
            + _raised(me) * _raised(_raised(me)) * third
            + lines_through(pairs & (per_line(playable) == 2))
        )
        facts = (forcing, makers, odd_makers, lowered(makers), lowered(odd_makers))
        pegs = [(cells * playable).unflatten(1, (4, PEGS)).sum(1) > 0 for cells in facts]
        blocks = wins, makers > 1, torch.cat([singles, pairs], 1), torch.cat(pegs, 1)
        return [block.float() for block in blocks]

    def _counts(self, discs: Tensor, my_wins: Tensor, your_wins: Tensor) -> list[Tensor]:
        second, third = discs % 2, self.third_level
        mine, yours = my_wins * (1 - _raised(your_wins)), your_wins * (1 - _raised(my_wins))
        my_odd = _count(mine * (1 - yours) * third, 3)
        your_odd = _count(yours * (1 - mine) * third, 3)
        shared_odd = _count(mine * yours * third, 2)
        my_even, your_even = _count(mine * (1 - third), 2), _count(yours * (1 - third), 2)
        return [
            _one_hot(16 * second + (discs / 4).floor().clamp(max=15), 2 * 16),
            _one_hot(((second * 4 + my_odd) * 4 + your_odd) * 3 + shared_odd, 2 * 4 * 4 * 3),
            _one_hot((second * 3 + my_even) * 3 + your_even, 2 * 3 * 3),
        ]


def from_observations(design: NetworkConfig, weights: Arrays) -> tuple[nn.Module, str, Tensor]:
    """The module, what its input is, and an example. A user's own features cannot be included."""
    network, discs = for_inference(design, weights), discs_of([Board(), Board()])
    if design.features not in SIZES:
        return network, "features", network_inputs(design, discs).float()
    if design.features == "lines":
        network = nn.Sequential(LineFeatures(), network).eval()
    return network, "observations", torch.zeros(len(discs), SIZES["discs"])
