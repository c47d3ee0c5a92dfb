"""`stackers export`: self-play data as .npz, and networks as ONNX."""

import io
import logging
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from agents.commands import missing_extra, run
from agents.network.checkpoint import find_checkpoint, load_checkpoint
from agents.network.features import encode
from stackers_env.files import check_writable, write_atomically
from stackers_env.geometry import CELLS, PEGS
from training.games import SAMPLE
from training.run_folder import RunFolder
from training.saved_state import StateStore

NPZ_VERSION = 1


def samples_as_npz(folder: RunFolder) -> bytes:
    store = StateStore(folder.state_folder)
    if not store.load(warn=lambda text: print(f"warning: {text}", file=sys.stderr)):
        raise ValueError(f"{folder.path} is not a run folder with saved self-play data")
    pieces = [np.zeros(0, SAMPLE), *(piece for _, piece in store.samples())]
    samples = np.concatenate(pieces, dtype=SAMPLE)
    observations = encode("discs", np.ascontiguousarray(samples["discs"])).view(np.int8)
    masks = 1 - observations.reshape(-1, 2, CELLS)[:, :, -PEGS:].sum(axis=1, dtype=np.int8)
    # Where every move is proved to lose, the search prefers none.
    has_preference = samples["policy"].any(axis=1, keepdims=True)
    policies = np.where(has_preference, samples["policy"], masks).astype(np.float32)
    file = io.BytesIO()
    np.savez_compressed(
        file,
        format_version=NPZ_VERSION,
        observations=observations,
        action_masks=masks,
        policies=policies / policies.sum(axis=1, keepdims=True),
        values=samples["value"],
        outcomes=samples["outcome"],
    )
    return file.getvalue()


def network_as_onnx(source: str, trust: bool) -> bytes:
    if not find_spec("onnxscript"):
        raise missing_extra("ONNX export", "onnx")
    checkpoint = load_checkpoint(find_checkpoint(source), trust)

    import torch

    from agents.network.portable import from_observations

    network, input_name, example = from_observations(checkpoint.design, checkpoint.weights)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (example,),
            input_names=[input_name],
            output_names=["policy_logits", "outcome_logits"],
            dynamic_shapes=({0: "batch"},),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths in them
    return bytes(model.SerializeToString())


def main(
    source: Annotated[
        str, Argument(help="A run folder; for ONNX also a checkpoint or pretrained.")
    ],
    out: Annotated[Path, Argument(help="FILE.npz for self-play data, FILE.onnx for the network.")],
    trust: Annotated[
        bool, Option("--trust", help="Import the Python code that the checkpoint names.")
    ] = False,
) -> None:
    """Export a run's self-play positions, or a network."""
    suffix = out.suffix.lower()
    if suffix not in (".npz", ".onnx"):
        raise ValueError(f"{out} must end in .npz (self-play data) or .onnx (the network)")
    check_writable(out)
    if suffix == ".npz":
        write_atomically(out, samples_as_npz(RunFolder(Path(source))))
    else:
        write_atomically(out, network_as_onnx(source, trust))
    print(f"Wrote {out}")


if __name__ == "__main__":
    run(main)
