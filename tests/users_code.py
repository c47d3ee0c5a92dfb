"""What a researcher might plug in."""

import numpy as np
from torch import nn


def disc_differences(observations):
    return np.float32(observations[:, :64] - observations[:, 64:])


class TinyNetwork(nn.Module):
    def __init__(self, inputs, width, depth):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.Dropout(0.1), nn.Linear(width, 19))

    def forward(self, inputs):
        outputs = self.body(inputs)
        return outputs[:, :16], outputs[:, 16:]
