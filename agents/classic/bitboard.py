"""The masks and tables of Stackers as constants, for the solver and the frozen ladder."""

import numpy as np

from stackers_env.games.gravity import chains
from stackers_env.games.gravity.bitboards import Position, position_field
from stackers_env.games.gravity.chains import ChainStack
from stackers_env.games.gravity.game import STACKERS
from stackers_env.kernels.bits import Bits
from stackers_env.kernels.jit import kernel

LEVEL = Bits(16)
FLOOR = Bits(0xFFFF)
THIRD_LEVEL = Bits(0xFFFF << 32)
LINES = np.array(STACKERS.line_masks, Bits)

GAME = np.array([STACKERS.tables])
"""A kernel that passes on `GAME[0]` gets the shared kernels with these tables folded in."""

POSITION_FIELD = position_field(GAME[0])


@kernel
def winning_chain(position: Position, stack: ChainStack) -> int:
    return chains.winning_chain(position, ChainStack(GAME[0], stack.links, stack.pairs))
