"""Reads moves by the names that the rules give them.

A name may hold spaces and commas, so text cannot be cut into moves beforehand. It is matched
against each state's legal moves, by the first of these readings that fits:

1. a name exactly as it is shown;
2. a name in another case;
3. an action's number;
4. a name that runs straight into the next, as in `f5d6c4`;
5. nothing, for a move that is the only legal one, such as a pass.

Text that can be read as two different games is refused.
"""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING

from stackers_env.errors import InputError

if TYPE_CHECKING:
    from stackers_env.games.own.state import RulesState

_GAP = re.compile(r"""[][\s,;|"'\ufeff]*""")
_MOVE_NUMBER = re.compile(r"\d{1,5}\.(?:\.\.)?(?!\d)")
_NUMBER = re.compile(r"[0-9]{1,9}")
_RESULT = re.compile(r"1-0|0-1|1/2-1/2|½-½|\*")
_MOST_DEAD_ENDS = 1000  # so that text with countless readings is refused quickly

Reading = tuple[int, int]
"""An action, and where in the text it ends."""


def names_in(state: RulesState) -> dict[int, str]:
    """For each legal action, a name of its own. Where the rules give none, that is its number."""
    name_of = getattr(state.game.rules, "action_name", None)
    names = {
        int(action): " ".join(str(name_of(state.state, action) if name_of else action).split())
        for action in state.legal_moves
    }
    uses = Counter(names.values())
    return {
        action: name if name and uses[name] == 1 else f"{name}({action})"
        for action, name in names.items()
    }


def _after_gap(text: str, place: int) -> int:
    gap = _GAP.match(text, place)
    return gap.end() if gap else place


def _readings(state: RulesState, text: str, place: int) -> list[Reading]:
    """Of the next move, by the first four rules."""

    def is_whole(end: int) -> bool:
        return end == len(text) or _after_gap(text, end) > end

    start = _after_gap(text, place)
    exact, loose, joined = list[Reading](), list[Reading](), list[Reading]()
    for action, name in names_in(state).items():
        # A name may itself begin with a bracket or a quote.
        for begin in range(place if _after_gap(name, 0) else start, start + 1):
            end = begin + len(name)
            if text[begin:end].lower() != name.lower():
                continue
            if is_whole(end):
                (exact if text[begin:end] == name else loose).append((action, end))
            elif not text[end - 1 : end + 1].isdigit():
                joined.append((action, end))
    number = _NUMBER.match(text, start)
    if number and is_whole(number.end()) and int(number[0]) in state.legal_moves:
        return exact or loose or [(int(number[0]), number.end())]
    return exact or loose or joined


def _not_legal(state: RulesState, text: str) -> InputError:
    return InputError(f"{text.strip()!r:.40} is not a legal action. Use {state.choices():.300}")


def _ambiguous(state: RulesState, actions: list[int]) -> InputError:
    names = " or ".join(map(state.action_name, actions))
    return InputError(f"it could be {names}: write the move just as it is shown")


def action_named(state: RulesState, move: str) -> int:
    text = " ".join(move.split())
    found = [a for a, end in _readings(state, text, 0) if _after_gap(text, end) == len(text)]
    if len(found) != 1:
        raise _ambiguous(state, found) if found else _not_legal(state, move)
    return found[0]


def read_text(start: RulesState, moves: str) -> RulesState:
    text, open_ends, games = " ".join(moves.split()), [(start, 0)], list["RulesState"]()
    dead_ends: list[tuple[int, RulesState]] = []
    while open_ends and len(games) < 2:
        state, place = open_ends.pop()
        begin = _after_gap(text, place)
        if found := _readings(state, text, place):
            open_ends += [(state.after(action), end) for action, end in found]
        elif begin == len(text) or _RESULT.fullmatch(text, begin):
            games.append(state)
        elif numbered := _MOVE_NUMBER.match(text, begin):
            open_ends.append((state, numbered.end()))
        elif len(state.legal_moves) == 1 and _goes_on_to(state, text, place):
            open_ends.append((state.after(state.legal_moves[0]), place))
        elif len(dead_ends) < _MOST_DEAD_ENDS:
            dead_ends.append((begin, state))
        else:
            raise InputError("these moves have too many readings: give their numbers, in a list")
    if len(games) == 1:
        return games[0]
    if games:
        pairs = zip(games[0].moves, games[1].moves, strict=False)
        ply, actions = next((ply, pair) for ply, pair in enumerate(pairs) if pair[0] != pair[1])
        state = games[0].game.read(games[0].moves[:ply])
        raise InputError(f"move {ply + 1}: {_ambiguous(state, sorted(actions))}")
    begin, state = max(dead_ends, key=lambda dead_end: dead_end[0])
    reason = "the game is already over" if state.is_over else _not_legal(state, text[begin:])
    raise InputError(f"move {state.ply + 1}: {reason}")


def _goes_on_to(state: RulesState, text: str, place: int) -> bool:
    """Whether the next move can be read once some forced ones have been played."""
    while len(state.legal_moves) == 1:
        state = state.after(state.legal_moves[0])
        if _readings(state, text, place):
            return True
    return False


def read_list(state: RulesState, moves: list[object]) -> RulesState:
    """Among names, as in text, a forced move may be left out. Numbers must all be there."""
    for move in moves:
        try:
            while isinstance(move, str) and not _readings(state, move, 0):
                if not _goes_on_to(state, move, 0):
                    break
                state = state.after(state.legal_moves[0])
            state = state.play(move)  # type: ignore[arg-type]
        except InputError as error:
            raise InputError(f"move {state.ply + 1}: {error}") from None
    return state
