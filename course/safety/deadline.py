"""Stop waiting for a function that takes too long.

Python cannot kill a thread, so a late function is abandoned, not stopped. `ThreadPoolExecutor` would wait for it when
the process exits; these threads are daemons, so the process can still leave.
"""

import contextvars
import os
import threading
import time
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, cast

T = TypeVar("T")

# The inboxes of waiting threads, since starting a thread costs more than most tools do. Kept by process id because a
# child process can inherit this list, but never the threads.
_idle: dict[int, list[SimpleQueue[Any]]] = {}


def within(seconds: float, function: Callable[[], T]) -> T:
    """Return what `function` returns, raise what it raises, or raise `TimeoutError` after `seconds`."""
    return started(seconds, function)()


def started(seconds: float, function: Callable[[], T]) -> Callable[[], T]:
    """Set `function` going, and return the call that waits for it, as `within` does. Its time runs from now."""
    idle = _idle.setdefault(os.getpid(), [])
    try:
        inbox = idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox, idle), daemon=True).start()
    outbox: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
    inbox.put((partial(contextvars.copy_context().run, function), outbox))
    deadline = time.monotonic() + seconds

    def wait() -> T:
        try:
            value, error = outbox.get(timeout=max(0, deadline - time.monotonic()))
        except Empty:
            raise TimeoutError(f"no answer within {seconds:g} s") from None
        if error is not None:
            raise error
        return cast(T, value)

    return wait


def _serve(inbox: SimpleQueue[Any], idle: list[SimpleQueue[Any]]) -> None:
    while True:
        function, outbox = inbox.get()
        outcome: tuple[Any, BaseException | None]
        try:
            outcome = function(), None
        except BaseException as error:
            outcome = None, error
        idle.append(inbox)
        outbox.put(outcome)
        del function, outbox, outcome  # An idle thread must not keep a large result alive.
