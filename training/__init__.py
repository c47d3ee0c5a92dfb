"""Training, sweeps, matches, ratings and datasets. Importing this does not load torch.

run = training.train(training.load_config("smoke"), "runs/a")
result = training.match(run, "tactical")
"""

from importlib import import_module
from typing import Any

from stackers_env.io.imports import with_users_folders
from training.api import train
from training.callbacks import Callback
from training.config import Config, load_config
from training.datasets.generation import DatasetResult, generate_dataset
from training.evaluation.grading import grade_agent
from training.evaluation.rating import rate_agent
from training.evaluation.results import Grade, MatchResult, Rating, RoundRobinResult
from training.evaluation.stopping import Championship, Sprt
from training.evaluation.tournament import match, round_robin
from training.learning.batch import Batch
from training.learning.export import export_samples
from training.learning.games import Games
from training.learning.loss import default_loss
from training.learning.replay import ReplayBuffer
from training.reports.report import write_report
from training.runs.run import Run
from training.sweeps.api import SweepResult, run_sweep

__all__ = [
    "Batch",
    "Callback",
    "Championship",
    "Config",
    "DatasetResult",
    "Games",
    "Grade",
    "Learner",
    "MatchResult",
    "Rating",
    "ReplayBuffer",
    "RoundRobinResult",
    "Run",
    "SelfPlay",
    "Sprt",
    "SweepResult",
    "default_loss",
    "export_samples",
    "fit_config",
    "generate_dataset",
    "grade_agent",
    "load_config",
    "match",
    "rate_agent",
    "round_robin",
    "run_sweep",
    "train",
    "write_report",
]

_WITH_TORCH = {
    "Learner": "training.learning.learner",
    "SelfPlay": "training.play.selfplay",
    "fit_config": "training.hardware",
}


def __getattr__(name: str) -> Any:
    """These names load torch, which takes seconds, so they are imported when first used."""
    if name not in _WITH_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_WITH_TORCH[name]), name)


# Our package would otherwise hide a user's own folder of the same name.
__path__ = with_users_folders(__path__, __name__)
