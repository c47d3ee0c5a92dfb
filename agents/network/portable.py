"""A network together with its features, in tensor operations alone, so that it can be exported.

These modules say in matrices what `features/` says in bits. A test holds the two equal.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from agents.network.config import NetworkConfig
from agents.network.features import BUILT_IN, feature_layout
from agents.network.features.layout import CODES, MOST_COUNTED, PEG_STATES, PLACES, TEMPO_SIZES
from agents.network.modules import example_inputs, for_inference
from agents.runtime.archive import Arrays
from stackers_env.games.gravity.game import Game


class Arena(nn.Module):
    """A board's geometry. Every set of cells is `[n, cells]`, 0 or 1."""

    lines: Tensor  # [lines, cells]: 1 where a line holds a cell
    odd: Tensor

    def __init__(self, game: Game) -> None:
        super().__init__()
        self.game, levels = game, torch.arange(game.cells) // game.pegs
        lines = torch.zeros(len(game.lines), game.cells).scatter(1, torch.tensor(game.lines), 1.0)
        self.register_buffer("lines", lines, persistent=False)
        self.register_buffer("odd", ((levels > 0) & (levels % 2 == 0)).float(), persistent=False)

    def sides(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return observations[:, : self.game.cells], observations[:, self.game.cells :]

    def above(self, cells: Tensor, bottom: float = 0.0) -> Tensor:
        return functional.pad(cells, (self.game.pegs, 0), value=bottom)[:, : self.game.cells]

    def below(self, cells: Tensor) -> Tensor:
        return functional.pad(cells, (0, self.game.pegs))[:, self.game.pegs :]

    def and_above(self, cells: Tensor) -> Tensor:
        return cells.unflatten(1, (-1, self.game.pegs)).cumsum(1).flatten(1)

    def playable(self, taken: Tensor) -> Tensor:
        return self.above(taken, bottom=1.0) - taken

    def pegs(self, cells: Tensor) -> Tensor:
        return cells.unflatten(1, (-1, self.game.pegs)).sum(1) > 0

    def lacking(self, discs: Tensor) -> Tensor:
        """`[n, lines]`: how many more discs each line needs."""
        return self.game.connect - discs @ self.lines.T

    def lines_through(self, chosen: Tensor) -> Tensor:
        """`[n, cells]`: how many of the chosen lines hold each cell."""
        return chosen.to(self.lines) @ self.lines


def _one_hot(index: Tensor, size: int) -> Tensor:
    return (index[:, None] == torch.arange(size)).float()


def _count(cells: Tensor, most: int) -> Tensor:
    return cells.sum(1).clamp(max=most)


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


class LineFeatures(Arena):
    """Observations to the `lines` inputs."""

    def forward(self, observations: Tensor) -> Tensor:
        me, you = self.sides(observations)
        playable = self.playable(me + you)
        mine, yours = self._side(me, you, playable), self._side(you, me, playable)
        sides = [block for pair in zip(mine[:4], yours[:4], strict=True) for block in pair]
        counts = self._counts(observations.sum(1), mine.wins, yours.wins)
        return torch.cat([observations, playable, *sides, *counts], 1)

    def _side(self, me: Tensor, you: Tensor, playable: Tensor) -> _Side:
        empty, odd, connect = 1 - me - you, self.odd, self.game.connect

        def through(chosen: Tensor) -> Tensor:
            return self.lines_through(chosen) * empty

        lacking = self.lacking(me)
        is_open = (lacking < connect) & (self.lacking(you) == connect)
        singles, pairs = is_open & (lacking > 2), is_open & (lacking == 2)
        wins, makers = through(lacking == 1) > 0, through(pairs)
        odd_gaps = (empty * odd) @ self.lines.T
        odd_makers = through(pairs & (odd_gaps == 1)) * (1 - odd) + through(pairs & (odd_gaps == 2))
        on_a_stack, stack = self.below(torch.ones_like(me)), me
        for _ in range(2, connect):
            stack = self.above(stack)
            on_a_stack = on_a_stack * stack
        ready = through(pairs & (playable @ self.lines.T == 2))
        forcing = self.below(wins.float()) + on_a_stack + ready
        facts = (forcing, makers, odd_makers, self.below(makers), self.below(odd_makers))
        pegs = [self.pegs(cells * playable) for cells in facts]
        blocks = wins, makers > 1, torch.cat([singles, pairs], 1), torch.cat(pegs, 1)
        return _Side(*(block.float() for block in (*blocks, makers > 0, odd_makers > 0)))

    def _counts(self, discs: Tensor, my_wins: Tensor, your_wins: Tensor) -> list[Tensor]:
        second, odd = discs % 2, self.odd
        mine, yours = my_wins * (1 - self.above(your_wins)), your_wins * (1 - self.above(my_wins))
        my_odd = _count(mine * (1 - yours) * odd, 3)
        your_odd = _count(yours * (1 - mine) * odd, 3)
        shared_odd = _count(mine * yours * odd, 2)
        my_even, your_even = _count(mine * (1 - odd), 2), _count(yours * (1 - odd), 2)
        stage = ((16 * discs + 0.5) / self.game.cells).floor().clamp(max=15)
        return [
            _one_hot(16 * second + stage, 2 * 16),
            _one_hot(((second * 4 + my_odd) * 4 + your_odd) * 3 + shared_odd, 2 * 4 * 4 * 3),
            _one_hot((second * 3 + my_even) * 3 + your_even, 2 * 3 * 3),
        ]


class PatternFeatures(LineFeatures):
    """Observations to the `patterns` inputs."""

    places: Tensor  # [cells, lines]: what a cell's state is worth in the code of a line
    line_patterns: Tensor  # [lines * CODES]
    peg_starts: Tensor

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._layout = layout = feature_layout(game)
        worth = (3.0 ** torch.arange(PLACES).flip(0)).expand(len(game.lines), PLACES)
        places = (0 * self.lines).scatter_add(1, torch.tensor(layout.line_cells).long(), worth)
        self.register_buffer("places", places.T)
        self.register_buffer("line_patterns", torch.tensor(layout.line_patterns).flatten().long())
        starts = torch.tensor(layout.peg_starts).repeat_interleave(game.pegs)
        self.register_buffer("peg_starts", starts.float())

    def forward(self, observations: Tensor) -> Tensor:
        me, you = self.sides(observations)
        playable = self.playable(me + you)
        mine, yours = self._side(me, you, playable), self._side(you, me, playable)
        return torch.cat(
            [
                *(observations, 0 * playable, mine.wins, yours.wins),
                *(mine.crossings, yours.crossings, 0 * mine.open_lines, 0 * yours.open_lines),
                *(mine.peg_facts, yours.peg_facts),
                *self._counts(observations.sum(1), mine.wins, yours.wins),
                *(self._lines(me, playable, mine), self._lines(you, playable, yours)),
                self._pegs(playable, mine, yours),
                *map(_one_hot, self._tempo(me + you, playable, mine, yours), TEMPO_SIZES),
            ],
            1,
        )

    def _lines(self, own: Tensor, playable: Tensor, side: _Side) -> Tensor:
        if self.game.connect <= PLACES:
            codes = (2 * own + playable) @ self.places
        else:
            counts = self.lacking(own) - 2, playable @ self.lines.T
            more, ready = (count.clamp(0, MOST_COUNTED) for count in counts)
            codes = (MOST_COUNTED + 1) * more + ready
        patterns = self.line_patterns[codes.long() + CODES * torch.arange(len(self.lines))]
        is_open = side.open_lines.unflatten(1, (2, -1)).sum(1)
        return _marked(patterns, is_open, self._layout.each_side)

    def _pegs(self, playable: Tensor, mine: _Side, yours: _Side) -> Tensor:
        wins, pegs = torch.maximum(mine.wins, yours.wins), self.game.pegs
        ours, theirs = (side.wins + side.makers * (1 - wins) for side in (mine, yours))
        next_up = self.below(ours + 2 * theirs + 3 * wins)
        patterns = self.peg_starts + next_up + PEG_STATES * self.below(next_up)
        indices = pegs * patterns.long() + torch.arange(self.game.cells) % pegs
        return _marked(indices, playable, self._layout.blocks["peg_patterns"])

    def _tempo(self, taken: Tensor, playable: Tensor, mine: _Side, yours: _Side) -> list[Tensor]:
        wins, odd = mine.wins + yours.wins, self.odd

        def moves_avoiding(cells: Tensor) -> Tensor:
            return _count(playable * (self.below(cells) == 0), 9)

        def cells_before(cells: Tensor) -> Tensor:
            locked = self.and_above(self.below(cells * (1 - playable)))
            free = ((1 - taken) * (locked == 0)).sum(1)
            return torch.minimum(free, 18 + free % 2)

        is_lowest = self.and_above(self.above(wins)) == 0
        ours, theirs = mine.wins * is_lowest, yours.wins * is_lowest
        code = 0 * taken[:, 0]
        for cells in (ours * (1 - theirs), theirs * (1 - ours), ours * theirs):
            code = 3 * code + _count(cells * odd, 2)
        for cells in (ours, theirs):
            code = 2 * code + _count(cells * (1 - odd), 1)
        return [
            10 * moves_avoiding(wins + yours.odd_makers) + moves_avoiding(wins + mine.odd_makers),
            10 * moves_avoiding(yours.wins) + moves_avoiding(mine.wins),
            cells_before(wins),
            cells_before(wins + mine.odd_makers + yours.odd_makers),
            cells_before(wins + mine.makers + yours.makers),
            2 * code + taken.sum(1) % 2,
        ]


FEATURES: dict[str, Any] = {"lines": LineFeatures, "patterns": PatternFeatures}
"""Each is called with the board. The other built-in networks take observations as they are."""


def from_observations(config: NetworkConfig, weights: Arrays) -> tuple[nn.Module, str, Tensor]:
    """The module, what its input is, and an example. A user's own features cannot be included."""
    network, game = for_inference(config, weights), config.game.load()
    if config.features not in BUILT_IN:
        return network, "features", example_inputs(config)
    network = nn.Sequential(FEATURES.get(config.features, nn.Identity)(game), network).eval()
    return network, "observations", torch.from_numpy(game.observations(game.packed(game.starts(2))))
