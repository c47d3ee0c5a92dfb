"""What kernels know of a user's rules: two addresses if they are compiled, and else nothing."""

import threading
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from stackers_env.errors import InputError
from stackers_env.games.compiled import DEFERRED, UNDECIDED, Actions, Words
from stackers_env.games.interface import Array, Floats, Integers, Packed
from stackers_env.kernels.bits import ONE, Bits, has, lowest, random_below, without_lowest
from stackers_env.kernels.jit import Record, as_int, intrinsic, kernel

PLY, MOVER, OUTCOME, SYMMETRY = range(4)
"""The 16-bit fields of a position's first word. `OUTCOME` is one more than what `play` returns."""

failure = threading.local()
"""Its `message` says why the rules last failed on this thread."""


class RulesFailedError(InputError):
    """A kernel can raise only a bare class, so this one fetches its own message."""

    def __init__(self, message: str = "") -> None:
        super().__init__(message or failure.message)


@intrinsic
def _call(_context: Any, address: Any, first: Any, number: Any, second: Any) -> Any:
    """Call a C function with two arrays' addresses and a number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        function = builder.inttoptr(args[0], ir.FunctionType(word, [word] * 3).as_pointer())
        a, b = (context.make_array(signature.args[n])(context, builder, args[n]) for n in (1, 3))
        addresses = builder.ptrtoint(a.data, word), builder.ptrtoint(b.data, word)
        return builder.call(function, [addresses[0], args[2], addresses[1]])

    return types.int64(types.int64, first, types.int64, second), generate


@kernel
def _field(position: Words, field: int) -> int:
    return as_int(Bits(position[0]) >> Bits(16 * field) & Bits(0xFFFF))


@kernel
def _copy(source: Array, target: Array) -> None:
    for index in range(len(target)):
        target[index] = source[index]


class NativeRules(NamedTuple):
    """`games/compiled.py` explains each method, and `machine_code.py` the positions."""

    move: int
    look: int
    seen_orders: Integers
    seen: Floats
    trials: Words  # two positions, for `tactical`
    choices: Actions  # two lists of moves, likewise
    spare: Words
    listed: Actions

    @kernel
    def mover(self, position: Words) -> int:
        return _field(position, as_int(MOVER))

    @kernel
    def is_legal(self, position: Words, action: int) -> bool:
        return has(position[1 + action // 64], as_int(action % 64))

    @kernel
    def list_moves(self, position: Words, sensible: bool, actions: Actions) -> int:
        return _list_legal(self, position, actions)

    @kernel
    def play(self, position: Words, action: int, after: Words, skips: bool) -> int:
        return _play(self, position, as_int(action), after)

    @kernel
    def baseline_action(self, position: Words, tactical: bool, dice: Record) -> int:
        """As `State.baseline_action`: a win, else a move that gives none away, else any."""
        actions, after = self.choices[0], self.trials[0]
        size = _list_legal(self, position, actions)
        if not tactical:
            return as_int(actions[random_below(size, dice)])
        player, safe = _field(position, as_int(MOVER)), -1
        for place in range(size):
            other = place + random_below(size - place, dice)
            actions[place], actions[other] = actions[other], actions[place]
            result = _play(self, position, as_int(actions[place]), after)
            if result == 1 - 2 * player:
                return as_int(actions[place])
            if safe < 0 and (result == 0 or (result == UNDECIDED and _is_safe(self, player))):
                safe = place
        return as_int(actions[max(safe, 0)])

    @kernel
    def observe(self, position: Words, player: int, seen: Array) -> None:
        _look(self, position, as_int(player != _field(position, as_int(MOVER))))
        _copy(self.seen, seen)

    @kernel
    def mark_legal(self, position: Words, mask: Array) -> None:
        for action in range(len(mask)):
            mask[action] = position[np.uintp(1 + (action >> 6))] >> Bits(action & 63) & ONE

    @kernel
    def observe_packed(self, packed: Packed, seen: Floats) -> None:
        symmetry = _field(packed, as_int(SYMMETRY))
        if packed.itemsize == seen.itemsize:  # a caller who has no state gives the observation
            _copy(packed, seen)
        elif symmetry:
            _look(self, packed, as_int(0))
            for index, source in enumerate(self.seen_orders[symmetry]):
                seen[index] = self.seen[np.uintp(source)]
        elif _call(self.look, packed, 0, seen):
            raise RulesFailedError


@kernel
def _play(rules: NativeRules, position: Words, action: int, after: Words) -> int:
    if _call(rules.move, position, action, after):
        raise RulesFailedError
    return _field(after, as_int(OUTCOME)) - 1


@kernel
def _look(rules: NativeRules, position: Words, is_waiting: int) -> None:
    if _call(rules.look, position, is_waiting, rules.seen):
        raise RulesFailedError


@kernel
def _list_legal(rules: NativeRules, position: Words, actions: Actions) -> int:
    size = 0
    for word in range((len(rules.listed) + 63) // 64):
        legal = position[1 + word]
        while legal:
            actions[np.uintp(size)] = 64 * word + lowest(legal)
            size, legal = size + 1, without_lowest(legal)
    return size


@kernel
def _is_safe(rules: NativeRules, player: int) -> bool:
    """Whether the other side cannot win at once, in the first of the `trials`."""
    position, replies = rules.trials[0], rules.choices[1]
    if _field(position, as_int(MOVER)) != player:
        for reply in replies[: _list_legal(rules, position, replies)]:
            if _play(rules, position, as_int(reply), rules.trials[1]) == 2 * player - 1:
                return False
    return True


class RulesInPython(NamedTuple):
    """The search stops at each new move, and asks Python."""

    spare: Words
    listed: Actions

    @kernel
    def play(self, position: Words, action: int, after: Words, skips: bool) -> int:
        return DEFERRED

    @kernel
    def mover(self, position: Words) -> int:
        return 0

    @kernel
    def list_moves(self, position: Words, sensible: bool, actions: Actions) -> int:
        return 0

    @kernel
    def observe_packed(self, packed: Packed, seen: Floats) -> None:
        _copy(packed, seen)
