"""A digest of the code that a remote worker runs, so that a node with other code is refused."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[2]


def _imported_by(source: str) -> Iterator[str]:
    """Also the imports inside functions, and each name that may be a submodule."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def sources_behind(module: str, root: Path = _ROOT) -> dict[str, str]:
    """The source of a module of ours, and of all of ours that it imports, however indirectly."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        path = root.joinpath(*name.split("."))
        is_ours = name.partition(".")[0] in ("stackers_env", "agents", "training")
        for file in (path.with_suffix(".py"), path / "__init__.py"):
            if is_ours and name not in sources and file.is_file():
                sources[name] = file.read_text("utf-8")
                waiting += _imported_by(sources[name])
    return sources


@cache
def playing_code(module: str, root: Path = _ROOT) -> str:
    sources = sorted(sources_behind(module, root).items())
    return hashlib.sha256(repr(sources).encode()).hexdigest()[:12]
