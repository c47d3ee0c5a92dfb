"""TensorBoard events, when the `tensorboard` extra is installed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from training.run_folder import Row, RunFolder


@contextmanager
def event_writer(folder: RunFolder, iterations_done: int) -> Iterator[Callable[[Row], None]]:
    if not find_spec("tensorboard"):
        yield lambda _: None
        return
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(str(folder.path / "tensorboard"), purge_step=iterations_done + 1) as writer:

        def write(row: Row) -> None:
            for name, value in row.items():
                if name != "iteration" and isinstance(value, int | float):
                    writer.add_scalar(name, value, row["iteration"])

        yield write
