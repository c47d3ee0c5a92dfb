"""MaskablePPO from sb3-contrib, on the Gymnasium environment in subprocesses.

python -m examples.sb3_maskable_ppo
stackers evaluate python:examples.sb3_maskable_ppo:agent random
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from stackers_env import Board, observe

SAVED = Path("runs/examples/sb3_maskable_ppo.zip")


def train(steps: int, seed: int) -> None:
    envs = make_vec_env(
        "stackers_env:Stackers-v0",
        n_envs=2,
        seed=seed,
        env_kwargs={"opponent": "random", "illegal": "raise"},
        vec_env_cls=SubprocVecEnv,
    )
    model = MaskablePPO(
        "MlpPolicy", envs, n_steps=512, batch_size=256, learning_rate=1e-3, gamma=0.95, seed=seed
    )
    model.learn(steps).save(SAVED)
    envs.close()


@cache
def trained() -> MaskablePPO:
    return MaskablePPO.load(SAVED)


def agent(board: Board) -> int:
    mask = np.isin(range(16), board.legal_moves)
    return int(trained().predict(observe(board), action_masks=mask, deterministic=True)[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    torch.set_num_threads(1)  # more only slow a network this small
    SAVED.parent.mkdir(parents=True, exist_ok=True)
    train(**vars(parser.parse_args()))
    print(f"Saved {SAVED}")
