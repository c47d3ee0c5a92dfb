"""Lets every core use the same agent, by giving each thread its own copy."""

import threading
from collections.abc import Callable, Generator, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from agents.base import Agent

Item = TypeVar("Item")
Result = TypeVar("Result")


class Entrant:
    def __init__(self, name: str, make: Callable[[], Agent]) -> None:
        self.name = name
        self._make = make
        self._agents: dict[int, Agent] = {}
        self.agent.warm_up()

    @property
    def agent(self) -> Agent:
        """This thread's copy."""
        thread = threading.get_ident()
        if thread not in self._agents:
            self._agents[thread] = self._make()
        return self._agents[thread]

    def close(self) -> None:
        while self._agents:
            self._agents.popitem()[1].close()


def in_parallel(
    job: Callable[[Sequence[Item], threading.Event], list[Result]],
    items: Sequence[Item],
    batch_size: int,
    threads: int,
) -> Generator[Result, None, None]:
    """The results of `job` on each batch, in order. The event is set once nobody waits for them.

    These threads are daemons, so Ctrl-C never has to wait for a slow move.
    """
    abandoned = threading.Event()
    batches = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
    with ThreadPool(threads) as pool:
        try:
            for results in pool.imap(lambda batch: job(batch, abandoned), batches):
                yield from results
        finally:
            abandoned.set()
