"""Training, sweeps, matches, ratings and datasets. Importing this does not load torch.

run = training.train(training.load_config("smoke"), "runs/a")
result = training.match(run, "tactical")
"""

from agents.runtime.imports import with_users_folders
from training.api import train
from training.callbacks import Callback
from training.config import Config, load_config
from training.datasets.api import DatasetResult, generate_dataset
from training.evaluation.grading import grade_agent
from training.evaluation.rating import rate_agent
from training.evaluation.results import Grade, MatchResult, Rating, RoundRobinResult
from training.evaluation.stopping import Championship, Sprt
from training.evaluation.tournament import match, round_robin
from training.learning.dataset import export_samples
from training.learning.loss import Batch, default_loss
from training.reports.report import write_report
from training.runs.run import Run
from training.sweeps.api import SweepResult, run_sweep

__all__ = [
    "Batch",
    "Callback",
    "Championship",
    "Config",
    "DatasetResult",
    "Grade",
    "MatchResult",
    "Rating",
    "RoundRobinResult",
    "Run",
    "Sprt",
    "SweepResult",
    "default_loss",
    "export_samples",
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

# Our package would otherwise hide a user's own folder of the same name.
__path__ = with_users_folders(__path__, __name__)
