"""A network together with the rules, so that it is right on every legal position.

A search that knows the game never asks its network about a win or a forced block, so the network
never learns them. This module does in tensors what the search does around the network.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from agents.network.checkpoint import Checkpoint
from agents.network.config import NetworkConfig
from agents.network.modules import build, for_inference, load_weights, network_inputs, weights_of
from agents.network.portable import FEATURES, Arena
from stackers_env.errors import InputError

_FULL_PEG = -1e9
_RULED_OUT = -30.0  # a log-probability: as good as never, yet a target there gives a sane loss
_MOST_BLOCKS = 12  # in a row. An exported graph has no loops, so there must be a bound


class _Tactics(NamedTuple):
    """Sets of cells, each `[n, cells]` and 0 or 1."""

    playable: Tensor
    wins: Tensor
    blocks: Tensor
    safe: Tensor


def _any(cells: Tensor) -> Tensor:
    return cells.sum(1, keepdim=True) > 0


class NetworkModule(nn.Module):
    """Observations to action logits and win/tie/loss logits `[n, 3]`, with no rules around them."""

    def __init__(self, config: NetworkConfig, network: nn.Module, knowledge: bool = False) -> None:
        super().__init__()
        self.config, self.network, self.knowledge = config, network, knowledge

    def to_checkpoint(self) -> Checkpoint:
        weights = weights_of(self.network)
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise InputError("the module cannot be saved: some of its weights are not finite")
        return Checkpoint(self.config, weights, self.knowledge)

    def forward(self, observations: Tensor) -> tuple[Tensor, ...]:
        seen = torch.as_tensor(observations).detach().float().cpu().numpy()
        return tuple(self.network(network_inputs(self.config, seen).to(next(self.parameters()))))


class LegalPegs(NetworkModule):
    """The network on the very position that it is given, with no rule but that pegs fill up."""

    def forward(self, observations: Tensor) -> tuple[Tensor, ...]:
        board, seen = self.config.board, torch.as_tensor(observations).detach().float().cpu()
        discs = board.from_observations(seen.numpy())
        inputs = network_inputs(self.config, discs).to(next(self.parameters()))
        logits, *others = self.network(inputs)
        is_full = inputs.new_tensor(~board.masks(discs), dtype=torch.bool)
        return logits.masked_fill(is_full, _FULL_PEG), *others


class PolicyValue(NetworkModule):
    """Flat observations to peg logits `[n, pegs]` and win/tie/loss logits `[n, 3]`.

    Any further outputs of `network` follow those, for the position after any forced blocks.
    """

    def __init__(self, config: NetworkConfig, network: nn.Module, knowledge: bool = True) -> None:
        super().__init__(config, network, knowledge)
        self.features: nn.Module | None = None  # only a graph needs them in tensor operations
        self.arena = Arena(config.board)

    @classmethod
    def for_export(cls, checkpoint: Checkpoint) -> Self:
        config = checkpoint.config
        module = cls(config, for_inference(config, checkpoint.weights))
        module.features = FEATURES.get(config.features, nn.Identity)(config.board)
        return module

    def forward(self, observations: Tensor) -> tuple[Tensor, ...]:
        observations = torch.as_tensor(observations).to(self.arena.lines)
        if observations.shape[1:] != (size := 2 * self.arena.game.cells,):
            raise InputError(f"observations should be [n, {size}], not {list(observations.shape)}")
        me, you = self.arena.sides(observations)
        start = self._tactics(me, you)
        me, you, end, turned = self._after_forced_blocks(me, you, start)
        logits, outcome, *more = self.network(self._inputs(torch.cat([me, you], 1)))
        outcome = self._known_outcome(outcome, me, you, end)
        return self._sensible(logits, start), torch.where(turned, outcome.flip(1), outcome), *more

    def _inputs(self, observations: Tensor) -> Tensor:
        if self.features is not None:
            return torch.as_tensor(self.features(observations))
        seen = observations.detach().float().cpu().numpy()
        discs = self.arena.game.from_observations(seen)
        return network_inputs(self.config, discs).to(observations)

    def _tactics(self, me: Tensor, you: Tensor) -> _Tactics:
        arena, empty, playable = self.arena, 1 - me - you, self.arena.playable(me + you)
        mine, yours = ((arena.lines_through(arena.lacking(d) == 1) > 0) * empty for d in (me, you))
        if arena.game.misere:
            return _Tactics(playable, 0 * playable, 0 * playable, playable * (1 - mine))
        blocks = yours * playable
        options = torch.where(_any(blocks), blocks, playable) * (blocks.sum(1, keepdim=True) < 2)
        return _Tactics(playable, mine * playable, blocks, options * (1 - arena.below(yours)))

    def _after_forced_blocks(
        self, me: Tensor, you: Tensor, tactics: _Tactics
    ) -> tuple[Tensor, Tensor, _Tactics, Tensor]:
        """Both sides' discs and the tactics there, and `[n, 1]`: whether the mover has changed."""
        turned, is_on = torch.zeros_like(me[:, :1], dtype=torch.bool), ~self._has_row(you)
        for _ in range(_MOST_BLOCKS):
            block = tactics.blocks * tactics.safe * (is_on & ~_any(tactics.wins))
            is_forced = _any(block)
            if self.features is None and not is_forced.any():
                break
            me, you = torch.where(is_forced, you, me), torch.where(is_forced, me + block, you)
            turned, tactics = turned ^ is_forced, self._tactics(me, you)
        return me, you, tactics, turned

    def _has_row(self, discs: Tensor) -> Tensor:
        return _any((self.arena.lacking(discs) == 0).to(discs))

    def _known_outcome(self, outcome: Tensor, me: Tensor, you: Tensor, tactics: _Tactics) -> Tensor:
        game, has_row = self.arena.game, self._has_row(you)
        left, is_safe = game.cells - (me + you).sum(1, keepdim=True), _any(tactics.safe)
        won = has_row if game.misere else _any(tactics.wins) & ~has_row
        tied = ((left == 0) | (left == 1) & is_safe) & ~won & ~has_row
        lost = (has_row | ~is_safe) & ~won & ~tied
        known = torch.cat([won, tied, lost], 1)
        return torch.where(won | tied | lost, _RULED_OUT * (~known).to(outcome), outcome)

    def _sensible(self, logits: Tensor, tactics: _Tactics) -> Tensor:
        """Only wins, else safe moves, else blocks, else anything."""
        cells = tactics.playable
        for better in (tactics.blocks, tactics.safe, tactics.wins):
            cells = torch.where(_any(better), better, cells)
        sensible, logits = self.arena.pegs(cells), logits.float()
        total = logits.masked_fill(~sensible, _FULL_PEG).logsumexp(1, keepdim=True)
        logits = torch.where(sensible, logits, total + _RULED_OUT)
        return logits.masked_fill(~self.arena.pegs(tactics.playable), _FULL_PEG)


def wrapped(config: NetworkConfig, network: nn.Module, knowledge: bool) -> NetworkModule:
    kind = PolicyValue if config.game.load().has_tactics else NetworkModule
    return kind(config, network, knowledge)


def module_of(checkpoint: Checkpoint, tactics: bool = True) -> NetworkModule:
    network = build(checkpoint.config)
    load_weights(network, checkpoint.weights)
    if checkpoint.config.game.board and not tactics:
        return LegalPegs(checkpoint.config, network).eval()
    return wrapped(checkpoint.config, network, checkpoint.knowledge).eval()
