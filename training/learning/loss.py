"""What a loss is given, and the one that we use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Batch:
    """`n` positions from self-play, each turned at random and seen by its player to move.

    Samples saved in format 1 do not know how their game went on: there `moves_left` is 0,
    `move` and `reply` are -1, and `final_board` is empty.
    """

    observations: Tensor
    """`float32[n, 128]`, as the environment shows them."""
    allowed: Tensor
    """`bool[n, 16]`: the pegs that the search would consider."""
    policy: Tensor
    """`float32[n, 16]`: the search's policy; all zeros where every move is proved to lose."""
    outcome: Tensor
    """`float32[n, 3]`: the value target, as chances of a win, a tie and a loss."""
    final_board: Tensor
    """`float32[n, 128]`: the observation at the game's end, for the same player."""
    moves_left: Tensor
    """`float32[n]`: how many more discs were played, this move's included."""
    move: Tensor
    """`int64[n]`: the peg that was played."""
    reply: Tensor
    """`int64[n]`: the peg that the opponent played next, or -1 if the game was over."""


def default_loss(outputs: Sequence[Tensor], batch: Batch) -> dict[str, Tensor]:
    """The cross-entropies of peg logits `[n, 16]` and of win/tie/loss logits `[n, 3]`.

    Those are the first two of `outputs`. Returns `policy_loss` and `value_loss`, as scalars.
    """
    log_policy = outputs[0].masked_fill(~batch.allowed, -1e9).log_softmax(1)
    log_outcome = outputs[1].log_softmax(1)
    return {
        "policy_loss": -(batch.policy * log_policy).sum(1).mean(),
        "value_loss": -(batch.outcome * log_outcome).sum(1).mean(),
    }
