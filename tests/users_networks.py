"""Layers whose arithmetic is easy to miss, and a game with large inputs."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

TOKENS, WIDTH = 16, 8  # of the 128 inputs


class Layered(nn.Module):
    def __init__(self, inputs, width, depth, kind):
        super().__init__()
        make, self.run = {
            "transformer": (
                lambda: nn.TransformerEncoderLayer(WIDTH, 2, 32, batch_first=True),
                lambda layer, x: layer(x),
            ),
            "attention": (
                lambda: nn.MultiheadAttention(WIDTH, 2, batch_first=True),
                lambda layer, x: layer(x, x, x, need_weights=False)[0],
            ),
            "dot_product": (
                nn.Identity,
                lambda _, x: functional.scaled_dot_product_attention(*[x[:, None]] * 3)[:, 0],
            ),
            "lstm": (lambda: nn.LSTM(WIDTH, WIDTH, batch_first=True), lambda layer, x: layer(x)[0]),
            "gru": (lambda: nn.GRU(WIDTH, WIDTH, batch_first=True), lambda layer, x: layer(x)[0]),
            "bilinear": (lambda: nn.Bilinear(WIDTH, WIDTH, WIDTH), lambda layer, x: layer(x, x)),
            "fourier": (nn.Identity, lambda _, x: torch.fft.fft(x).real),
        }[kind]
        self.layers = nn.ModuleList(make() for _ in range(depth))
        self.head = nn.Linear(inputs, 19)

    def forward(self, inputs):
        tokens = inputs.view(-1, TOKENS, WIDTH)
        for layer in self.layers:
            tokens = self.run(layer, tokens)
        return self.head(tokens.flatten(1)).split([16, 3], 1)


class Nim:
    """Take one to three of 14 stones; the last one wins. The second plane has the heap, scaled."""

    actions, most_moves = 3, 14

    def __init__(self, stone=20.0):
        self.stone = stone

    def start(self):
        return 14

    def legal(self, heap):
        return list(range(min(heap, 3)))

    def play(self, heap, action):
        return heap - action - 1

    def result(self, heap):
        return -1

    def observe(self, heap):
        planes = np.zeros((2, 15))
        planes[0, heap], planes[1, 0] = 1, heap * self.stone
        return planes
