"""PPO against a pool of its own past selves. The return of a move is its game's result."""

import tempfile

import gymnasium
import numpy as np
import torch
from torch.distributions import Categorical

import agents
import training

torch.manual_seed(0)
rng, pool, network = np.random.default_rng(0), [], agents.new_module(features="lines", width=64)
optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)
envs = gymnasium.make_vec("stackers_env:Stackers-v0", num_envs=128)
for update in range(30):
    with tempfile.TemporaryDirectory() as folder:
        path = agents.save(network, f"{folder}/past.safetensors")
        pool.append(agents.load(f"{path},sims=0,temperature=1", seed=update))
    envs.set_opponent(pool[rng.integers(len(pool))].act)
    seen, info = envs.reset(seed=update)
    steps, results, playing = [], np.zeros(128, np.float32), np.arange(128)
    while len(playing):
        pegs = pool[-1].act(seen, info["action_mask"])
        steps.append((seen[playing], pegs[playing], playing))
        seen, rewards, ended, _, info = envs.step(pegs)
        results[playing], playing = rewards[playing], playing[~ended[playing]]
    seen, pegs, games = (torch.tensor(np.concatenate(part)) for part in zip(*steps, strict=True))
    returns = torch.tensor(results)[games]
    old_log_probs = Categorical(logits=network(seen)[0].detach()).log_prob(pegs)
    for _ in range(4):
        logits, outcome = network(seen)
        values = outcome.softmax(1) @ torch.tensor([1.0, 0.0, -1.0])
        ratio = (Categorical(logits=logits).log_prob(pegs) - old_log_probs).exp()
        advantages = returns - values.detach()
        gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
        optimiser.zero_grad()
        (0.5 * (returns - values) ** 2 - gain).mean().backward()
        optimiser.step()
path = agents.save(network, "runs/examples/selfplay_ppo.safetensors")
print(training.match(f"{path},sims=0", "tactical"))
