"""Any optimiser's `state_dict` as named arrays, so that it is saved without pickle."""

import json
from typing import Any

import numpy as np
import torch

from agents.runtime.archive import Arrays
from stackers_env.errors import InputError

_OUTLINE = "outline"  # JSON for all that is not a tensor


def to_arrays(optimiser: torch.optim.Optimizer) -> Arrays:
    arrays: Arrays = {}

    def outline(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            name, tensor = str(len(arrays)), value.detach().cpu()
            arrays[name] = (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
            return {"tensor": name}
        if isinstance(value, dict):
            return {"dict": [[key, outline(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return {"tuple" if isinstance(value, tuple) else "list": [*map(outline, value)]}
        if isinstance(value, int | float | str | None):
            return value
        raise InputError(
            f"learning.optimiser keeps a {type(value).__name__}, which cannot be saved"
        )

    text = json.dumps(outline(optimiser.state_dict()))
    return arrays | {_OUTLINE: np.frombuffer(text.encode(), np.uint8)}


def from_arrays(optimiser: torch.optim.Optimizer, arrays: Arrays) -> None:
    def fill(outline: Any) -> Any:
        match outline:
            case {"tensor": name}:
                return torch.tensor(arrays[name])
            case {"dict": pairs}:
                return {key: fill(item) for key, item in pairs}
            case {"tuple": items}:
                return tuple(map(fill, items))
            case {"list": items}:
                return list(map(fill, items))
        return outline

    text = arrays[_OUTLINE].tobytes()
    optimiser.load_state_dict(optimiser.state_dict() | fill(json.loads(text)))
