"""What the cells of a grid can hold, and how the game's symmetries move them.

A cell's *state* is what its planes hold. States that never meet in one observation are in different
*modes*, as when a plane says whose turn it is. Within its mode, a state is a *digit*.
"""

from typing import NamedTuple

import numpy as np

from stackers_env.games.interface import AnyGame, Flags, Grid, Integers

_MOST_STATES, _MOST_PLANES, _MOST_CELLS = 64, 64, 1024
_PRIME = 262_139  # below 2**18, so that a sum over the planes is exact in float32


def groups_of(links: Flags) -> Integers:
    """Numbers things, so that those which a chain of `links` joins have the same number."""
    from scipy.sparse.csgraph import connected_components  # which is slow to load

    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def suits(grid: Grid | None) -> bool:
    if not grid or grid.examples.shape[1] > _MOST_PLANES:
        return False
    return 2 <= grid.examples[0, 0].size <= _MOST_CELLS and len(States(grid).keys) <= _MOST_STATES


class States:
    """What the cells of a grid can hold. One that no example showed is read as the first."""

    def __init__(self, grid: Grid) -> None:
        examples = grid.examples.reshape(*grid.examples.shape[:2], -1)
        self.worths = np.array([pow(3, plane, _PRIME) for plane in range(examples.shape[1])])
        """A state's key is the sum of its planes' values times these."""
        keys = np.einsum("npc,p->nc", examples, self.worths)
        self.keys, firsts, states = np.unique(keys, return_index=True, return_inverse=True)
        example, cell = np.unravel_index(firsts, keys.shape)
        self._planes = examples[example, :, cell]

        states, meet = states.reshape(keys.shape), np.zeros((len(self.keys),) * 2, bool)
        meet[states, states[:, :1]] = True
        self.modes = groups_of(meet)
        self.mode_count = int(self.modes.max()) + 1
        self.digits = np.tril(self.modes[:, None] == self.modes, -1).sum(axis=1)
        self.base = int(self.digits.max()) + 1

    def codes(self, length: int) -> int:
        """How many a window of so many cells has."""
        return int(self.mode_count * self.base**length)

    def images(self, planes: Integers) -> tuple[Integers, Integers] | None:
        """Where a reordering of the planes sends modes, and each mode's digits, if to states."""
        keys = self._planes[:, planes] @ self.worths
        if not np.array_equal(np.sort(keys), self.keys):
            return None
        states = self.keys.searchsorted(keys)
        modes, digits = np.arange(self.mode_count), np.indices((self.mode_count, self.base))[1]
        modes[self.modes], digits[self.modes, self.digits] = self.modes[states], self.digits[states]
        return (modes, digits) if (modes[self.modes] == self.modes[states]).all() else None


class Symmetry(NamedTuple):
    """Where it sends each of these things."""

    seen: Integers
    actions: Integers
    cells: Integers
    modes: Integers
    digits: Integers


def symmetries_of(game: AnyGame, grid: Grid, states: States) -> list[Symmetry]:
    """The group that comes of the game's turns and mirror images. The first changes nothing."""
    numbers = np.arange(grid.examples[0, 0].size).reshape(grid.examples.shape[2:])
    turns = [np.rot90(side, n) for side in (numbers, numbers.T) for n in range(4)]
    cell_orders = {tuple(turn.ravel()) for turn in turns if turn.shape == numbers.shape}
    found: dict[bytes, Symmetry] = {}
    waiting = [*zip(grid.seen_orders, game.action_orders, strict=True)]
    while waiting:
        seen, actions = waiting.pop(0)
        planes, cells = np.divmod(seen.reshape(-1, numbers.size), numbers.size)
        is_whole = (planes == planes[:, :1]).all() and (cells == cells[0]).all()
        if seen.tobytes() in found or not is_whole or tuple(cells[0]) not in cell_orders:
            continue
        if images := states.images(planes[:, 0]):
            orders = seen.argsort(), actions.argsort(), cells[0].argsort()
            found[seen.tobytes()] = Symmetry(*orders, *images)
            for other in found.values():
                waiting.append((seen[other.seen], actions[other.actions]))
                waiting.append((other.seen[seen], other.actions[actions]))
    return [*found.values()]
