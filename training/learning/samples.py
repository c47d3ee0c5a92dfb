"""The samples that are made from finished games, and batches of those."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.interface import AnyGame, Array, Flags, Floats, Integers, Packed, Positions
from stackers_env.kernels.jit import kernel
from training.learning.batch import Batch
from training.learning.games import Games, policy_dtype

Samples = NDArray[np.void]

ALL_TIE = 2**16 - 1


def sample_dtype(game: AnyGame) -> np.dtype[np.void]:
    [start] = game.packed(game.starts(1))
    fields = [
        ("position", start.dtype, start.shape),
        ("final_position", start.dtype, start.shape),  # as the same player sees it
        ("value", "<f4"),  # the value target
        ("moves_left", "<u2"),
        ("next_moves", "<u2", 2),  # the mover's and the reply, as far as `moves_left` goes
        ("tie", "<u2"),  # the target's chance of a tie, in parts of the most that `value` leaves
        ("outcome", "i1"),  # how the game ended for the mover
        ("to_move", "u1"),
        ("policy", policy_dtype(game), (game.actions,)),
        ("allowed", "u1", (-(-game.actions // 8),)),  # a bit for each move that was considered
    ]
    return np.dtype(fields, align=True)


class Replayed(NamedTuple):
    """Every position of some games: those before each move in order, and then the last ones."""

    games: Integers
    plies: Integers
    is_learned: Flags
    """False in an opening, where tactics decide, and at the end."""
    samples: Samples


@kernel
def _blend_values(
    values: Floats, proved: Flags, is_last: Flags, results: Floats, result_weight: float
) -> None:
    """TD(lambda), in place: each target blends the search's value with the next move's target.

    The rows are whole games' moves in order, and all values are the first player's. `proved` comes
    to say where the target rests on a proved tie.
    """
    target, proved_tie = 0.0, False
    for row in range(len(values) - 1, -1, -1):
        if is_last[row]:
            target, proved_tie = results[row], False
        if proved[row]:
            target, proved_tie = values[row], values[row] == 0
        elif not np.isnan(values[row]):
            target = result_weight * target + (1 - result_weight) * values[row]
        values[row], proved[row] = target, proved_tie


def samples_from(game: AnyGame, games: Games, result_weight: float, knowledge: bool) -> Samples:
    """Of the positions that a network learns from."""
    everything = replayed(game, games, result_weight, knowledge)
    return everything.samples[everything.is_learned]


def replayed(game: AnyGame, games: Games, result_weight: float, knowledge: bool) -> Replayed:
    headers, moves, lengths = games.headers, games.moves, games.lengths
    before, ends = game.replay(games.grid("action"), lengths)
    rows = np.repeat(np.arange(len(games)), lengths)
    plies = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
    is_learned = plies >= headers["opening"][rows]
    if knowledge:  # a search with tactics never asks the network about obvious positions
        is_learned &= ~game.is_obvious(before)
    rows, plies = np.r_[rows, : len(games)], np.r_[plies, lengths]
    positions, played = np.concatenate([before, ends]), slice(len(before))

    movers, moves_left = game.movers(positions), lengths[rows] - plies
    signs, results = (1 - 2 * movers).astype(np.float32), headers["result"][rows].astype("f4")
    values, is_proved = results.copy(), np.zeros(len(rows), bool)
    values[played] = moves["value"] * signs[played]
    is_proved[played] = moves["proved"] & ~np.isnan(moves["value"])
    _blend_values(values[played], is_proved[played], moves_left == 1, results, result_weight)

    samples = np.zeros(len(rows), sample_dtype(game))
    samples["position"] = game.packed(positions)
    samples["final_position"] = game.packed_ends(ends, rows, movers)
    samples["value"], samples["outcome"] = values * signs, results * signs
    # Nothing estimates ties, so where there is a sign of one it gets all that it can.
    samples["tie"] = ALL_TIE * ((results == 0) | is_proved | (values == 0))
    samples["to_move"], samples["moves_left"] = movers, moves_left
    samples["next_moves"][played, 0] = moves["action"]
    samples["next_moves"][played, 1] = np.roll(moves["action"], -1)
    allowed = game.masks(before, knowledge)
    samples["allowed"][played] = np.packbits(allowed, axis=1)
    samples["policy"][played] = moves["policy"] * allowed  # people play moves that tactics rule out
    return Replayed(rows, plies, np.r_[is_learned, np.zeros(len(games), bool)], samples)


@kernel
def _turn_moves(
    policies: NDArray[np.unsignedinteger],
    allowed: NDArray[np.uint8],
    orders: Integers,
    symmetries: Integers,
    out_policies: Floats,
    out_allowed: Flags,
) -> None:
    for row in range(len(policies)):
        order, total = orders[symmetries[row]], 0
        for action in range(len(order)):
            total += policies[row, action]
        for action in range(len(order)):
            source = np.uintp(order[action])
            out_policies[row, action] = policies[row, source] / max(total, 1)
            out_allowed[row, action] = allowed[row, source]


def outcome_of(value: Floats, tie_share: Array) -> Floats:
    """Chances of a win, a tie and a loss. A tie gets this share of the most that it could."""
    tie = tie_share * (1 - np.abs(value))
    return np.stack([(1 - tie + value) / 2, tie, (1 - tie - value) / 2], axis=1, dtype=np.float32)


def make_batch(game: AnyGame, samples: Samples, symmetries: Integers) -> Batch:
    """Each sample is turned by its own symmetry."""
    shape = len(samples), game.actions
    policy, allowed = np.empty(shape, np.float32), np.empty(shape, bool)
    stored = samples["policy"].copy(), np.unpackbits(samples["allowed"].copy(), axis=1)
    _turn_moves(*stored, game.action_orders, symmetries, policy, allowed)
    return Batch(
        observations=partial(_observations, game, samples["position"], symmetries),
        allowed=allowed,
        policy=policy,
        outcome=outcome_of(samples["value"], samples["tie"] / np.float32(ALL_TIE)),
        final_board=partial(_observations, game, samples["final_position"], symmetries),
        moves_left=partial(np.array, samples["moves_left"], np.float32),
        move=partial(_next_moves, game, samples, symmetries, 0),
        reply=partial(_next_moves, game, samples, symmetries, 1),
        to_move=partial(np.array, samples["to_move"], np.int64),
        is_over=partial(_are_over, samples),
        positions=game.turned(samples["position"], symmetries),
    )


def _observations(game: AnyGame, packed: Packed, symmetries: Integers) -> Floats:
    return game.observations(game.turned(packed.copy(), symmetries))


def _next_moves(game: AnyGame, samples: Samples, symmetries: Integers, step: int) -> Integers:
    moves = game.action_orders.argsort()[symmetries, samples["next_moves"][:, step]]
    return np.where(samples["moves_left"] > step, moves, -1)


def _are_over(samples: Samples) -> Flags:
    return np.asarray(~samples["allowed"].any(axis=1))


def batch_of(game: AnyGame, positions: Positions) -> Batch:
    """With targets that mean nothing, for compiling and timing."""
    blank = np.zeros(len(positions), sample_dtype(game))
    blank["position"], blank["policy"], blank["allowed"] = game.packed(positions), 1, 255
    batch = make_batch(game, blank, np.zeros(len(blank), np.int64))
    batch.states, batch.numbers = partial(game.states, positions), np.arange(len(blank))
    return batch
