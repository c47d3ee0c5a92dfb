"""Training, matches, grading and reports. Importing this package does not load torch.

run = training.train(training.load_config("smoke"), "runs/a")
result = training.match(run, "tactical")
"""

from training.api import train
from training.callbacks import Callback
from training.config import Config, load_config
from training.judging.grading import grade_agent
from training.judging.report import write_report
from training.judging.results import Grade, MatchResult, RoundRobinResult
from training.judging.stopping import Championship, Sprt
from training.judging.tournament import match, round_robin
from training.learning.dataset import export_samples
from training.learning.loss import Batch, default_loss
from training.runs.run import Run

__all__ = [
    "Batch",
    "Callback",
    "Championship",
    "Config",
    "Grade",
    "MatchResult",
    "RoundRobinResult",
    "Run",
    "Sprt",
    "default_loss",
    "export_samples",
    "grade_agent",
    "load_config",
    "match",
    "round_robin",
    "train",
    "write_report",
]
