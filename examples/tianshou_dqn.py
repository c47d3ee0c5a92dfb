"""Tianshou's DQN on the PettingZoo environment: one network learns both seats against random play.

python -m examples.tianshou_dqn
stackers evaluate python:examples.tianshou_dqn:agent random
"""

import argparse
import logging
from functools import cache
from pathlib import Path

import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from stackers_env import Board, observe, stackers_v0

SAVED = Path("runs/examples/tianshou_dqn.pt")
GAMES = 16


def make_env() -> PettingZooEnv:
    return PettingZooEnv(stackers_v0.env(illegal="raise"))


def make_network() -> Net:
    return Net(state_shape=128, action_shape=16, hidden_sizes=[128, 128])


def train_seat(network: Net, seat: int, steps: int) -> None:
    env = make_env()
    learner = DQN(
        policy=DiscreteQLearningPolicy(
            model=network, action_space=env.action_space, eps_training=0.15
        ),
        optim=AdamOptimizerFactory(lr=5e-4),
        gamma=0.93,
        # A loss arrives on the opponent's step. With a horizon of 1 the learner would never see it.
        n_step_return_horizon=2,
        target_update_freq=100,
    )
    algorithms = [MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space)]
    algorithms.insert(seat, learner)
    both = MultiAgentOffPolicyAlgorithm(algorithms=algorithms, env=env)
    envs, buffer = DummyVectorEnv([make_env] * GAMES), VectorReplayBuffer(50_000, GAMES)
    both.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(both, envs, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=8 * GAMES,
            update_step_num_gradient_steps_per_sample=1 / 32,
            batch_size=256,
            verbose=False,
            show_progress=False,
        )
    )


def train(steps: int, seed: int) -> None:
    np.random.seed(seed)
    torch.manual_seed(seed)
    network = make_network()
    for seat in (0, 1):
        train_seat(network, seat, steps // 2)
    SAVED.parent.mkdir(parents=True, exist_ok=True)
    torch.save(network.state_dict(), SAVED)


@cache
def trained() -> Net:
    network = make_network()
    network.load_state_dict(torch.load(SAVED))
    return network


def agent(board: Board) -> int:
    values = trained()(observe(board)[None])[0][0].tolist()
    return max(board.legal_moves, key=values.__getitem__)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=80_000)
    parser.add_argument("--seed", type=int, default=0)
    logging.getLogger("tianshou").setLevel(logging.ERROR)  # it warns of each two-player reward
    torch.set_num_threads(1)  # more only slow a network this small
    train(**vars(parser.parse_args()))
    print(f"Saved {SAVED}")
