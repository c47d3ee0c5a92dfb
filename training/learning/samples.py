"""The samples that are made from finished games, and batches of those."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.interface import AnyGame, Flags, Floats, Integers, Packed
from stackers_env.kernels.jit import kernel
from training.learning.games import Games, policy_dtype

Samples = NDArray[np.void]


def sample_dtype(game: AnyGame) -> np.dtype[np.void]:
    [start] = game.packed(game.starts(1))
    fields = [
        ("position", start.dtype, start.shape),
        ("final_position", start.dtype, start.shape),  # as the same player sees it
        ("value", "<f4"),  # the value target
        ("moves_left", "<u2"),
        ("next_moves", "<u2", 2),  # the mover's and the reply, as far as `moves_left` goes
        ("outcome", "i1"),  # how the game ended for the mover
        ("proved_tie", "u1"),  # the value target rests on a tie that was proved
        ("policy", policy_dtype(game), (game.actions,)),
        ("allowed", "u1", (-(-game.actions // 8),)),  # a bit for each move that was considered
    ]
    return np.dtype(fields, align=True)


class Minibatch(NamedTuple):
    """`loss.Batch` in NumPy, with its two positions still as they are stored."""

    positions: Packed
    allowed: Flags
    policy: Floats
    outcome: Floats
    final_positions: Packed
    moves_left: Floats
    move: Integers
    reply: Integers
    numbers: Integers
    """Of the positions, in the replay buffer."""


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
    return numbered_samples(game, games, result_weight, knowledge)[0]


def numbered_samples(
    game: AnyGame, games: Games, result_weight: float, knowledge: bool, keeps_all: bool = False
) -> tuple[Samples, Integers, Integers]:
    """The samples, and each one's game and ply."""
    headers, moves, lengths = games.headers, games.moves, games.lengths
    positions, ends = game.replay(games.grid("action"), lengths)
    rows = np.repeat(np.arange(len(games)), lengths)
    plies = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
    movers, moves_left = game.movers(positions), lengths[rows] - plies
    signs, results = (1 - 2 * movers).astype(np.float32), headers["result"][rows].astype("f4")
    values, proved_tie = moves["value"] * signs, moves["proved"].copy()
    _blend_values(values, proved_tie, moves_left == 1, results, result_weight)

    is_kept = plies >= headers["opening"][rows]
    if knowledge:  # a search with tactics never asks the network about obvious positions
        is_kept &= ~game.is_obvious(positions)
    kept = np.flatnonzero(is_kept | keeps_all)
    positions, rows = positions[kept], rows[kept]
    samples = np.zeros(len(kept), sample_dtype(game))
    samples["position"] = game.packed(positions)
    samples["final_position"] = game.packed_ends(ends, rows, movers[kept])
    samples["value"], samples["outcome"] = (values * signs)[kept], (results * signs)[kept]
    samples["proved_tie"], samples["moves_left"] = proved_tie[kept], moves_left[kept]
    samples["next_moves"][:, 0] = moves["action"][kept]
    samples["next_moves"][:, 1] = moves["action"][kept + (moves_left[kept] > 1)]
    samples["policy"] = moves["policy"][kept]
    samples["allowed"] = np.packbits(game.masks(positions, knowledge), axis=1)
    return samples, rows, plies[kept]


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


def outcome_of(value: Floats, is_tie: Flags) -> Floats:
    """Chances of a win, a tie and a loss. Nothing estimates ties, so a tie gets all that it can."""
    tie = np.where(is_tie, 1 - np.abs(value), 0)
    return np.stack([(1 - tie + value) / 2, tie, (1 - tie - value) / 2], axis=1, dtype=np.float32)


def make_batch(game: AnyGame, samples: Samples, symmetries: Integers) -> Minibatch:
    """Each sample is turned by its own symmetry."""
    shape, value, left = (len(samples), game.actions), samples["value"], samples["moves_left"]
    policy, allowed = np.empty(shape, np.float32), np.empty(shape, bool)
    stored = samples["policy"].copy(), np.unpackbits(samples["allowed"].copy(), axis=1)
    _turn_moves(*stored, game.action_orders, symmetries, policy, allowed)
    is_tie = (samples["outcome"] == 0) | (samples["proved_tie"] > 0) | (value == 0)
    moves = game.action_orders.argsort()[symmetries, samples["next_moves"].T]
    return Minibatch(
        game.turned(samples["position"], symmetries),
        allowed,
        policy,
        outcome_of(value, is_tie),
        game.turned(samples["final_position"], symmetries),
        left.astype(np.float32),
        np.where(left >= 1, moves[0], -1),
        np.where(left >= 2, moves[1], -1),
        np.arange(len(samples)),
    )


def batch_of(game: AnyGame, positions: Packed) -> Minibatch:
    """With targets that mean nothing, for compiling and timing."""
    blank = np.zeros(len(positions), sample_dtype(game))
    blank["position"], blank["policy"], blank["allowed"] = positions, 1, 255
    return make_batch(game, blank, np.zeros(len(blank), np.int64))
