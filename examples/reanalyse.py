"""Reanalyse, from MuZero: the newest network searches stored positions again, for new targets."""

from tempfile import TemporaryDirectory

import numpy as np

import agents
import training


def agent_of(learner: training.Learner) -> agents.Agent:
    with TemporaryDirectory() as folder:
        path = agents.save(learner.module(), f"{folder}/network.safetensors")
        return agents.load(f"{path},sims=16,solve=off")


def train(iterations: int = 20, share: float = 0.5, seed: int = 0) -> agents.Agent:
    """`share` is how many old positions are searched again for each new one."""
    keys = {"seed": seed, "workers": 1, "search.simulations": 16, "learning.reuse": 4}
    config = training.fit_config("quick", keys)
    learner, replay = training.Learner(config), training.ReplayBuffer(config)
    rng, steps = np.random.default_rng(seed), 0
    with training.SelfPlay(config, learner.weights()) as selfplay:
        for iteration in range(iterations):
            selfplay.start()
            for _ in range(steps):
                learner.step(replay.sample(), progress=iteration / iterations)
            new = replay.add(selfplay.finish().games)
            steps = round(len(new) * config.learning.reuse / config.learning.batch_size)
            selfplay.publish(learner.weights())
            if share and iteration:
                old = rng.integers(replay.start, new[0], int(share * len(new)))
                policies, values, _ = agent_of(learner).label(replay.states(old))
                replay.set_targets(old, policy=policies, outcome=values)
    return agent_of(learner)


if __name__ == "__main__":
    print(training.rate_agent(train()))
