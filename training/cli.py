"""The `stackers` command. Each subcommand is imported only when used, so that it starts fast."""

import sys
from importlib import import_module
from importlib.metadata import version

from agents.runtime.commands import run

_COMMANDS = {
    "train": ("training.selfplay", "Train an agent by self-play, or resume a run"),
    "sweep": ("training.sweep", "Train a grid of settings over several seeds"),
    "evaluate": ("training.evaluate", "Play agents against each other"),
    "rate": ("training.rate", "Give an agent an Elo on the fixed scale"),
    "grade": ("training.grade", "Count an agent's errors on solved positions"),
    "report": ("training.report", "Plot runs, or a sweep"),
    "dataset": ("training.generate", "Write agents' games for offline RL, as .npz or for Minari"),
    "export": ("training.export", "Write self-play data as .npz, or a network as ONNX"),
    "play": ("agents.play", "Play in the terminal or the browser"),
    "analyse": ("agents.analyse", "Show what an agent thinks of a position"),
    "render": ("agents.render", "Draw a position as a PNG, or a game as a GIF"),
    "engine": ("agents.engine", "Serve an agent over standard input and output"),
}
_ALIASES = {"analyze": "analyse"}


def _usage() -> str:
    commands = "\n".join(f"  {name:<10}{purpose}" for name, (_, purpose) in _COMMANDS.items())
    return f"Usage: stackers COMMAND [ARGUMENTS]\n\n{commands}\n\nEach command takes --help."


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    name = _ALIASES.get(name, name)
    if name in ("-h", "--help"):
        print(_usage())
    elif name == "--version":
        print(f"stackers {version('stackers')}")
    elif name in _COMMANDS:
        run(import_module(_COMMANDS[name][0]).main, arguments, f"stackers {name}")
    else:
        print(f"error: there is no command {name!r}\n\n{_usage()}", file=sys.stderr)
        sys.exit(2)
