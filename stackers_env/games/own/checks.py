"""Plays seeded random games to find where a user's rules break the contract of `Rules`.

A `RulesState` checks what is cheap to check at every move. The rest is here.
"""

import numbers
import random
import traceback
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle, product
from typing import Any, NamedTuple

import numpy as np

from stackers_env.errors import InputError
from stackers_env.games.interface import Array
from stackers_env.games.own.game import RulesGame
from stackers_env.games.own.state import ContractError, RulesState, fault

_MOVES = 4000  # in all the random games
_FIRST_MOVES, _COMPARED_MOVES = 100, 1000  # of compiled rules, which Python plays slowly
_MOST_PAIRS = 16  # of symmetries that are tried one after the other, each way
_LARGEST = 2**16 - 1
_METHODS = "start", "legal", "play", "result", "observe"
_WHY_UNEQUAL = "Numba works out small integers in 64 bits, and lets those overflow"


def checked_game(rules: Any, name: str) -> RulesGame:
    if missing := [
        part for part in ("actions", "most_moves", *_METHODS) if not hasattr(rules, part)
    ]:
        raise InputError(f"{name} has no {' or '.join(missing)}: see agents.Rules")
    for part in ("actions", "most_moves"):
        if not _is_whole(size := getattr(rules, part)) or not 1 <= size <= _LARGEST:
            raise InputError(
                f"{name}: {part} should be a whole number from 1 to {_LARGEST:,}, not {size!r:.40}"
            )
    if getattr(rules, "_is_compiled", False):
        from stackers_env.games.own.compiled import CompiledRulesGame  # which loads Numba
        from stackers_env.games.own.compiler import Compiler

        in_python = _Checker(Compiler(rules, name).in_python(), name)
        in_python.run(_FIRST_MOVES)  # Python's errors are plainer than Numba's
        game: RulesGame = CompiledRulesGame(rules, name)
        in_python.compare(game)
    else:
        game = RulesGame(rules, name)
    _Checker(game.rules, name).run(_MOVES)
    _ = game.survey  # which refuses a result from the wrong side
    return game


def failure_in(rules: Any, name: str, state: Array, action: int | None) -> str:
    """Why compiled rules failed in a state or in playing an action there, as Python shows it."""
    place = f"the state {state.tolist()}"
    place = f"In {place:.600}" if action is None else f"After the action {action} in {place:.600}"
    try:
        _Checker(rules, name).examine(state, action)
    except ContractError as error:
        return f"{name} breaks the contract of agents.Rules. {place}, {error.what}"
    return f"{name} fails only when it is compiled. {place}, it raised an error. {_WHY_UNEQUAL}"


