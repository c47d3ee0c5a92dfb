"""Lets an agent think in the background, for a bounded time."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from fastapi import HTTPException

Result = TypeVar("Result")


class Thinker:
    """Runs one job at a time, as an agent requires. Waiting for a turn counts against the limit."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._lock = threading.Lock()

    async def think(self, job: Callable[[], Result]) -> Result:
        deadline = time.monotonic() + self._seconds
        while not self._lock.acquire(blocking=False):
            if time.monotonic() > deadline:
                raise HTTPException(503, "the agent is still busy with an earlier position")
            await asyncio.sleep(0.01)
        answer: Future[Result] = Future()
        answer.set_running_or_notify_cancel()

        def work() -> None:
            try:
                answer.set_result(job())
            except Exception as error:
                answer.set_exception(error)
            finally:
                self._lock.release()

        # A daemon thread, unlike a pool's, cannot hold up Ctrl-C.
        threading.Thread(target=work, daemon=True).start()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(answer), deadline - time.monotonic())
        except TimeoutError:
            raise HTTPException(504, f"the agent took over {self._seconds:g} seconds") from None
