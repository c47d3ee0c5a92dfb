"""The `stackers` command.

It is outside the packages because importing any of them loads Gymnasium, and `--help` should not
wait for that. Each subcommand is imported only when it is used.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

_COMMANDS = {
    "train": ("training.selfplay", "Train an agent by self-play, or resume a run"),
    "sweep": ("training.sweep", "Train a grid of settings over several seeds"),
    "evaluate": ("training.evaluate", "Play agents against each other"),
    "rate": ("training.rate", "Give an agent an Elo on the fixed scale"),
    "grade": ("training.grade", "Count an agent's errors on solved positions"),
    "report": ("training.report", "Plot runs, or a sweep"),
    "dataset": ("training.generate", "Write agents' games for offline RL, as .npz or for Minari"),
    "export": ("training.export", "Write self-play data as .npz, or a network as ONNX"),
    "check": ("agents.check", "Look for faults in the rules of your own game"),
    "play": ("agents.play", "Play in the terminal or the browser"),
    "analyse": ("agents.analyse", "Show what an agent thinks of a position"),
    "render": ("agents.render", "Draw a position as a PNG, or a game as a GIF"),
    "engine": ("agents.engine", "Serve an agent over standard input and output"),
}

main = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@main.callback(
    invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """An environment and AlphaZero trainer for 4x4x4 four-in-a-row. Each command takes --help."""
    if version:
        print("stackers", import_module("importlib.metadata").version("stackers"))
        raise typer.Exit
    if not context.invoked_subcommand:
        print(context.get_help())


def _lazily(module: str) -> Callable[[typer.Context], None]:
    def command(context: typer.Context) -> None:
        sys.path.insert(0, str(Path(__file__).parent))  # or a user's own package could hide ours
        try:
            import_module("training")  # and with it `agents`
        finally:
            del sys.path[0]
        from agents.runtime.commands import run

        run(import_module(module).main, sys.argv[2:], f"stackers {context.info_name}")

    return command


_UNPARSED = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
for _name, (_module, _purpose) in _COMMANDS.items():
    main.command(_name, short_help=_purpose, context_settings=_UNPARSED)(_lazily(_module))
main.command("analyze", hidden=True, context_settings=_UNPARSED)(_lazily("agents.analyse"))
