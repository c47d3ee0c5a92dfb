"""What kernels know of rules in Python: nothing but that they must stop and ask."""

from typing import NamedTuple

import numpy as np

from stackers_env.games.compiled import DEFERRED, Actions, Words
from stackers_env.kernels.jit import kernel


class RulesInPython(NamedTuple):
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


def rules_in_python(actions: int) -> RulesInPython:
    return RulesInPython(np.zeros((2, 0), np.uint64), np.zeros(actions, np.uint16))
