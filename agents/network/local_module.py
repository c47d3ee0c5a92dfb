"""The local layer in torch, from observations. `windows.py` and `local.py` have it in kernels."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from agents.network.local import CHANNELS, POOLED_CELLS, local_shapes


class LocalLayer(nn.Module):
    def __init__(self, features: Any) -> None:
        super().__init__()
        local, states, steps = features.local, features.states, features.steps
        shapes = local_shapes(local)
        self.table = nn.Parameter(0.03 * torch.randn(shapes["table"]))
        self.pooling = nn.Parameter(torch.zeros(shapes["pooling"]))
        self.policy = nn.Parameter(0.02 * torch.randn(shapes["policy"]))
        self.looked_up = len(features.firsts) * CHANNELS
        """How many weights one position picks from the table."""

        self._base, starts = states.base, local.starts.astype(np.int64)
        lengths = (steps >= 0).sum(axis=1, keepdims=True)
        powers = lengths - 1 - np.arange(steps.shape[1])
        entries = starts[:-1] + np.arange(np.diff(starts).max())[:, None]
        tables = {
            "plane_worths": states.worths[:, None],
            "keys": states.keys,
            "states": states.modes * states.base + states.digits,
            "window_cells": (np.arange(features.cells)[:, None] + steps[:, None]) % features.cells,
            "digit_worths": np.where(powers >= 0, states.base ** powers.clip(0), 0)[:, None],
            "mode_worths": states.base**lengths,
            "firsts": features.firsts,
            "sources": features.sources,
            "rows": features.rows,
            "entries": np.minimum(entries, starts[-1] - 1),
            "is_covered": (entries < starts[1:])[:, :, None],
            "cell_kinds": local.cell_kinds,
            "action_cells": local.action_cells.clip(0),
            "has_cell": local.action_cells >= 0,
            "action_kinds": local.action_kinds,
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table.astype(np.int64)), persistent=False)

    def forward(self: Any, seen: Tensor) -> tuple[Tensor, Tensor]:
        """From flat observations to the pool `[n, CHANNELS]` and logits `[n, actions]`."""
        rows = self._rows_for(seen)
        channels: Any = sum(  # a window at a time, as all at once would take far more memory
            functional.embedding(rows[:, entries], self.table) * is_covered
            for entries, is_covered in zip(self.entries, self.is_covered, strict=True)
        )
        units = channels.relu()
        pooled = POOLED_CELLS * (units.square() * (1 + self.pooling[self.cell_kinds])).mean(1)
        logits = (units @ self.policy.T)[:, self.action_cells, self.action_kinds]
        return pooled, logits * self.has_cell

    def _rows_for(self: Any, seen: Tensor) -> Tensor:
        planes = seen.long().unflatten(1, (len(self.plane_worths), -1))
        keys = (planes * self.plane_worths).sum(1)
        states = ((keys[:, :, None] == self.keys) * self.states).sum(2)
        modes = states.amax(1, keepdim=True) // self._base
        digits = (states - modes * self._base).clamp(min=0)
        codes = (digits[:, self.window_cells] * self.digit_worths).sum(3)
        codes = (codes + modes[:, None] * self.mode_worths).flatten(1)
        return torch.as_tensor(self.rows[self.firsts + codes[:, self.sources]])
