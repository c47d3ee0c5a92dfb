"""The loss that we use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from training.learning.batch import Batch

if TYPE_CHECKING:
    from torch import Tensor


def default_loss(outputs: Sequence[Tensor], batch: Batch) -> dict[str, Tensor]:
    """The cross-entropies of policy logits `[n, actions]` and of win/tie/loss logits `[n, 3]`.

    Those are the first two of `outputs`. Returns `policy_loss` and `value_loss`, as scalars.
    """
    batch = batch.to(outputs[0].device)
    log_policy = outputs[0].masked_fill(~batch.allowed, -1e9).log_softmax(1)
    log_outcome = outputs[1].log_softmax(1)
    return {
        "policy_loss": -(batch.policy * log_policy).sum(1).mean(),
        "value_loss": -(batch.outcome * log_outcome).sum(1).mean(),
    }
