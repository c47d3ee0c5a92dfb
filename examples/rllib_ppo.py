"""RLlib's PPO with masking, on the PettingZoo environment. One policy plays both seats.

python -m examples.rllib_ppo
stackers evaluate python:examples.rllib_ppo:agent random
"""

import argparse
import os
from functools import cache
from pathlib import Path
from typing import Any

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env
from torch import Tensor, nn

from stackers_env import Board, observe, stackers_v0

SAVED = Path("runs/examples/rllib_ppo.pt")
BATCH = 4000


def make_network() -> nn.Module:
    """16 logits and a value."""
    return nn.Sequential(
        nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 17)
    )


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """It reads PettingZoo's own keys, so it serves any such environment with these sizes."""

    def setup(self) -> None:
        self.network = make_network()

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        logits = self.network(seen["observation"])[:, :16]
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        return self.network(batch[Columns.OBS]["observation"])[:, 16]


def train(steps: int, seed: int) -> None:
    ray.init(include_dashboard=False)
    register_env("stackers", lambda _: PettingZooEnv(stackers_v0.env(illegal="raise")))
    algorithm = (
        PPOConfig()
        .environment("stackers")
        .multi_agent(policies={"both"}, policy_mapping_fn=lambda *_, **__: "both")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .env_runners(num_env_runners=0, num_envs_per_env_runner=32, batch_mode="complete_episodes")
        .training(train_batch_size_per_learner=BATCH, minibatch_size=500, num_epochs=4, lr=2e-3)
        .training(gamma=0.95, lambda_=0.9, entropy_coeff=0.01, use_kl_loss=False)
        .debugging(seed=seed)
        .build_algo()
    )
    for _ in range(0, steps, BATCH):
        algorithm.train()
    SAVED.parent.mkdir(parents=True, exist_ok=True)
    torch.save(algorithm.get_module("both").network.state_dict(), SAVED)
    algorithm.stop()


@cache
def trained() -> nn.Module:
    network = make_network()
    network.load_state_dict(torch.load(SAVED))
    return network


def agent(board: Board) -> int:
    outputs = trained()(torch.as_tensor(observe(board))).tolist()
    return max(board.legal_moves, key=outputs.__getitem__)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=120_000)
    parser.add_argument("--seed", type=int, default=0)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    torch.set_num_threads(1)  # more only slow a network this small
    train(**vars(parser.parse_args()))
    print(f"Saved {SAVED}")
