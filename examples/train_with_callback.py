"""Train until the network beats a baseline, and log its score on the way."""

import training


def stop_when_strong(run: training.Run) -> None:
    iteration = run.metrics[-1]["iteration"]
    if iteration % 5 == 0:
        result = training.match(run.agent("sims=16,solve=off"), "alphabeta,depth=2", games=100)
        print(f"iteration {iteration}: {result}")
        run.log(against_alphabeta=result.score)
        if result.score > 0.6:
            run.stop()


if __name__ == "__main__":
    config = training.load_config("quick", {"iterations": 200, "monitor.games": 0})
    run = training.train(config, "runs/examples/callback", callbacks=[stop_when_strong])
    print(run, training.write_report(run))
