"""Masked PPO in one file of plain torch, on the native vector environment.

python -m examples.masked_ppo
stackers evaluate python:examples.masked_ppo:agent random
"""

import argparse
from functools import cache
from pathlib import Path

import gymnasium
import torch
from gymnasium.vector import AutoresetMode, VectorEnv
from torch import Tensor, nn
from torch.distributions import Categorical

from stackers_env import Board, observe

SAVED = Path("runs/examples/masked_ppo.pt")
GAMES, HORIZON, MINIBATCH, EPOCHS = 256, 16, 512, 3
DISCOUNT, SMOOTHING, CLIP = 0.97, 0.9, 0.2


def make_network() -> nn.Module:
    """16 logits and a value."""
    return nn.Sequential(
        nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 17)
    )


def judge(network: nn.Module, observations: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
    outputs = network(observations)
    return Categorical(logits=outputs[:, :16].masked_fill(masks == 0, -1e9)), outputs[:, 16]


@torch.no_grad()
def collect(envs: VectorEnv, network: nn.Module, seen: dict) -> tuple[list[Tensor], dict]:
    """Play `HORIZON` steps on from `seen`, the last observation. Returns samples and the next."""
    steps, outcomes = [], []
    for _ in range(HORIZON):
        inputs = torch.as_tensor(seen["observation"]), torch.as_tensor(seen["action_mask"])
        policy, values = judge(network, *inputs)
        actions = policy.sample()
        seen, rewards, ended, _, _ = envs.step(actions.numpy())
        steps.append((*inputs, actions, policy.log_prob(actions), values))
        outcomes.append((torch.as_tensor(rewards).float(), torch.as_tensor(~ended)))
    *columns, values = (torch.stack(column) for column in zip(*steps, strict=True))

    advantages, advantage = torch.zeros_like(values), torch.zeros(GAMES)
    next_values = network(torch.as_tensor(seen["observation"]))[:, 16]
    for step, (rewards, goes_on) in reversed(list(enumerate(outcomes))):
        surprise = rewards + DISCOUNT * goes_on * next_values - values[step]
        advantage = advantages[step] = surprise + DISCOUNT * SMOOTHING * goes_on * advantage
        next_values = values[step]
    return [column.flatten(0, 1) for column in (*columns, advantages, advantages + values)], seen


def loss(network: nn.Module, batch: list[Tensor]) -> Tensor:
    observations, masks, actions, old_log_probs, advantages, returns = batch
    policy, values = judge(network, observations, masks)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = (policy.log_prob(actions) - old_log_probs).exp()
    gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    return (-gain + 0.5 * (values - returns) ** 2 - 0.01 * policy.entropy()).mean()


def train(steps: int, seed: int) -> None:
    torch.manual_seed(seed)
    # With SAME_STEP every step is a real move, so there is nothing to leave out of a batch.
    envs = gymnasium.make_vec(
        "stackers_env:Stackers-v0",
        num_envs=GAMES,
        dict_observation=True,
        illegal="raise",
        autoreset_mode=AutoresetMode.SAME_STEP,
    )
    network = make_network()
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-3)
    seen, _ = envs.reset(seed=seed)
    for _ in range(0, steps, GAMES * HORIZON):
        samples, seen = collect(envs, network, seen)
        for _ in range(EPOCHS):
            for chosen in torch.randperm(GAMES * HORIZON).split(MINIBATCH):
                optimiser.zero_grad()
                loss(network, [column[chosen] for column in samples]).backward()
                optimiser.step()
    SAVED.parent.mkdir(parents=True, exist_ok=True)
    torch.save(network.state_dict(), SAVED)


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
    parser.add_argument("--steps", type=int, default=400_000)
    parser.add_argument("--seed", type=int, default=0)
    torch.set_num_threads(1)  # more only slow a network this small
    train(**vars(parser.parse_args()))
    print(f"Saved {SAVED}")
