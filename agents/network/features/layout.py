"""Which input stands for which fact, on any board."""

from functools import cached_property, lru_cache
from itertools import accumulate, product

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.gravity.game import Game
from stackers_env.games.gravity.tables import most_lines
from stackers_env.kernels.jit import Record

Table = NDArray[np.int64]

NAMES = "discs", "lines", "patterns"
"""Kernels know a set by its place here, its `detail`."""

PLACES = 4
"""A line of up to this many cells has a pattern for each filling. A longer one is counted."""
CODES = 3**PLACES
WAITING, PLAYABLE, OWN = range(3)
"""The states of a cell in a line that the other side has not entered."""
MOST_COUNTED = 8
PEG_STATES = 7
TEMPO_SIZES = (100, 100, 20, 20, 20, 216)


class FeatureLayout:
    def __init__(self, game: Game) -> None:
        self.game = game
        cells, pegs, lines = game.cells, game.pegs, len(game.lines)
        self.line_cells = np.array([(*line, *line[-1:] * PLACES)[:PLACES] for line in game.lines])
        self._can_occur = self._possible_codes()
        self.line_patterns = np.cumsum(self._can_occur).reshape(lines, CODES) - 1
        """`[lines, CODES]`: the number of each pattern that can occur."""
        self.each_side = int(self._can_occur.sum())
        # A peg's pattern is its height and the states of the two cells above its next.
        sizes = [PEG_STATES ** min(game.levels - 1 - level, 2) for level in range(game.levels)]
        *self.peg_starts, peg_patterns = accumulate(sizes, initial=0)

        # "Each side" is the mover, and then the other.
        self.blocks = {
            "discs": 2 * cells,
            "playable": cells,
            "wins": 2 * cells,  # each side's winning cells
            "crossings": 2 * cells,  # empty cells where two of a side's open pairs meet
            "open_lines": 4 * lines,  # each side's unopposed lines that lack more than two, or two
            "peg_facts": 10 * pegs,  # five facts for each side
            "stage": 2 * 16,  # who moved first, and how full the board is
            "odd_threats": 2 * 4 * 4 * 3,  # who moved first, and the threats on odd levels
            "even_threats": 2 * 3 * 3,  # the same for the other levels
            "line_patterns": 2 * self.each_side,
            "peg_patterns": peg_patterns * pegs,
            "tempo": sum(TEMPO_SIZES),
        }
        *starts, end = accumulate(self.blocks.values(), initial=0)
        self.starts = dict(zip(self.blocks, starts, strict=True))
        ends = self.starts["playable"], self.starts["line_patterns"], end
        self.sizes = dict(zip(NAMES, ends, strict=True))
        self.most_active = 5 * cells + lines + 11 * pegs + 16
        """A bound on the inputs that are 1 at once, in any set."""

    def _possible_codes(self) -> NDArray[np.bool_]:
        """`[lines, CODES]`, of a line that has some of a side's discs and lacks two or more."""
        game, codes = self.game, np.arange(CODES)
        if game.connect > PLACES:  # the code is how many more it lacks, and how many are playable
            more, open_cells = np.divmod(codes, MOST_COUNTED + 1)
            fits = (more + 2 < game.connect) & (open_cells <= more + 2)
            return np.tile(fits, (len(game.lines), 1))
        padded = np.array(list(product(range(3), repeat=PLACES)))
        states, cells = padded[:, : game.connect], self.line_cells[:, : game.connect]
        own = (states == OWN).sum(axis=1)
        fits = (own >= 1) & (own <= game.connect - 2)
        fits &= (padded[:, game.connect :] == states[:, -1:]).all(axis=1)
        stacked = np.sign(own[:, None] - np.arange(game.connect)) + PLAYABLE
        is_upright = cells[:, 1] - cells[:, 0] == game.pegs
        waits_on_the_floor = (cells < game.pegs) @ (states == WAITING).T
        is_stack = (states == stacked).all(axis=1)
        return np.asarray(fits & np.where(is_upright[:, None], is_stack, ~waits_on_the_floor))

    def _pattern_images(self, cells: Table, lines: Table) -> Table:
        """Where a symmetry sends one side's patterns, given where it sends cells and lines."""
        line, code = np.nonzero(self._can_occur)
        if self.game.connect <= PLACES:
            worth = 3 ** np.arange(PLACES)[::-1]
            sources = self.line_cells[lines][:, :, None] == cells[self.line_cells][:, None, :]
            code = (code[:, None] // worth[sources.argmax(axis=2)][line] % 3) @ worth
        return np.asarray(self.line_patterns[lines[line], code])

    @cached_property
    def symmetries(self) -> Table:
        """`[symmetries, inputs]`: where each sends each input."""
        game, rows = self.game, []
        numbers = {frozenset(line): number for number, line in enumerate(game.lines)}
        for images, pegs in zip(game.cell_symmetries, game.symmetries, strict=True):
            cells = np.array(images)
            lines = np.array([numbers[frozenset(images[c] for c in line)] for line in game.lines])
            moved = dict.fromkeys(("discs", "playable", "wins", "crossings"), cells) | {
                "open_lines": lines,
                "peg_facts": np.array(pegs),
                "line_patterns": self._pattern_images(cells, lines),
                "peg_patterns": np.array(pegs),
            }
            row = np.arange(self.sizes["patterns"], dtype=np.int64)
            for block, image in moved.items():
                start, end = self.starts[block], self.starts[block] + self.blocks[block]
                row[start:end] = np.add.outer(np.arange(start, end, len(image) or 1), image).ravel()
            rows.append(row)
        return np.array(rows)


@lru_cache(maxsize=16)
def feature_layout(game: Game) -> FeatureLayout:
    return FeatureLayout(game)


@lru_cache(maxsize=16)
def feature_tables(game: Game, name: str) -> Record:
    """The layout for kernels. As with a game's tables, boards of one size share its type."""
    layout, room, lines = feature_layout(game), most_lines(game.words), len(game.lines)
    fields = [
        *[(name, "i8") for name in ("detail", "each_side", *layout.starts)],
        ("peg_starts", "i8", 16),
        ("line_cells", "u2", (room, PLACES)),
        ("first_pattern", "i4", room),
        ("patterns", "u1", (room, CODES)),  # counted from the line's first, to keep them small
    ]
    tables = np.zeros(1, np.dtype(fields, align=True))[0]
    for field, value in (layout.starts | {"detail": NAMES.index(name)}).items():
        tables[field] = value
    tables["each_side"], tables["peg_starts"][: game.levels] = layout.each_side, layout.peg_starts
    tables["line_cells"][:lines] = layout.line_cells
    tables["first_pattern"][:lines] = first = layout.line_patterns[:, 0]
    tables["patterns"][:lines] = layout.line_patterns - first[:, None]
    return tables
