"""A user's rules as two C functions, `move` and `look`, which kernels call by their addresses.

So one compiled engine serves every game. Both work on a position: a row of words that has a header,
a bit for each legal action, and then the bytes of the rules' own state.
"""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types

from stackers_env.errors import InputError
from stackers_env.games.compiled import UNDECIDED, Words
from stackers_env.games.interface import Array, Floats
from stackers_env.games.own.checks import failure_in
from stackers_env.games.own.compiler import Compiler
from stackers_env.games.own.kernels import MOVER, OUTCOME, PLY, SYMMETRY, RulesFailedError, failure
from stackers_env.kernels.jit import intrinsic

_REPORT = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)
_SIGNATURE = types.int64(types.int64, types.int64, types.int64)
STAY = -1  # in place of an action

_loaded: list["MachineCode"] = []  # kernels hold their addresses, so none may ever be freed


def _inner(function: Callable[..., Any]) -> Any:
    """Compile a function that Python never calls."""
    options: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, **options)


@intrinsic
def _pointer(_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), generate


class MachineCode:
    """It is itself `Rules`, for Python to call. What is not compiled comes from the class."""

    def __init__(self, rules: Any, name: str) -> None:
        compiler = Compiler(rules, name)
        self.given, self.in_python, self._name = rules, compiler.in_python(), name
        start = self.in_python.start()
        if not isinstance(start, np.ndarray) or start.dtype.kind not in "biuf" or not start.size:
            raise InputError(
                f"{name} is compiled, so start() should give a NumPy array of numbers, "
                f"not {start!r:.60}"
            )
        self._shape, self._dtype = start.shape, start.dtype
        self._seen_shape = np.shape(self.in_python.observe(start))
        self._first_mover = int(self.in_python.mover(start)) if hasattr(rules, "mover") else 0
        self._offset = 1 + -(-rules.actions // 64)
        self.words = self._offset + -(-start.nbytes // 8)
        self._report = _REPORT(self._note_failure)
        self.move = compiler.entry_point(self._move(compiler.get_owner), _SIGNATURE)
        self.look = compiler.entry_point(self._look(compiler.get_owner), _SIGNATURE)
        _loaded.append(self)
        if hasattr(rules, "mover"):
            self.mover = lambda state: int(self._header(state)[MOVER]) ^ self._first_mover
        if hasattr(rules, "observe_waiting"):
            self.observe_waiting = lambda state: self.observe(state, is_waiting=True)

    def __getattr__(self, member: str) -> Any:
        return getattr(self.in_python, member)

    def legal(self, state: Array) -> list[int]:
        bits = self._moved(state, STAY)[0, 1 : self._offset].view(np.uint8)
        return np.unpackbits(bits, bitorder="little").nonzero()[0].tolist()

    def play(self, state: Array, action: int) -> Array:
        return self.states_in(self._moved(state, action))[0]

    def result(self, state: Array) -> int:
        header = self._header(state).tolist()
        return int((header[OUTCOME] - 1) * (1 - 2 * header[MOVER]))

    def observe(self, state: Array, is_waiting: bool = False) -> Floats:
        position, seen = self._position(state), np.empty(self._seen_shape, np.float32)
        if self.look.ctypes(position.ctypes.data, is_waiting, seen.ctypes.data):
            raise RulesFailedError
        return seen

    def _position(self, state: Array) -> Words:
        if np.shape(state) != self._shape:
            raise InputError(f"{state!r:.40} is not a state of {self._name}")
        self.states_in(position := np.zeros((1, self.words), np.uint64))[0] = state
        return position

    def _moved(self, state: Array, action: int) -> Words:
        address = (position := self._position(state)).ctypes.data
        if self.move.ctypes(address, action, address):
            raise RulesFailedError
        return position

    def _header(self, state: Array) -> Array:
        return self._moved(state, STAY)[0, :1].view(np.uint16)

    def _move(self, get_rules: Any) -> Callable[[int, int, int], int]:
        rules, shape, dtype, report = self.in_python, self._shape, self._dtype.type, self._report
        actions, most_moves, offset = int(rules.actions), int(rules.most_moves), self._offset
        size, first_mover = math.prod(shape), self._first_mover
        if hasattr(rules, "mover"):
            mover_of = _inner(lambda state, _: get_rules().mover(state) ^ first_mover)
        else:
            mover_of = _inner(lambda _, in_turn: in_turn)

        @_inner
        def checked_move(state: Array, before: Array, action: int, after: int) -> None:
            # The rules get only copies, so that nothing they do can change a tree. A broken
            # contract is a bare `ValueError` here, as `_note_failure` finds the words for it.
            ply, mover = before[PLY] + (action != STAY), before[MOVER] ^ (action != STAY)
            stored = numba.carray(_pointer(after + 8 * offset), size, dtype)
            if action != STAY:
                played = get_rules().play(state.copy(), action)
                if played.shape != shape:
                    raise ValueError
                for index, value in enumerate(played.flat):
                    stored[index] = value
            reached = stored.copy().reshape(shape)
            mover, outcome = mover_of(reached, np.int64(mover)), UNDECIDED
            legal = numba.carray(_pointer(after + 8), 8 * (offset - 1), np.uint8)
            for byte in range(len(legal)):
                legal[byte] = 0
            is_over = True
            for each in get_rules().legal(reached):
                move = np.int64(each)
                if not 0 <= move < actions or legal[move >> 3] >> (move & 7) & 1:
                    raise ValueError
                legal[move >> 3] |= (ply < most_moves) << (move & 7)
                is_over = False
            if is_over:
                result = get_rules().result(reached)
                if result != 0 and result != 1 and result != -1:
                    raise ValueError
                outcome = np.int64(result) * (1 - 2 * mover)
            elif ply >= most_moves:
                outcome = 0
            if mover != 0 and mover != 1:
                raise ValueError
            header = numba.carray(_pointer(after), 4, np.uint16)
            header[PLY], header[MOVER] = ply, mover
            header[OUTCOME], header[SYMMETRY] = outcome + 1, 0

        def move(before: int, action: int, after: int) -> int:
            """Write the position after an action, or `STAY`. Returns whether the rules failed."""
            state = numba.carray(_pointer(before + 8 * offset), shape, dtype).copy()
            try:
                checked_move(state, numba.carray(_pointer(before), 4, np.uint16), action, after)
            except Exception:
                report(state.ctypes.data, action)
                return 1
            return 0

        return move

    def _look(self, get_rules: Any) -> Callable[[int, int, int], int]:
        shape, dtype, offset, report = self._shape, self._dtype.type, self._offset, self._report
        size = math.prod(self._seen_shape)

        @_inner
        def copy(given: Array, seen: Floats) -> None:
            if given.size != size:
                raise ValueError
            for index, value in enumerate(given.flat):
                seen[index] = value

        if hasattr(self.in_python, "observe_waiting"):
            waiting = _inner(lambda state: np.asarray(get_rules().observe_waiting(state)))
        else:
            waiting = _inner(lambda _: np.zeros(size, np.float32))

        def look(position: int, is_waiting: int, address: int) -> int:
            """Write an observation as float32. Returns whether the rules failed."""
            state = numba.carray(_pointer(position + 8 * offset), shape, dtype).copy()
            seen = numba.carray(_pointer(address), size, np.float32)
            try:
                if is_waiting:
                    copy(waiting(state), seen)
                else:
                    copy(np.asarray(get_rules().observe(state)), seen)
            except Exception:
                report(position + 8 * offset, STAY)
                return 1
            return 0

        return look

    def _note_failure(self, address: int, action: int) -> None:
        """Compiled code knows only that something was raised. Python can say what, and where."""
        data = ctypes.string_at(address, math.prod(self._shape) * self._dtype.itemsize)
        state = np.frombuffer(data, self._dtype).reshape(self._shape).copy()
        played = None if action == STAY else action
        failure.message = failure_in(self.in_python, self._name, state, played)

    def states_in(self, positions: Words) -> Array:
        """A view of the rules' own states."""
        numbers = positions[:, self._offset :].view(self._dtype)[:, : math.prod(self._shape)]
        return numbers.reshape(len(positions), *self._shape)
