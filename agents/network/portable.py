"""A network together with its features, in tensor operations alone, so that it can be exported.

These modules say in matrices what `features.py` says in bits. A test holds the two equal.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from agents._support.archive import Arrays
from agents.network import patterns
from agents.network.config import NetworkConfig
from agents.network.features import SIZES
from agents.network.modules import example_inputs, for_inference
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


def _and_above(cells: Tensor) -> Tensor:
    cells = cells + _raised(cells)
    return cells + _raised(_raised(cells))


def _marked(indices: Tensor, chosen: Tensor, size: int) -> Tensor:
    """`[n, size]`: 1 at the chosen indices. The others go to a spare column."""
    blank = chosen.new_zeros(chosen.shape[0], size + 1)
    return blank.scatter(1, torch.where(chosen > 0, indices, size), chosen)[:, :size]


class _Side(NamedTuple):
    wins: Tensor
    crossings: Tensor
    open_lines: Tensor
    peg_facts: Tensor
    makers: Tensor
    odd_makers: Tensor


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
        sides = [block for pair in zip(mine[:4], yours[:4], strict=True) for block in pair]
        counts = self._counts(observations.sum(1), mine.wins, yours.wins)
        return torch.cat([observations, playable, *sides, *counts], 1)

    def _side(self, me: Tensor, you: Tensor, playable: Tensor) -> _Side:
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
        return _Side(*(block.float() for block in (*blocks, makers > 0, odd_makers > 0)))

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


class PatternFeatures(LineFeatures):
    """Observations `[n, 128]` to the `patterns` inputs."""

    places: Tensor  # [64, 76]: what a cell's state is worth in the code of a line
    line_patterns: Tensor  # [76 * 81]
    peg_starts: Tensor

    def __init__(self) -> None:
        super().__init__()
        worth = torch.tensor([27.0, 9, 3, 1]).expand(len(LINES), 4)
        self.register_buffer("places", (0 * self.lines).scatter(1, torch.tensor(LINES), worth).T)
        self.register_buffer("line_patterns", torch.tensor(patterns.LINE_PATTERNS).flatten().long())
        self.register_buffer("peg_starts", torch.tensor(patterns.PEG_STARTS.repeat(PEGS)).float())

    def forward(self, observations: Tensor) -> Tensor:
        me, you = observations[:, :CELLS], observations[:, CELLS:]
        playable = playable_cells(me + you)
        mine, yours = self._side(me, you, playable), self._side(you, me, playable)
        return torch.cat(
            [
                *(observations, 0 * playable, mine.wins, yours.wins),
                *(mine.crossings, yours.crossings, 0 * mine.open_lines, 0 * yours.open_lines),
                *(mine.peg_facts, yours.peg_facts),
                *self._counts(observations.sum(1), mine.wins, yours.wins),
                *(self._lines(me, playable, mine), self._lines(you, playable, yours)),
                self._pegs(playable, mine, yours),
                *map(_one_hot, self._tempo(me + you, playable, mine, yours), patterns.TEMPO_SIZES),
            ],
            1,
        )

    def _lines(self, own: Tensor, playable: Tensor, side: _Side) -> Tensor:
        codes = ((2 * own + playable) @ self.places).long() + 81 * torch.arange(len(LINES))
        is_open = side.open_lines.unflatten(1, (2, -1)).sum(1)
        return _marked(self.line_patterns[codes], is_open, patterns.EACH_SIDE)

    def _pegs(self, playable: Tensor, mine: _Side, yours: _Side) -> Tensor:
        wins = torch.maximum(mine.wins, yours.wins)
        ours, theirs = (side.wins + side.makers * (1 - wins) for side in (mine, yours))
        above = lowered(ours + 2 * theirs + 3 * wins)
        codes = PEGS * (self.peg_starts + above + 7 * lowered(above)) + torch.arange(CELLS) % PEGS
        return _marked(codes.long(), playable, patterns.TEMPO_START - patterns.PEGS_START)

    def _tempo(self, taken: Tensor, playable: Tensor, mine: _Side, yours: _Side) -> list[Tensor]:
        wins, third = mine.wins + yours.wins, self.third_level

        def moves_avoiding(cells: Tensor) -> Tensor:
            return _count(playable * (lowered(cells) == 0), 9)

        def cells_before(cells: Tensor) -> Tensor:
            free = ((1 - taken) * (_and_above(lowered(cells * (1 - playable))) == 0)).sum(1)
            return torch.minimum(free, 18 + free % 2)

        ours, theirs = (side.wins * (_and_above(_raised(wins)) == 0) for side in (mine, yours))
        code = 0 * taken[:, 0]
        for cells in (ours * (1 - theirs), theirs * (1 - ours), ours * theirs):
            code = 3 * code + _count(cells * third, 2)
        for cells in (ours, theirs):
            code = 2 * code + _count(cells * (1 - third), 1)
        return [
            10 * moves_avoiding(wins + yours.odd_makers) + moves_avoiding(wins + mine.odd_makers),
            10 * moves_avoiding(yours.wins) + moves_avoiding(mine.wins),
            cells_before(wins),
            cells_before(wins + mine.odd_makers + yours.odd_makers),
            cells_before(wins + mine.makers + yours.makers),
            2 * code + taken.sum(1) % 2,
        ]


FEATURES = {"discs": nn.Identity, "lines": LineFeatures, "patterns": PatternFeatures}


def from_observations(design: NetworkConfig, weights: Arrays) -> tuple[nn.Module, str, Tensor]:
    """The module, what its input is, and an example. A user's own features cannot be included."""
    network = for_inference(design, weights)
    if design.features not in SIZES:
        return network, "features", example_inputs(design)
    start = design.game.positions([design.game.make_rules().start()] * 2)
    network = nn.Sequential(FEATURES[design.features](), network).eval()
    return network, "observations", torch.from_numpy(design.game.observations(start))
