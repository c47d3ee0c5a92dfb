"""The flags that `train` and `sweep` share."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from stackers_env.errors import InputError
from training.config.files import Keys, parse_overrides
from training.config.schema import LIMITS

ConfigName = Annotated[
    str | None, Option(help="A TOML file, or a name such as quick, smoke, strong or connect4.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override any config key.")
]
Strays = Annotated[list[str] | None, Argument(hidden=True, metavar="")]
Minutes = Annotated[float | None, Option(help="A run's total training time.")]
Iterations = Annotated[int | None, Option(help="A run's total iterations.")]
TotalGames = Annotated[int | None, Option(help="A run's total games of self-play.")]
TotalSimulations = Annotated[int | None, Option(help="A run's total simulations.")]


def refuse_strays(strays: list[str] | None) -> None:
    """Other trainers take keys and configs as bare arguments, so say which flag they need here."""
    for word in strays or ():
        flag = "--set" if "=" in word else "--config"
        raise InputError(f"{word!r:.80} needs a flag before it. Did you mean: {flag} {word:.80}")


def overrides_of(
    settings: list[str] | None, limits: Sequence[float | None], **others: int | None
) -> Keys:
    """`limits` are in the order of `LIMITS`. A flag that was not given is `None`."""
    flags = dict(zip(LIMITS, limits, strict=True)) | others
    return parse_overrides(settings or []) | {k: v for k, v in flags.items() if v is not None}
