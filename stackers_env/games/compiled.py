"""What kernels ask of a game. The search, UCT and the vector environment know it only by these.

`rules` is a `NamedTuple` from `AnyGame.compiled_rules`, with a kernel of each name below. Where a
function here has a body, that serves any game which lacks its own. A position is a row of words
that only the game can read. Two rows are equal just if their positions are.
"""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.interface import Array, Floats, Packed
from stackers_env.kernels.bits import NONE, Bits, scramble
from stackers_env.kernels.jit import Record, as_bool, kernel, method

Words = NDArray[np.uint64]
Actions = NDArray[np.uint16]

UNDECIDED = 2
"""In place of a result of 1, 0 or -1."""
DEFERRED = 3
"""In place of a result, from rules that only Python can play."""
NO_ACTION = 2**16 - 1


class CompiledRules(Protocol):
    @property
    def spare(self) -> Words:
        """Room for two positions, which is the caller's to use."""

    @property
    def listed(self) -> Actions:
        """Likewise, room for what `list_moves` writes."""


@method
def enter(rules: CompiledRules, given: Words, position: Words) -> None:
    """From a row of `Positions`, which is the first part of a position or all of it."""
    copy_words(given, position)


@method
def mover(rules: CompiledRules, position: Words) -> int:
    raise NotImplementedError


@method
def is_legal(rules: CompiledRules, position: Words, action: int) -> bool:
    raise NotImplementedError


@method
def list_moves(rules: CompiledRules, position: Words, sensible: bool, actions: Actions) -> int:
    """Write the legal actions in order, or the sensible ones, and return the list's length.

    A game may leave gaps in the list, as `NO_ACTION`.
    """
    raise NotImplementedError


@method
def play(rules: CompiledRules, position: Words, action: int, after: Words, skips: bool) -> int:
    """Write the next position, and return the first player's result. `after` may be `position`.

    With `skips`, a game that has tactics plays on through any forced blocks.
    """
    raise NotImplementedError


@method
def baseline_action(rules: CompiledRules, position: Words, tactical: bool, dice: Record) -> int:
    """What `random` plays, or `tactical`. It advances the generator state `dice.seed`."""
    raise NotImplementedError


@method
def roll_out(rules: CompiledRules, position: Words, dice: Record) -> int:
    """The first player's result after random moves. `position` is used up."""
    while True:
        action = baseline_action(rules, position, as_bool(False), dice)
        result = play(rules, position, action, position, as_bool(False))
        if result != UNDECIDED:
            return result


@method
def judge(rules: CompiledRules, position: Words, deeply: bool) -> tuple[int, int]:
    """The mover's result, if tactics show it. For a win, also its place in the list of moves."""
    return UNDECIDED, 0


@method
def likeness(rules: CompiledRules, position: Words, before: Words) -> tuple[Bits, Bits]:
    """Two hashes, which positions share if a network is likely to misjudge them alike."""
    return NONE, NONE


@method
def observe(rules: CompiledRules, position: Words, player: int, seen: Array) -> None:
    """Write what a player sees, in one row."""
    raise NotImplementedError


@method
def observe_packed(rules: CompiledRules, packed: Packed, seen: Floats) -> None:
    """What the mover sees, in a position or in a row of `Packed`."""
    observe(rules, packed, mover(rules, packed), seen)


@method
def mark_legal(rules: CompiledRules, position: Words, mask: Array) -> None:
    """Write 1 or 0 for each action."""
    for action in range(len(mask)):
        mask[action] = is_legal(rules, position, action)


@method
def hash_of(owner: Any, position: Any) -> Bits:
    total = NONE
    for word in position:
        total = scramble(total + word)
    return total


@kernel
def copy_words(source: Words, target: Words) -> None:
    for index in range(min(len(source), len(target))):
        target[index] = source[index]
