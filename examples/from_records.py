"""Learning from recorded games alone. Here `pretrained` plays them; they could be people's."""

import agents
import training
from stackers_env import read_records, write_records

RECORDS, NETWORK = "runs/examples/games.jsonl", "runs/examples/from_records.safetensors"
PLAYER = "pretrained,sims=16,solve=off,temperature=0.5"


def main(games: int = 20_000, passes: int = 6, rated_games: int = 400) -> None:
    write_records(RECORDS, training.match(PLAYER, PLAYER, games=games, openings=4).records)

    config = training.fit_config("quick", {"learning.window_share": 1})  # so that all are kept
    learner, replay = training.Learner(config), training.ReplayBuffer(config)
    replay.add(read_records(RECORDS))

    steps = passes * len(replay) // config.learning.batch_size
    for step in range(steps):
        learner.step(replay.sample(), progress=step / steps)
    path = agents.save(learner.module(), NETWORK)
    print(f"Learned from {len(replay):,} positions")
    print(training.rate_agent(f"{path},sims=16,solve=off", rated_games))


if __name__ == "__main__":
    main()
