"""A third head that predicts who owns each cell at the end, as KataGo's does."""

from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

import training


class Network(nn.Module):
    def __init__(self, inputs: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Dropout(dropout))
        self.heads = nn.ModuleList(nn.Linear(width, size) for size in (16, 3, 128))

    def forward(self, features: Tensor) -> list[Tensor]:
        """Logits for the pegs, for win, tie and loss, and for the final board."""
        hidden = self.body(features)
        return [head(hidden) for head in self.heads]


def loss(outputs: list[Tensor], batch: training.Batch) -> dict[str, Tensor]:
    ownership = binary_cross_entropy_with_logits(outputs[2], batch.final_board)
    return training.default_loss(outputs, batch) | {"ownership_loss": ownership}


if __name__ == "__main__":
    mine = {
        "network.architecture": Network,
        "network.arguments": {"dropout": 0.1},
        "learning.loss": loss,
        "iterations": 20,
    }
    config = training.load_config("smoke", mine)
    run = training.train(config, "runs/examples/auxiliary_head", progress=True)
    print(training.match(run.agent("sims=64"), "tactical", games=100))
