"""TorchRL's PPO, on the Gymnasium environment.

python -m examples.torchrl_ppo
stackers evaluate python:examples.torchrl_ppo:agent random
"""

import argparse
from functools import cache, partial
from pathlib import Path

import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.envs import GymEnv, SerialEnv
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from stackers_env import Board, observe

SAVED = Path("runs/examples/torchrl_ppo.pt")
GAMES, HORIZON, MINIBATCH, EPOCHS = 16, 64, 256, 4


def make_network(outputs: int) -> nn.Module:
    return MLP(128, outputs, num_cells=[128, 128], activation_class=nn.ReLU)


def train(steps: int, seed: int) -> None:
    torch.manual_seed(seed)
    make_env = partial(
        GymEnv,
        "stackers_env:Stackers-v0",
        dict_observation=True,
        illegal="raise",
        categorical_action_encoding=True,
    )
    env = SerialEnv(GAMES, make_env)
    env.set_seed(seed)

    network = make_network(16)
    actor = ProbabilisticActor(
        TensorDictModule(network, ["observation"], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=lambda logits, mask: MaskedCategorical(logits, mask=mask.bool()),
        return_log_prob=True,
    )
    critic = ValueOperator(make_network(1))
    add_advantages = GAE(gamma=0.97, lmbda=0.9, value_network=critic)
    objective = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimiser = torch.optim.Adam(objective.parameters(), lr=1e-3)

    for _ in range(0, steps, GAMES * HORIZON):
        with torch.no_grad():
            rollout = env.rollout(HORIZON, actor, break_when_any_done=False)
            samples = add_advantages(rollout).reshape(-1)
        for _ in range(EPOCHS):
            for chosen in torch.randperm(len(samples)).split(MINIBATCH):
                losses = objective(samples[chosen])
                optimiser.zero_grad()
                sum(
                    losses[f"loss_{part}"] for part in ("objective", "critic", "entropy")
                ).backward()
                optimiser.step()
    SAVED.parent.mkdir(parents=True, exist_ok=True)
    torch.save(network.state_dict(), SAVED)


@cache
def trained() -> nn.Module:
    network = make_network(16)
    network.load_state_dict(torch.load(SAVED))
    return network


def agent(board: Board) -> int:
    logits = trained()(torch.as_tensor(observe(board))).tolist()
    return max(board.legal_moves, key=logits.__getitem__)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=80_000)
    parser.add_argument("--seed", type=int, default=0)
    torch.set_num_threads(1)  # more only slow a network this small
    train(**vars(parser.parse_args()))
    print(f"Saved {SAVED}")
