"""Finds an order of moves that leads to a position, as an observation does not hold one."""

from stackers_env.errors import InputError
from stackers_env.games.gravity.game import Game

_MOST_DEAD_ENDS = 20_000  # so that an impossible position is refused quickly

Stack = tuple[int, ...]
"""The owners of a peg's discs, from the bottom up."""


def move_order(discs: tuple[int, int], game: Game) -> list[int]:
    """Pegs that give the first and the second player these cells."""
    taken = discs[0] | discs[1]
    if discs[0] & discs[1] or taken >> game.pegs & ~taken:
        raise InputError("a disc floats, or two discs share a cell")
    if discs[0].bit_count() - discs[1].bit_count() not in (0, 1):
        raise InputError("the discs do not add up: give the view of the player to move")
    rows = [line for line in game.line_masks for own in discs if own & line == line]
    if not rows and (order := _order(discs, game)) is not None:
        return order
    # A row ends the game, so the last disc must be in every row.
    last_player = 1 - taken.bit_count() % 2
    for cell in range(game.cells) if rows else ():
        last = 1 << cell & discs[last_player] & ~(taken >> game.pegs)
        if all(last & row for row in rows):
            order = _order((discs[0] & ~last, discs[1] & ~last), game)
            if order is not None:
                return [*order, cell % game.pegs]
    raise InputError("no game leads to this position")


def _order(discs: tuple[int, int], game: Game) -> list[int] | None:
    """A depth-first search that takes discs off the stacks' bottoms, in turn."""
    taken = discs[0] | discs[1]
    stacks = [
        tuple(
            discs[1] >> cell & 1 for cell in range(peg, game.cells, game.pegs) if taken >> cell & 1
        )
        for peg in range(game.pegs)
    ]
    dead_ends: set[tuple[Stack, ...]] = set()

    def finish(player: int) -> list[int] | None:
        if not any(stacks):
            return []
        state = tuple(sorted(stacks))  # where a stack stands makes no difference
        if state in dead_ends or len(dead_ends) > _MOST_DEAD_ENDS:
            return None
        choices = {stack: peg for peg, stack in enumerate(stacks) if stack[:1] == (player,)}
        for stack in sorted(choices, key=_urgency, reverse=True):
            peg = choices[stack]
            stacks[peg] = stack[1:]
            rest = finish(1 - player)
            stacks[peg] = stack
            if rest is not None:
                return [peg, *rest]
        dead_ends.add(state)
        return None

    return finish(0)


def _urgency(stack: Stack) -> tuple[int, int]:
    """Uncovering the other side's discs keeps it from running out of moves."""
    return len(stack) - stack.count(stack[0]), len(stack)
