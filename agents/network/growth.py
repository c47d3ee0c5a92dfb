"""Makes a larger MLP that gives the same outputs as a smaller one, as in Net2Net.

New units start at random, and the old ones give them no weight. A new block starts as the identity.
"""

import numpy as np

from agents.network.config import NetworkConfig
from agents.network.local import CHANNELS
from agents.network.modules import build, weights_of
from agents.network.sharing import Sharing, Table, layer_sharing, pool_sharing
from agents.runtime.archive import Arrays


def grown(weights: Arrays, small: NetworkConfig, large: NetworkConfig, seed: int) -> Arrays:
    """Weights for `large`, which differs from `small` only in its width and depth."""
    result = weights_of(build(large, seed))
    old, new = layer_sharing(small), layer_sharing(large)
    groups, places = np.divmod(np.arange(len(old[0].bias)), old[0].units)
    kept = groups * new[0].units + places  # where the old hidden units are among the new

    def inherit(
        source: str, target: str, sharings: tuple[Sharing, Sharing], outputs: Table, inputs: Table
    ) -> None:
        (before, after), weight = sharings, result[f"{target}.weight"]
        weight[after.weight[outputs]] = 0
        weight[after.weight[np.ix_(outputs, inputs)]] = weights[f"{source}.weight"][before.weight]
        result[f"{target}.bias"][after.bias[outputs]] = weights[f"{source}.bias"][before.bias]

    features, head = np.arange(old[0].weight.shape[1]), np.arange(len(old[-1].bias))
    inherit("layers.0", "layers.0", (old[0], new[0]), kept, features)
    for n in range(1, len(old) - 1):
        inherit(f"layers.{n}", f"layers.{n}", (old[n], new[n]), kept, kept)
    inherit(f"layers.{len(old) - 1}", f"layers.{len(new) - 1}", (old[-1], new[-1]), head, kept)
    if "mixing.weight" in weights:
        mixings = pool_sharing(old[0], CHANNELS), pool_sharing(new[0], CHANNELS)
        inherit("mixing", "mixing", mixings, kept, np.arange(CHANNELS))
    for name, array in weights.items():
        if name.startswith(("local.", "value.")):
            result[name] = np.pad(
                array, [(0, n) for n in np.subtract(result[name].shape, array.shape)]
            )
    return result
