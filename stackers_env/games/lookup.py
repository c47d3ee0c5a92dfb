"""Finds a game from whatever names it. Nothing here loads Numba."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.games.checks import checked_game
from stackers_env.games.interface import AnyGame, Array, Rules
from stackers_env.games.python import PythonGame, Turn
from stackers_env.geometry import Game, canonical
from stackers_env.imports import import_callable, own, reference_to
from stackers_env.notation import Move, Moves

Variant = Game | PythonGame
"""A game, as boards, records and agents name theirs."""
AnyBoard = Board | Turn
"""Both have `play`, `legal_moves`, `to_move`, `is_over`, `winner`, `moves` and `game`."""
GameName = Variant | str | Rules | Callable[..., Rules]
"""What `game=` takes."""

OPENSPIEL = "openspiel:"


def find_game(game: Any) -> Variant:
    """From a `Game`, a class of rules or its instance, or a name. Rules are checked first.

    A name is `7x1x6`, `openspiel:hex(board_size=7)` or `python:MODULE:NAME(size=6)`.
    """
    if isinstance(game, PythonGame):
        return game
    if isinstance(game, str):
        return _named(game)
    if isinstance(game, type) or (callable(game) and not hasattr(game, "legal")):
        return rules_named(reference_to(game), {})
    if hasattr(game, "new_initial_state"):
        return _spiel_game(str(game))
    if any(hasattr(game, member) for member in ("legal", "observe", "result")):
        return checked_game(game, str(reference_to(type(game))))
    return canonical(game)


def check_game(rules: GameName) -> None:
    """Play seeded random games, and raise `InputError` if the rules break their contract.

    `rules` is an instance, a class or a name. The error names the member at fault, and the moves
    that lead there. Whatever takes a game makes this check first.
    """
    find_game(rules)


def _named(name: str) -> Variant:
    if name.strip().lower().startswith(OPENSPIEL):
        return _spiel_game(name.strip()[len(OPENSPIEL) :])
    if not name.startswith("python:"):
        return Game.parse(name)
    reference, arguments = split_name(name)
    return rules_named(own(reference), arguments)


def split_name(name: str) -> tuple[str, dict[str, Any]]:
    """The inverse of `name_with`. OpenSpiel reads its own parameters."""
    reference, bracket, rest = name.partition("(")
    if not bracket or name.startswith(OPENSPIEL):
        return name, {}
    with suppress(SyntaxError, ValueError, RecursionError):
        match ast.parse(f"f({rest}", mode="eval").body:
            case ast.Call(args=[], keywords=keywords):
                return reference, {str(k.arg): ast.literal_eval(k.value) for k in keywords}
    raise InputError(f"{name!r:.80} should end in keywords with plain values, as in (size=6)")


def name_with(reference: str, arguments: Mapping[str, Any]) -> str:
    keywords = ",".join(f"{key}={value!r}" for key, value in sorted(arguments.items()))
    return f"{reference}({keywords})" if keywords else str(reference)


def rules_named(reference: str, arguments: Mapping[str, Any]) -> PythonGame:
    if reference.startswith(OPENSPIEL):
        return _spiel_game(reference.removeprefix(OPENSPIEL))
    return _python_game(
        import_callable(reference), name_with(reference, arguments), repr(arguments)
    )


@lru_cache(maxsize=16)
def _python_game(make_rules: Callable[..., Any], name: str, arguments: str) -> PythonGame:
    try:
        rules = make_rules(**ast.literal_eval(arguments))
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"cannot make {name}: {type(error).__name__}: {error}") from error
    return checked_game(rules, name)


@lru_cache(maxsize=16)
def _spiel_game(name: str) -> PythonGame:
    from stackers_env.games.spiel import SpielRules  # which needs an extra

    return checked_game(SpielRules(name), OPENSPIEL + name.removesuffix("()"))


def batched(game: Variant) -> AnyGame:
    """The game as searches and the trainer use it."""
    if isinstance(game, PythonGame):
        return game
    from stackers_env.games.boards import board_game  # which loads Numba

    return board_game(game)


def require_board(game: Variant, what: str) -> Game:
    if not isinstance(game, Game):
        raise InputError(f"{what} needs a board of pegs, and {game} has none")
    return game


def board_after(moves: Moves, game: Variant) -> AnyBoard:
    """`Board.from_moves` for any game."""
    if isinstance(game, Game):
        return Board.from_moves(moves, game)
    if not isinstance(moves, Iterable):
        raise InputError(f"{moves!r:.40} is not a move list")
    turn = game.start()
    for move in re.findall(r"[^][\s,;|\"'\ufeff]+", moves) if isinstance(moves, str) else moves:
        try:
            turn = turn.play(move)
        except InputError as error:
            raise InputError(f"move {len(turn.moves) + 1}: {error}") from None
    return turn


def boards_through(board: AnyBoard) -> list[AnyBoard]:
    """Every position of its game so far, from the start to the board itself."""
    boards = [board_after((), board.game)]
    for action in board.moves:
        boards.append(boards[-1].play(action))
    return boards


def move_names(board: AnyBoard, actions: Iterable[int]) -> str:
    """Of actions that follow one another from the board."""
    names = []
    for action in actions:
        names.append(board.action_name(action))
        board = board.play(action)
    return " ".join(names)


def legal_action(board: AnyBoard, move: Move) -> int:
    """`move` as an action. Raises `InputError` if it cannot be played."""
    return board.play(move).moves[-1]


def own_state(board: AnyBoard) -> Any:
    """What a user's function is given: a `Board`, or the state that their own rules made."""
    return board.state if isinstance(board, Turn) else board


def value_for(player: int, board: AnyBoard) -> int:
    """Of a game that is over: 1, 0 or -1."""
    return 0 if board.winner is None else 1 if board.winner == player else -1


class BoardRules:
    """The `Rules` of any game, with `Board`s or `Turn`s for states."""

    def __init__(self, game: Any) -> None:
        self.game, self.actions, self.most_moves = game, game.actions, game.most_moves

    def start(self) -> AnyBoard:
        return board_after((), self.game)

    def legal(self, state: AnyBoard) -> Sequence[int]:
        return state.legal_moves

    def play(self, state: AnyBoard, action: int) -> AnyBoard:
        return state.play(action)

    def mover(self, state: AnyBoard) -> int:
        return state.to_move

    def result(self, state: AnyBoard) -> int:
        return value_for(state.to_move, state)

    def observe(self, state: AnyBoard) -> Array:
        game = batched(self.game)
        return game.observations(game.packed(game.positions([state])))[0]
