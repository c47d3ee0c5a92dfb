"""Rating against FLOPs, for three widths and two seeds, in one plot."""

import training


def main(widths: tuple[int, ...] = (32, 96, 256), settings: dict | None = None) -> None:
    sweep = training.run_sweep(
        "quick",
        "runs/examples/scaling",
        grid={"network.width": widths},
        seeds=2,
        overrides=settings or {"total_games": 15_000},
    )
    page = training.write_report("runs/examples/scaling", against="flops")
    for name, runs in sweep.runs.items():
        for run in runs:
            end = run.metrics[-1]
            print(f"{name}: {end['flops']:.1e} FLOPs, rating {end['rating']:.0f}")
    print("The plot is", page.with_name("rating.png"))


if __name__ == "__main__":
    main()
