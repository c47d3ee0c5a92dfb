"""A training loop of one's own, which replays most the positions that the network misjudges."""

import agents
import training


def main(iterations: int = 100) -> None:
    config = training.fit_config("quick")
    learner, replay = training.Learner(config), training.ReplayBuffer(config)
    steps = 0
    with training.SelfPlay(config, learner.weights()) as selfplay:
        for iteration in range(iterations):
            selfplay.start()  # the workers play while this thread learns
            for _ in range(steps):
                batch = replay.sample()
                learner.step(batch, progress=iteration / iterations)
                win, _, loss = learner.outputs[1].softmax(1).cpu().numpy().T
                errors = abs(win - loss - batch.outcome @ [1, 0, -1])
                replay.set_weights(batch.numbers, 0.5 + errors)
            new = replay.add(selfplay.finish().games)
            steps = round(len(new) * config.learning.reuse / config.learning.batch_size)
            selfplay.publish(learner.weights())
    path = agents.save(learner.module(), "runs/examples/own_loop.safetensors")
    print(training.match(f"{path},sims=16", "tactical"))


if __name__ == "__main__":
    main()
