"""Keeps the names of earlier releases importable, and users' folders beside ours.

An old path gives the very module that replaced it, and an old name the very object.
"""

import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

MOVED = {
    "agents.analysis": "agents.ui.analysis",
    "agents.archive": "agents._support.archive",
    "agents.base": "agents.players.base",
    "agents.commands": "agents._support.commands",
    "agents.cores": "agents._support.machine",
    "agents.engine_client": "agents.players.engine",
    "agents.imports": "agents._support.imports",
    "agents.lanes": "agents._support.lanes",
    "agents.levels": "agents.ui.levels",
    "agents.memory": "agents._support.machine",
    "agents.network.design": "agents.network.config",
    "agents.network.simd": "agents.network.int8.simd",
    "agents.network.sparse": "agents.network.int8.sparse",
    "agents.network_agent": "agents.players.network",
    "agents.search.batch": "agents.search.compiled.mcts",
    "agents.search.selection": "agents.search.compiled.selection",
    "agents.search.simulation": "agents.search.compiled.simulation",
    "agents.search.tree": "agents.search.compiled.tree",
    "agents.search.verdict": "agents.search.compiled.result",
    "agents.series": "agents.players.series",
    "agents.simple": "agents.players.function",
    "agents.spec": "agents.players.spec",
    "agents.table": "agents.ui.table",
    "agents.terminal": "agents.ui.terminal",
    "agents.threats": "agents.classic.threats",
    "agents.web": "agents.ui.web",
    "agents.web.guard": "agents.ui.web.guard",
    "agents.web.server": "agents.ui.web.server",
    "agents.web.thinker": "agents.ui.web.thinker",
    "training.cluster": "training.play.cluster",
    "training.config_files": "training.config.files",
    "training.display": "training.callbacks.display",
    "training.events": "training.callbacks.tensorboard",
    "training.games": "training.learning.targets",
    "training.learner": "training.learning.learner",
    "training.monitor": "training.callbacks.monitor",
    "training.pool": "training.play.pool",
    "training.replay": "training.learning.replay",
    "training.resume": "training.runs.resume",
    "training.run_folder": "training.runs.folder",
    "training.saved_state": "training.runs.saved_state",
    "training.worker": "training.play.worker",
}

RENAMED: dict[str, dict[str, str]] = {
    # For today's module: each name that it has lost, and where that is now.
    "agents._support.commands": {"missing_extra": "stackers_env.errors:missing_extra"},
    "agents.classic.alphabeta": {
        "AlphaBeta": "agents.players.classic:AlphaBeta",
        "SolverAgent": "agents.players.classic:SolverAgent",
    },
    "agents.classic.uct": {"UCT": "agents.players.classic:UCT"},
    "agents.network.config": {"Design": ":NetworkConfig"},
    "agents.network.int8.simd": {"prefetch": "agents._support.lanes:prefetch"},
    "agents.network.int8.sparse": {
        "SparseNetwork": ":Int8Network",
        "announce": ":Int8Network.prefetch",
        "evaluate": ":Int8Network.evaluate",
    },
    "agents.players.function": {"Baseline": "agents.players.classic:Baseline"},
    "agents.players.network": {
        "play_settings": ":match_settings",
        "NetworkAgent.judge": ":NetworkAgent.evaluate",
    },
    "agents.search.compiled.mcts": {"Search": ":MCTS"},
    "agents.search.compiled.result": {
        "VERDICT": ":SEARCH_RESULT",
        "write_verdicts": ":write_results",
    },
    "agents.search.compiled.simulation": {"plant": ":reset"},
    "agents.search.compiled.tree": {"Settings": ":SearchSettings"},
    "training.callbacks.tensorboard": {"event_writer": ":TensorBoard"},
    "training.config": {
        "SearchSection": "agents.search.settings:SearchConfig",
        **{
            name: f"training.config.schema:{name}"
            for name in (
                "FORMAT_VERSION",
                "Section",
                "SelfPlaySection",
                "LearningSection",
                "MonitorSection",
                "SavingSection",
            )
        },
    },
    "training.export": {
        "NPZ_VERSION": "training.learning.dataset:NPZ_VERSION",
        "samples_as_npz": "training.learning.dataset:samples_as_npz",
        "network_as_onnx": "agents.network.onnx:network_as_onnx",
    },
    "training.judging.tournament": {
        "Sprt": "training.judging.stopping:Sprt",
        "Summary": "training.judging.stopping:Summary",
    },
    "training.learning.replay": {"Batch": ":Minibatch"},
    "training.play.pool": {"Shift": ":Budget"},
    "training.play.worker": {
        "Harvest": ":Played",
        "warm_up": "training.play.pool:warm_up",
        "Parcel": ":PackedGames",
        "pack_harvest": ":pack_games",
        "unpack_harvest": ":unpack_games",
    },
    "training.report": {"Plot": "training.judging.plots:Plot"},
    "training.session": {"train": ":run_session"},
    "training.trainer": {"Progress": "training.runs.progress:Progress"},
}

_PACKAGES = ("agents", "training")


class _Alias(Loader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


class _WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        names = RENAMED[module.__name__]

        def find(name: str) -> Any:
            if name not in names:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            target = names[name]
            return pkgutil.resolve_name(module.__name__ * target.startswith(":") + target)

        vars(module)["__getattr__"] = find
        for owner, _, method in (name.partition(".") for name in names if "." in name):
            setattr(getattr(module, owner), method, find(f"{owner}.{method}"))


class _Finder:
    """Looks for a module among ours, then in the user's folder, then among our old paths."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package = name.rpartition(".")[0]
        if package.partition(".")[0] not in _PACKAGES:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and name in RENAMED:
            spec.loader = _WithOldNames(name, spec.origin)
        if not (spec and spec.origin) and package in _PACKAGES:
            # Our package would otherwise hide a user's folder of the same name.
            folders = [os.path.abspath(os.path.join(entry, package)) for entry in sys.path]
            spec = PathFinder.find_spec(name, [*(path or ()), *folders])
        if not (spec and spec.origin) and name in MOVED:  # git can leave an old folder behind
            return ModuleSpec(name, _Alias())
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())


def submodules_of(package: str) -> Callable[[str], ModuleType]:
    """A `__getattr__` for programs that use `agents.spec` after only `import agents`."""

    def find(name: str) -> ModuleType:
        if f"{package}.{name}" not in MOVED:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return import_module(f"{package}.{name}")

    return find
