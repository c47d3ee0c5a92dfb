"""What the replay buffer gives, the learner takes, and a loss is given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from stackers_env.errors import InputError
from stackers_env.games.interface import AnyGame, Packed

if TYPE_CHECKING:
    import torch

_NEVER_TENSORS = "states", "numbers", "positions"


@dataclass(eq=False, repr=False)
class Batch:
    """`n` positions, each turned at random and seen by its player to move.

    The replay buffer fills it with NumPy arrays, and a loss gets it with tensors. To learn other
    targets, assign them to `policy` and `outcome`. A field that is given as a `partial` is worked
    out when it is first read, so those that nobody reads cost nothing.

    Samples saved in format 1 do not know how their game went on: there `moves_left` is 0,
    `move` and `reply` are -1, and `final_board` is empty.
    """

    observations: Any
    """`float32[n, ...]`, as the environment shows them."""
    allowed: Any
    """`bool[n, actions]`: the moves that the search would consider."""
    policy: Any
    """`float32[n, actions]`: the policy target; all zeros where there is none."""
    outcome: Any
    """`float32[n, 3]`: the value target, as chances of a win, a tie and a loss."""
    final_board: Any = None
    """`float32[n, ...]`: the observation at the game's end, for the same player."""
    moves_left: Any = None
    """`float32[n]`: how many more moves were played, this one included."""
    move: Any = None
    """`int64[n]`: the move that was played, or -1 if the game was over."""
    reply: Any = None
    """`int64[n]`: the move after that, or -1."""
    to_move: Any = None
    """`int64[n]`: 0 for the first player, and 1 for the second."""
    is_over: Any = None
    """`bool[n]`: whether the game has ended, as it may have in one of `later`."""
    states: Any = None
    """A list of the `State`s that `observations` show."""
    numbers: Any = None
    """Of the positions in the replay buffer, or -1 for one that it leaves out. Always NumPy."""
    later: Sequence[Batch] = ()
    """The same games after one more move, after two, and so on."""
    positions: Any = None
    """`observations` as the game packs them."""

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if isinstance(value, partial):
            setattr(self, name, value := value())
        return value

    def __len__(self) -> int:
        return len(self.policy)

    def to(self, device: torch.device | str) -> Batch:
        """The same batch, with tensors on `device`."""
        fields: dict[str, Any] = {name: partial(self._tensor, name, device) for name in vars(self)}
        fields |= {name: partial(getattr, self, name) for name in _NEVER_TENSORS}
        fields["later"] = [step.to(device) for step in self.later]
        return Batch(**fields)

    def _tensor(self, name: str, device: torch.device | str) -> torch.Tensor | None:
        import torch  # which `import training` does not load

        if (value := getattr(self, name)) is None:
            return None
        tensor = torch.as_tensor(value)
        return (tensor.float() if tensor.is_floating_point() else tensor).to(device)

    def array(self, name: str) -> Any:
        """A field in NumPy, whichever way it is held."""
        value = getattr(self, name)
        return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)

    def packed(self, game: AnyGame) -> Packed:
        """What a network takes: `positions`, unless the caller has given other `observations`."""
        positions: Packed = self.positions
        if positions is not None and isinstance(vars(self)["observations"], partial):
            return positions
        seen = self.array("observations")
        if positions is not None and np.array_equal(seen, game.observations(positions)):
            return positions
        if game.is_observable:
            return game.packed(game.from_observations(seen))
        start = game.packed(game.starts(1))
        if seen.shape[1:] == game.shape and np.array_equal(start, game.observations(start)):
            return np.ascontiguousarray(seen, start.dtype)
        raise InputError(f"these observations do not give positions of {game}: use replay.sample")
