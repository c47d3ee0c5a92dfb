"""How a game's positions are stored and batched: as bits for Stackers, else as observations."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from agents._support.rules import states_of
from agents.network.config import GameConfig
from stackers_env.errors import InputError
from training.config.schema import Config
from training.learning.replay import Minibatch, make_batch
from training.learning.targets import (
    GAME,
    SAMPLE,
    TARGET,
    Games,
    Samples,
    game_dtype,
    samples_from,
    value_targets,
)


class SampleFormat(Protocol):
    game_dtype: np.dtype[np.void]
    dtype: np.dtype[np.void]
    """Its first field is the position, as `GameConfig.positions` gives it."""
    symmetries: int

    def from_games(self, games: Games) -> Samples: ...

    def batch(self, samples: Samples, symmetries: NDArray[np.int64]) -> Minibatch: ...


class DiscSamples:
    game_dtype, dtype, symmetries = GAME, SAMPLE, 8

    def __init__(self, result_weight: float, knowledge: bool) -> None:
        self._result_weight, self._knowledge = result_weight, knowledge

    def from_games(self, games: Games) -> Samples:
        return samples_from(games, self._result_weight, self._knowledge)

    def batch(self, samples: Samples, symmetries: NDArray[np.int64]) -> Minibatch:
        return make_batch(samples, symmetries, self._knowledge)


class ObservedSamples:
    def __init__(self, game: GameConfig, result_weight: float) -> None:
        self._game, self._rules, self._result_weight = game, game.make_rules(), result_weight
        [seen], actions = game.positions([self._rules.start()]), game.actions
        self.game_dtype = game_dtype(actions, self._rules.most_moves)
        self.dtype = np.dtype(
            [
                *[(name, seen.dtype, seen.shape) for name in ("observation", "final_board")],
                *[(name, "u1", (actions,)) for name in ("legal", "policy")],
                ("value", "<f4"),
                ("outcome", "i1"),
                ("moves_left", "<u2"),
                ("next_moves", "<i4", 2),  # -1 once the game is over
            ]
        )
        unturned = list(range(seen.size)), list(range(actions))
        given = [tuple(map(list, pair)) for pair in getattr(self._rules, "symmetries", ())]
        if any(tuple(map(sorted, pair)) != unturned for pair in given):
            raise InputError(
                f"{game}: a symmetry is an order of the observation, and of the actions"
            )
        orders = [unturned, *(pair for pair in given if pair != unturned)]
        self._seen_orders, self._action_orders = map(np.array, zip(*orders, strict=True))
        self.symmetries = len(orders)

    def from_games(self, games: Games) -> Samples:
        return np.concatenate([np.zeros(0, self.dtype), *map(self._from_game, games)])

    def _from_game(self, game: Any) -> Samples:
        length, moves = int(game["length"]), game["moves"][: game["length"]].tolist()
        states, plies = states_of(self._rules, moves), np.arange(length)
        samples, targets = np.zeros(length, self.dtype), np.zeros(length, TARGET)
        value_targets(game, self._result_weight, targets)
        seen = self._game.positions(states)
        samples["observation"], samples["final_board"] = seen[:-1], seen[-1]
        if self._game.board:  # the other player's view has the two halves swapped
            samples["final_board"][(length - plies) % 2 == 1] = np.roll(
                seen[-1], seen[-1].size // 2
            )
        for legal, state in zip(samples["legal"], states, strict=False):
            legal[list(self._rules.legal(state))] = 1
        samples["policy"], samples["value"] = game["policy"][:length], targets["value"]
        samples["outcome"], samples["moves_left"] = game["result"] * (-1) ** plies, length - plies
        samples["next_moves"] = np.transpose([moves, [*moves[1:], -1]])
        return samples[game["opening"] :]

    def batch(self, samples: Samples, symmetries: NDArray[np.int64]) -> Minibatch:
        def turned(name: str, orders: NDArray[np.int64]) -> NDArray[Any]:
            flat = samples[name].reshape(len(samples), orders.shape[1])
            return np.take_along_axis(flat, orders[symmetries], 1).reshape(samples[name].shape)

        policy, value = turned("policy", self._action_orders).astype(np.float32), samples["value"]
        tie = np.where(samples["outcome"] == 0, 1 - np.abs(value), 0)  # all that the value allows
        images, moves = self._action_orders.argsort()[symmetries], samples["next_moves"]
        move, reply = np.where(moves < 0, -1, np.take_along_axis(images, moves, 1)).T.copy()
        return Minibatch(
            turned("observation", self._seen_orders),
            turned("legal", self._action_orders) > 0,
            policy / np.maximum(policy.sum(axis=1, keepdims=True), 1),
            np.stack([(1 - tie + value) / 2, tie, (1 - tie - value) / 2], axis=1, dtype=np.float32),
            turned("final_board", self._seen_orders),
            samples["moves_left"].astype(np.float32),
            move,
            reply,
        )


def sample_format(config: Config) -> SampleFormat:
    if config.game.is_stackers:
        return DiscSamples(config.learning.result_weight, config.knowledge)
    return ObservedSamples(config.game, config.learning.result_weight)


def batch_of(positions: NDArray[Any], samples: SampleFormat) -> Minibatch:
    """With targets that mean nothing, for compiling and timing."""
    blank = np.zeros(len(positions), samples.dtype)
    blank[(samples.dtype.names or ())[0]], blank["policy"] = positions, 1
    return samples.batch(blank, np.zeros(len(blank), np.int64))
