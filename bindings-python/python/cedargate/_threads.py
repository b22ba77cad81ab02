"""Keeps the event loop free while a step waits.

The threads are not the loop's own, because tools may fill those and a check may need one.
"""

from __future__ import annotations

import asyncio
import contextvars
import logging
import os
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from . import _native

_T = TypeVar("_T")

# On a thread that runs a step, `current` is the loop that waits for it and a future that says when it stops waiting.
_waiter = threading.local()


class Pool:
    """The threads of one gate, so that a store that stalls delays no other gate."""

    def __init__(self, gate: _native.Gate) -> None:
        self._gate = gate
        self._executor: tuple[int, ThreadPoolExecutor] | None = None

    async def run(self, step: Callable[[], _T], undo: Callable[[_T], object] | None = None) -> _T:
        """As `in_thread`. The time that the step spends in the queue counts towards the store's time-out."""
        # A child process inherits the executor without its threads.
        if self._executor is None or self._executor[0] != os.getpid():
            self._executor = (os.getpid(), ThreadPoolExecutor(32, "cedargate"))
        queued = time.monotonic()
        return await _submit(self._executor[1], lambda: self._gate.after_waiting(time.monotonic() - queued, step), undo)


async def in_thread(step: Callable[[], _T], undo: Callable[[_T], object] | None = None) -> _T:
    """Run `step` on a thread of its own, with the caller's context variables.

    It runs to its end even if the caller is cancelled, and `undo` then gets its result.
    """
    executor = ThreadPoolExecutor(1, "cedargate")
    try:
        return await _submit(executor, step, undo)
    finally:
        executor.shutdown(wait=False)


async def _submit(executor: ThreadPoolExecutor, step: Callable[[], _T], undo: Callable[[_T], object] | None) -> _T:
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    cancelled: Future[bool] = Future()

    def run() -> _T:
        _waiter.current = (loop, cancelled)
        try:
            return context.run(step)
        finally:
            del _waiter.current

    work = executor.submit(run)
    try:
        return await asyncio.shield(asyncio.wrap_future(work))
    except asyncio.CancelledError:
        cancelled.set_result(True)
        if undo:
            executor.submit(context.copy().run, _undo, work, undo)
        raise


def _undo(work: Future[_T], undo: Callable[[_T], object]) -> None:
    try:
        undo(work.result())
    except Exception:
        logging.getLogger("cedargate").exception("a cancelled call keeps its share")


def awaited(awaitable: Awaitable[Any], seconds: float | None = None) -> object:
    """Await on the loop that waits for this thread's step. Raises `TypeError` where there is none."""
    if not hasattr(_waiter, "current"):
        getattr(awaitable, "close", lambda: None)()
        raise TypeError("it gave an awaitable, which only the async methods, such as `acheck`, can wait for")

    async def result() -> object:
        return await awaitable

    loop, cancelled = _waiter.current
    answer = asyncio.run_coroutine_threadsafe(result(), loop)
    settled = threading.Event()
    for future in (answer, cancelled):
        future.add_done_callback(lambda _: settled.set())
    is_in_time = settled.wait(seconds)
    answer.cancel()
    if not is_in_time:
        raise TimeoutError(f"it gave no answer within {seconds} s")
    return answer.result()
