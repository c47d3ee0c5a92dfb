"""`stackers export`: self-play data as .npz, and networks as ONNX."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents import export_onnx
from agents.runtime.commands import TrustOption, run
from stackers_env.errors import InputError
from training import export_samples


def main(
    source: Annotated[
        str, Argument(help="A run folder; for ONNX also a checkpoint or pretrained.")
    ],
    out: Annotated[Path, Argument(help="FILE.npz for self-play data, FILE.onnx for the network.")],
    trust: TrustOption = False,
    rules: Annotated[
        bool | None,
        Option(
            "--rules/--no-rules",
            help="The ONNX model wins, blocks and masks full pegs, or is the bare network.",
            show_default="rules",
        ),
    ] = None,
) -> None:
    """Export a run's self-play positions, or a network."""
    suffix = out.suffix.lower()
    if suffix not in (".npz", ".onnx"):
        raise InputError(f"{out} must end in .npz (self-play data) or .onnx (the network)")
    if suffix == ".onnx":
        export_onnx(source, out, rules is not False, trust)
    elif rules is not None:
        raise InputError("--rules and --no-rules are for ONNX")
    else:
        export_samples(source, out, trust=trust)
    print(f"Wrote {out}")


if __name__ == "__main__":
    run(main)
