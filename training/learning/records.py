"""Games from anywhere, checked and put into the form in which self-play gives them."""

import os
from collections.abc import Iterable

import numpy as np

from stackers_env.errors import InputError
from stackers_env.games.interface import AnyGame, Moves, State
from stackers_env.records import GameRecord
from training.learning.games import BOTH_SEATS, HEADER, Games, PlayedGame, in_parts, move_dtype

GivenGame = Games | PlayedGame | GameRecord | State | Moves


def as_games(game: AnyGame, given: Iterable[GivenGame]) -> Games:
    if isinstance(given, Games):
        return given
    is_one = isinstance(given, PlayedGame | GameRecord | str | os.PathLike)
    if is_one or not isinstance(given, Iterable):
        raise InputError("give a list of games or of records. For a file, use read_records")
    parts = []
    for number, each in enumerate(given):
        try:
            parts.append(_converted(game, each))
        except InputError as error:
            raise InputError(f"games[{number}]: {error}") from None
    return Games.joined(game, parts)


def _converted(game: AnyGame, given: GivenGame) -> Games:
    match given:
        case Games():
            return given
        case PlayedGame():
            return _from_played(game, given)
        case GameRecord():
            return _from_record(game, given)
        case State():
            return _from_record(game, GameRecord(given))
        case Iterable():
            return _from_record(game, GameRecord(game.read(given)))
    raise InputError(f"{given!r:.40} is not a game, a record or a move list")


def _from_record(game: AnyGame, record: GameRecord) -> Games:
    """The moves that were played are the policies, and the result is the value."""
    end = record.board
    if end.game != game:
        raise InputError(f"it is a game of {end.game}, not of {game}")
    if not end.is_over and not record.forfeit:
        raise InputError("it is unfinished, and has no result. For a resignation, set forfeit")
    result = {0: 1, None: 0, 1: -1}[record.winner]
    games = _one_game(game, end, result, record.opening)
    plies = np.arange(games.headers["opening"][0], end.ply)
    policies = games.moves["policy"]
    policies[plies, games.moves["action"][plies]] = np.iinfo(policies.dtype).max
    return games


def _from_played(game: AnyGame, played: PlayedGame) -> Games:
    if played.result not in (1, 0, -1):
        raise InputError(f"result should be 1, 0 or -1, not {played.result!r:.40}")
    end = game.read(played.moves)
    if not np.shape(played.values) == np.shape(played.proved) == (end.ply,):
        raise InputError(f"its {end.ply} moves need as many of values and of proved")
    games = _one_game(game, end, played.result, played.opening)
    games.headers["opponent"] = played.opponent
    games.headers["seat"] = BOTH_SEATS if played.seat is None else played.seat
    games.moves["policy"] = in_parts(game, played.policies, end.ply)
    games.moves["value"], games.moves["proved"] = played.values, played.proved
    return games


def _one_game(game: AnyGame, end: State, result: int, opening: int) -> Games:
    """With no policies and no values."""
    header = end.ply, min(max(opening, 0), end.ply), 0, BOTH_SEATS, result
    moves = np.zeros(end.ply, move_dtype(game))
    moves["action"], moves["value"] = end.moves, np.nan
    return Games(np.array([header], HEADER), moves)
