"""What a run rests on besides its config: its rules, the files that it names, and our versions.

Rules and files can change under their names, so a run records a digest of each.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from agents.network.checkpoint import find_checkpoint, read_checkpoint
from agents.players.spec import parse
from agents.runtime.archive import checksum
from stackers_env.errors import InputError
from training.config import Config
from training.config.schema import PAST, SELF
from training.runs.folder import RunFolder
from training.runs.saved_state import Snapshot

_PACKAGES = "stackers", "torch", "numba"


def checked_provenance(folder: RunFolder, saved: Snapshot | None, config: Config) -> dict[str, Any]:
    """For the saved state's header. It refuses rules and files that have changed since `saved`."""
    before = saved.header if saved else {}
    rules = config.network.fingerprint
    if before.get("rules", rules) != rules:
        raise InputError(
            f"the rules of {config.game} have changed since {folder.path} was saved, so its games "
            f"are not of these. Use another --run-dir, perhaps with --set start_from={folder.path}"
        )
    files = {}
    for key, name, digest_of in _named_files(config):
        digest = None
        with suppress(
            InputError, OSError
        ):  # in a new setting, whatever loads it says what is wrong
            digest = files[name] = digest_of(name)
        if before.get("files", {}).get(name, digest) != digest:
            raise InputError(
                f"{key} = {name!r} {'has changed' if digest else 'has gone'} since {folder.path} "
                f"was saved. Put it back, or set {key} to another name"
            )
    return {"rules": rules, "files": files, "versions": _versions(before)}


def _named_files(config: Config) -> list[tuple[str, str, Callable[[str], str]]]:
    """The settings that each sitting reads anew: a key, its value, and what makes the digest."""
    selfplay, baseline = config.selfplay, config.monitor.baseline if config.monitor.games else ""
    opponents = [spec for spec in selfplay.opponents if spec not in (SELF, PAST)]
    settings: list[tuple[str, str, Callable[[str], str]]] = [
        ("learning.teacher", config.learning.teacher, _network_digest),
        ("selfplay.openings", selfplay.openings, _text_digest),
        ("monitor.baseline", baseline, _agent_digest),
        *(("selfplay.opponents", spec, _agent_digest) for spec in opponents),
    ]
    return [setting for setting in settings if setting[1]]


def _network_digest(name: str) -> str:
    return checksum(read_checkpoint(find_checkpoint(name)).weights)


def _agent_digest(text: str) -> str:
    spec = parse(text)
    return _network_digest(spec.name) if spec.kind == "network" else ""


def _text_digest(name: str) -> str:
    path = Path(name).expanduser()
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _versions(before: dict[str, Any]) -> list[dict[str, Any]]:
    """An entry for each iteration from which other versions trained the run."""
    history, now = before.get("versions", []), dict.fromkeys(_PACKAGES, "unknown")
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):  # a checkout may run without being installed
            now[package] = metadata.version(package)
    if history and history[-1].items() >= now.items():
        return list(history)
    return [*history, {"iteration": before.get("progress", {}).get("iteration", 0), **now}]
