"""A board's built-in inputs, written out in full."""

from agents.network.config import NetworkConfig
from agents.network.modules import network_inputs
from agents.runtime.game_config import GameConfig


def encode(game, name, discs):
    config = NetworkConfig(features=name, share_weights=False).for_game(GameConfig.of(game))
    return network_inputs(config, discs).numpy()
