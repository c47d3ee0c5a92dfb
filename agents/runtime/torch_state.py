"""Borrows torch's process-wide state, and gives it back as it was."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_generator_lock = threading.RLock()
_threads_lock = threading.Lock()
_threads_before: list[int] = []  # one for each borrower; the first is the user's own count

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: globals().update(_generator_lock=threading.RLock()))


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed the global generator, which is where modules get their first weights and dropout."""
    kind = device.type if device and device.type in ("cuda", "mps") else None
    with (
        _generator_lock,
        torch.random.fork_rng([device] if kind else [], device_type=kind or "cuda"),
    ):
        torch.default_generator.manual_seed(seed)
        if kind == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        elif kind == "mps":
            torch.mps.manual_seed(seed)
        yield


@contextmanager
def thread_count_kept() -> Iterator[None]:
    """Undo `torch.set_num_threads` afterwards, even where runs overlap in several threads."""
    with _threads_lock:
        _threads_before.append(torch.get_num_threads())
    try:
        yield
    finally:
        with _threads_lock:
            torch.set_num_threads(_threads_before[0])
            _threads_before.pop()
