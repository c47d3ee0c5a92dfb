"""The `stackers` command, also `python -m stackers_env`.

It starts here because a user's own `agents` or `training` package would hide ours.
"""

import sys
from importlib import import_module
from pathlib import Path


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1]))
    try:
        cli = import_module("training.cli")  # and with it `agents`
    finally:
        del sys.path[0]
    cli.main()


if __name__ == "__main__":
    main()