def _is_whole(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


class _Guarded:
    """The rules, with any error of theirs as a fault that names the member and the moves."""

    def __init__(self, rules: Any, blame: Callable[[str, str], InputError]) -> None:
        self._rules, self._fault = rules, blame

    def __getattr__(self, member: str) -> Any:
        found = getattr(self._rules, member)
        if member not in _METHODS and not callable(found):
            return found

        def call(*arguments: Any) -> Any:
            try:
                return found(*arguments)
            except InputError:
                raise  # compiled rules have already said what is wrong
            except Exception as error:  # the user's code may raise anything
                reason = f"raised {type(error).__name__}: {error}{_line_of(error)}"
                raise self._fault(f"{member}()", reason) from error

        return call


def _line_of(error: Exception) -> str:
    """The innermost line in the file of the member that was called."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f" (in {own[-1].name}, line {own[-1].lineno})" if own else ""


class _View(NamedTuple):
    """All that the rules say of a state."""

    legal: list[int]
    mover: int
    result: int | None
    seen: Array


class _Symmetry(NamedTuple):
    name: str
    seen: Array
    actions: Array


class _Checker:
    def __init__(self, rules: Any, name: str) -> None:
        self._name, self._moves = name, tuple[int, ...]()
        self._rules: Any = _Guarded(rules, self._fault)
        self._game = RulesGame(self._rules, name)
        self._last_seen: tuple[Any, Any] = None, None

    def _fault(self, member: str, problem: str) -> InputError:
        return fault(self._name, member, problem, self._moves)

    def compare(self, compiled: RulesGame) -> None:
        """Follow some games of the compiled rules in Python."""
        for states in compiled.random_games(_COMPARED_MOVES):
            self._moves, ours = (), self._game.start()
            for theirs in states:
                if moves := theirs.moves:
                    self._moves = moves
                    ours = ours.after(moves[-1])
                if member := _first_difference(ours, theirs):
                    problem = f"gives another answer when it is compiled. {_WHY_UNEQUAL}"
                    raise self._fault(f"{member}()", problem)

    def examine(self, state: Array, action: int | None) -> None:
        """Ask all that compiled code would have asked."""
        after = state if action is None else self._played(state, action)
        if np.shape(after) != state.shape:
            raise self._fault("play()", f"should always give the shape {list(state.shape)}")
        self._view(after)

    def run(self, most_moves: int) -> None:
        first = self._view(self._rules.start())
        self._check_action_cells(first.seen.shape)
        if not first.legal:
            raise self._fault("legal()", "should list some actions")
        symmetries, rng, moves = cycle(self._symmetries(first.seen) or [None]), random.Random(0), 0
        while moves < most_moves:
            self._moves = ()
            state = self._rules.start()
            if not _is_same(self._view(state), first):
                raise self._fault("start()", "should give the same state every time")
            views = self._random_game(state, rng)
            moves += len(views)
            if symmetry := next(symmetries):
                self._follow(symmetry, views, self._moves)

    def _check_action_cells(self, shape: tuple[int, ...]) -> None:
        if (given := getattr(self._rules, "action_cells", None)) is None:
            return
        cells, actions = int(np.prod(shape[1:])), self._game.actions
        listed = list(given) if isinstance(given, Iterable) else []
        if len(listed) != actions or not all(_is_whole(c) and -1 <= c < cells for c in listed):
            problem = (
                f"should hold {actions} whole numbers, each a cell from 0 to {cells - 1} or -1"
            )
            raise self._fault("action_cells", problem)

    def _random_game(self, state: Any, rng: random.Random) -> list[_View]:
        views = [self._view(state)]
        while views[-1].legal:
            action, before = rng.choice(views[-1].legal), self._moves
            self._moves = (*before, action)
            after = self._played(state, action)
            views.append(view := self._view(after))
            moves, self._moves = self._moves, before
            if not _is_same(self._view(state), views[-2]):
                reason = f"changed the state that it was given for {action}, or another member did"
                raise self._fault("play()", f"{reason}. Return a new one")
            self._moves = moves
            if not _is_same(self._view(self._played(state, action)), view):
                raise self._fault("play()", "gave two different states. Chance is not allowed")
            state = after
        return views

    def _played(self, state: Any, action: int) -> Any:
        if (after := self._rules.play(state, action)) is None:
            raise self._fault("play()", "gave None. Return the next state")
        return after

    def _view(self, state: Any) -> _View:
        legal = self._legal(state)
        if legal != self._legal(state):
            raise self._fault("legal()", "gave two different answers for one state")
        if not legal and np.ndim(result := self._rules.result(state)):
            raise self._fault("result()", f"should give 1, 0 or -1, not {result!r:.40}")
        checked = RulesState.reached_by(self._game, state, self._moves, len(self._moves) % 2)
        if checked.legal_moves and hasattr(self._rules, "action_name"):
            self._rules.action_name(state, checked.legal_moves[0])
        seen = self._observation(state)
        if not np.array_equal(seen, self._observation(state)):
            raise self._fault("observe()", "gave two different answers for one state")
        if not self._moves:
            checked.diagram()
            waiting = checked.observation(1 - checked.to_move)
            if waiting is not None and waiting.shape != seen.shape:
                raise self._fault("observe_waiting()", "should give the shape that observe() does")
        return _View(checked.legal_moves, checked.to_move, checked.winner, seen)

    def _legal(self, state: Any) -> list[int]:
        given = self._rules.legal(state)
        legal: list[Any] = list(given) if isinstance(given, Iterable) else [None]
        if any(isinstance(action, bool | np.bool_) for action in legal):
            raise self._fault("legal()", "should list the numbers of the actions, not give a mask")
        if not all(type(action) is int or _is_whole(action) for action in legal):
            raise self._fault("legal()", f"should list whole numbers, not {given!r:.60}")
        return sorted(legal)

    def _observation(self, state: Any) -> Array:
        given = self._rules.observe(state)
        try:
            seen = np.array(given, np.float32)
        except (TypeError, ValueError):
            seen = np.zeros(0, np.float32)
        if not seen.ndim or not seen.size or not np.isfinite(seen).all():
            raise self._fault("observe()", f"should give finite numbers in an array: {given!r:.60}")
        if seen.shape != self._game.shape:
            shapes = f"{list(self._game.shape)}, not {list(seen.shape)}"
            raise self._fault("observe()", f"should always give the shape {shapes}")
        answer, its_copy = self._last_seen
        if answer is given and not np.array_equal(its_copy, seen):
            raise self._fault("observe()", "overwrote its last answer. Return a new array")
        self._last_seen = given, seen
        return seen

    def _symmetries(self, start: Array) -> list[_Symmetry]:
        """Those that leave the start as it is, since only they turn a game into a game.

        Two that each move the start may together leave it, and are then tried as one.
        """
        given, unturned = [], [list(range(start.size)), list(range(self._game.actions))]
        pairs: Any = getattr(self._rules, "symmetries", ())
        for number, pair in enumerate(pairs if isinstance(pairs, Iterable) else [()]):
            if not _is_pair_of_orders(pair, unturned):
                sizes = f"the {start.size} places of the observation and the {len(unturned[1])}"
                raise self._fault("symmetries", f"should hold pairs of orders, of {sizes} actions")
            given.append(_Symmetry(f"symmetries[{number}]", *map(np.array, map(list, pair))))

        def keeps_the_start(symmetry: _Symmetry) -> bool:
            return np.array_equal(start.ravel()[symmetry.seen], start.ravel())

        others = [symmetry for symmetry in given if not keeps_the_start(symmetry)][:_MOST_PAIRS]
        composed = [
            _Symmetry(f"{a.name} with {b.name}", a.seen[b.seen], a.actions[b.actions])
            for a, b in product(others, repeat=2)
        ]
        return list(filter(keeps_the_start, given + composed))

    def _follow(self, symmetry: _Symmetry, views: list[_View], moves: Sequence[int]) -> None:
        """Play the image of a game, in which every state must be the image of the game's own."""
        images, state = symmetry.actions.argsort().tolist(), self._rules.start()
        self._moves = ()
        for ply, view in enumerate(views):
            legal = sorted(images[action] for action in view.legal)
            seen = view.seen.ravel()[symmetry.seen].reshape(view.seen.shape)
            if not _is_same(self._view(state), view._replace(legal=legal, seen=seen)):
                problem = f"does not hold: the moves {list(self._moves)} should give its image"
                self._moves = tuple(moves[:ply])
                raise self._fault(
                    symmetry.name, f"{problem}. Turn the actions with the observation"
                )
            if view.legal:
                self._moves = (*self._moves, images[moves[ply]])
                state = self._played(state, self._moves[-1])


def _first_difference(ours: RulesState, theirs: RulesState) -> str | None:
    def sees_the_same(player: int) -> bool:
        a, b = ours.observation(player), theirs.observation(player)
        return a is None or b is None or np.allclose(a, b, atol=1e-5)

    agreements = {
        "play": lambda: (
            np.shape(ours.state) == theirs.state.shape
            and np.allclose(ours.state, theirs.state, rtol=1e-5 * (theirs.state.dtype.kind == "f"))
        ),
        "mover": lambda: ours.to_move == theirs.to_move,
        "legal": lambda: ours.legal_moves == theirs.legal_moves,
        "result": lambda: ours.winner == theirs.winner,
        "observe": lambda: sees_the_same(ours.to_move),
        "observe_waiting": lambda: sees_the_same(1 - ours.to_move),
    }
    return next((member for member, agrees in agreements.items() if not agrees()), None)


def _is_pair_of_orders(pair: Any, unturned: list[list[int]]) -> bool:
    try:
        return [sorted(order) for order in pair] == unturned
    except (TypeError, ValueError):
        return False


def _is_same(a: _View, b: _View) -> bool:
    return a[:-1] == b[:-1] and bool(np.abs(a.seen - b.seen).max() < 1e-5)
