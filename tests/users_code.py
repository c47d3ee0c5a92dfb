"""What a researcher might plug in."""

import sys

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import training


def disc_differences(observations):
    return np.float32(observations[:, :64] - observations[:, 64:])


def squared(observations):
    return observations**2


class TinyNetwork(nn.Module):
    def __init__(self, inputs, width, depth):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.Dropout(0.1), nn.Linear(width, 19))

    def forward(self, inputs):
        outputs = self.body(inputs)
        return outputs[:, :16], outputs[:, 16:]


class ThreeHeads(nn.Module):
    def __init__(self, inputs, width, depth, dropOut):  # a name's case must be kept
        super().__init__()
        layers = nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.Dropout(dropOut)
        self.body = nn.Sequential(*layers, nn.Linear(width, 35))

    def forward(self, inputs):
        return self.body(inputs).split([16, 3, 16], 1)


def loss_with_reply(outputs, batch):
    reply = functional.cross_entropy(outputs[2], batch.reply, ignore_index=-1)
    return training.default_loss(outputs, batch) | {"reply <b>$": reply * torch.rand(())}


class Quirky(torch.optim.Optimizer):
    """Keeps plain numbers, lists and a counter in its groups, as research optimisers do."""

    def __init__(self, parameters):
        super().__init__(parameters, {"lr": 0.05, "count": 0})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            group["count"] += 1
            for parameter in group["params"]:
                state = self.state[parameter]
                state["past"] = [*state.get("past", [])[-1:], parameter.grad.clone()]
                state["scale"] = state.get("scale", 1.0) * 0.99
                size = group["lr"] * state["scale"] * (1 + group["count"] % 2)
                parameter -= size * sum(state["past"])


def log_the_seed(run):
    run.log(twice_the_seed=2 * run.config.seed)


def first_peg(board):
    return board.legal_moves[0]


def chatty(board):
    print(7)
    return board.legal_moves[-1]


def exits_when_second(board):
    return sys.exit("\x1b[2Jgone") if board.to_move else board.legal_moves[0]


def last_legal(node):
    assert node.prior.shape == node.visit_count.shape == node.q.shape == node.legal.shape
    last_legal.calls += 1
    return node.legal.nonzero()[0][-1]


last_legal.calls = 0
