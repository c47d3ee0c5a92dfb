"""What the compiled network knows of its inputs. It knows nothing else of the game."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.interface import Integers, Packed
from stackers_env.kernels.jit import kernel, method

Indices = NDArray[np.int32]

NO_OUTPUT = -1


class Reader(Protocol):
    """A `NamedTuple` with a `read_inputs` kernel. Each thread needs its own."""


class Local(NamedTuple):
    """How the local layer of a window network lies over a grid."""

    rows: int  # in its table
    starts: NDArray[np.uintp]  # where each cell's rows begin in `read_local`'s list, and its end
    cell_kinds: NDArray[np.uint32]  # symmetric cells are of one kind, and share their weights
    action_cells: Indices  # or -1
    action_kinds: Indices


class Features(Protocol):
    """Inputs that are 0 or 1, and mostly 0."""

    actions: int
    size: int
    most_active: int
    """A bound on the inputs that are 1 at once."""

    @property
    def local(self) -> Local | None: ...

    def __hash__(self) -> int: ...

    @property
    def input_symmetries(self) -> Integers:
        """`[symmetries, size]`: where each sends each input. They form a group."""

    @property
    def output_symmetries(self) -> Integers:
        """The same for the rows of the head that rate moves."""

    def reader(self) -> Reader: ...


@method
def read_inputs(reader: Reader, position: Packed, active: Indices, outputs: Indices) -> int:
    """Write the indices of the inputs that are 1, and return how many there are.

    `outputs` comes with each action's own number. Where another row of the head gives its logit,
    write that, or `NO_OUTPUT`.
    """
    raise NotImplementedError


@method
def read_local(reader: Reader, rows: Indices) -> None:
    """List each cell's rows of the local table, for the position that was read last."""


@kernel
def _list_ones(reader: Reader, packed: Packed, size: int, scratch: Indices, ones: Integers) -> int:
    count = 0
    for row in range(len(packed)):
        for index in range(read_inputs(reader, packed[row], scratch[0], scratch[1])):
            ones[count] = row * size + scratch[0, index]
            count += 1
    return count


def ones_in(features: Features, packed: Packed) -> Integers:
    """The indices of the ones in a batch's inputs `[n, size]`, once that is flattened."""
    scratch = np.empty((2, max(features.most_active, features.actions)), np.int32)
    ones = np.empty(len(packed) * features.most_active, np.int64)
    rows = np.ascontiguousarray(packed)
    return ones[: _list_ones(features.reader(), rows, features.size, scratch, ones)]
