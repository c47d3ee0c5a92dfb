"""Distil the pretrained agent's search into a far smaller network."""

import gymnasium
import numpy as np
import torch
from torch.nn.functional import cross_entropy, mse_loss

import agents
import training

teacher = agents.load("pretrained,sims=32,solve=off")
player = agents.load("pretrained,sims=0,temperature=2", seed=0)  # for varied games
envs = gymnasium.make_vec("stackers_env:Stackers-v0", num_envs=256, opponent=None)
seen, info = envs.reset(seed=0)
positions = []
for _ in range(120):
    positions.append(seen[info["action_mask"].any(axis=1)])  # of the games that are not over
    seen, _, _, _, info = envs.step(player.act(seen, info["action_mask"]))
observations = torch.as_tensor(np.concatenate(positions))
policies, values, _ = map(torch.as_tensor, teacher.label(observations))

torch.manual_seed(0)
student = agents.new_module(features="lines", width=32, depth=1)
optimiser = torch.optim.Adam(student.parameters(), lr=5e-3)
for rows in torch.randint(len(observations), (600, 256)):
    logits, outcome = student(observations[rows])
    win, _, loss = outcome.softmax(1).unbind(1)
    optimiser.zero_grad()
    (cross_entropy(logits, policies[rows]) + mse_loss(win - loss, values[rows])).backward()
    optimiser.step()

path = agents.save(student, "runs/examples/student.safetensors")
print(training.match(f"{path},sims=0", "tactical"))
