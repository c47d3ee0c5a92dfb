"""Finds a game from whatever names it. Nothing here loads Numba."""

import ast
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS, Game, canonical
from stackers_env.games.interface import AnyGame
from stackers_env.games.own.checks import checked_game
from stackers_env.games.own.game import RulesGame
from stackers_env.games.own.state import Rules
from stackers_env.games.own.survey import Survey
from stackers_env.io.imports import import_callable, own, reference_to

GameName = AnyGame | str | Rules | Callable[..., Rules]
"""What `game=` takes."""

OPENSPIEL = "openspiel:"


def find_game(game: Any) -> AnyGame:
    """From a `Game`, a class of rules or its instance, or a name. Rules are checked first.

    A name is `7x1x6`, `openspiel:hex(board_size=7)` or `python:MODULE:NAME(size=6)`.
    """
    if isinstance(game, AnyGame):
        return STACKERS if game == STACKERS else game
    if isinstance(game, str):
        return _named(game)
    if isinstance(game, type) or (callable(game) and not hasattr(game, "legal")):
        return rules_named(reference_to(game), {})
    if hasattr(game, "new_initial_state"):
        return _spiel_game(str(game))
    if any(hasattr(game, member) for member in ("legal", "observe", "result")):
        return checked_game(game, str(reference_to(type(game))))
    return canonical(game)


def check_game(rules: GameName) -> Survey | None:
    """Play seeded random games, and raise `InputError` if the rules are broken or teach nothing.

    `rules` is an instance, a class or a name. The error names the member at fault, and the moves
    that lead there. Whatever takes a game makes this check first. Print the result to see who won,
    how long the games were, and the range of the inputs. A `Game` needs no check, and has none.
    """
    game = find_game(rules)
    game.check_learnable()
    return getattr(game, "survey", None)


def _named(name: str) -> AnyGame:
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


def rules_named(reference: str, arguments: Mapping[str, Any]) -> RulesGame:
    if reference.startswith(OPENSPIEL):
        return _spiel_game(reference.removeprefix(OPENSPIEL))
    return _python_game(
        import_callable(reference), name_with(reference, arguments), repr(arguments)
    )


@lru_cache(maxsize=16)
def _python_game(make_rules: Callable[..., Any], name: str, arguments: str) -> RulesGame:
    try:
        rules = make_rules(**ast.literal_eval(arguments))
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"cannot make {name}: {type(error).__name__}: {error}") from error
    return checked_game(rules, name)


@lru_cache(maxsize=16)
def _spiel_game(name: str) -> RulesGame:
    from stackers_env.games.own.spiel import SpielRules  # which needs an extra

    return checked_game(SpielRules(name), OPENSPIEL + name.removesuffix("()"))
