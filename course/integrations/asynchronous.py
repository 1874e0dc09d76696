"""Let async code use the one synchronous loop, and let that loop use async tools.

`run_async` moves the run to a thread, and sends each async tool back to the caller's event loop. A plain `run` has no
such loop, so its async tools share one in the background: a client that one call opens still works in the next.
asyncio is imported late, since most runs never need it.
"""

import contextvars
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")


class Cancelled(BaseException):
    """Ends a run that nobody awaits any more. Like Ctrl-C, it is no failure of a tool or a model."""


@dataclass
class _Caller:
    loop: "AbstractEventLoop"
    gone: bool = False


_caller: contextvars.ContextVar[_Caller | None] = contextvars.ContextVar("caller", default=None)


async def off_the_loop(work: Callable[[], T]) -> T:
    """Do the work in a thread of its own. asyncio's own pool would let only a few runs wait for a model at once."""
    import asyncio
    from concurrent.futures import Future

    caller, done = _Caller(asyncio.get_running_loop()), Future[T]()

    def attempt() -> None:
        _caller.set(caller)
        if done.set_running_or_notify_cancel():
            try:
                done.set_result(work())
            except BaseException as error:
                done.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[attempt], daemon=True).start()
    try:
        return await asyncio.wrap_future(done)
    finally:
        caller.gone = True


def stop_if_cancelled() -> None:
    if (caller := _caller.get()) and caller.gone:
        raise Cancelled


def in_callers_thread(work: Callable[[], T]) -> T:
    """Do the work in the thread that started the run, which under `run_async` is that of the event loop."""

    async def there() -> T:
        return work()

    return awaited(there()) if _caller.get() else work()


def is_async(value: Any) -> bool:
    return isinstance(value, (Awaitable, AsyncIterator))


def awaited(value: Any, seconds: float | None = None, here: bool = False) -> Any:
    """The value, or what awaiting it gives. After `seconds` its task is cancelled. `here` prefers this thread."""
    if not is_async(value):
        return value
    import asyncio

    if not (caller := _caller.get()) and here and not asyncio._get_running_loop():
        return asyncio.run(asyncio.wait_for(_result(value), seconds))
    task = asyncio.run_coroutine_threadsafe(_result(value), caller.loop if caller else _background_loop(os.getpid()))
    try:
        return task.result(seconds)
    finally:
        task.cancel()


async def _result(value: Awaitable[Any] | AsyncIterator[Any]) -> Any:
    _caller.set(None)  # A plain run that this task starts must not wait for the loop that it is blocking.
    try:
        return await value if isinstance(value, Awaitable) else [item async for item in value]
    except SystemExit as leaving:  # It would stop the event loop, and every other task on it.
        raise RuntimeError(f"it called sys.exit({leaving.code!r})") from None


_starting = threading.Lock()


def _background_loop(process: int) -> "AbstractEventLoop":
    with _starting:
        return _started_loop(process)


@cache  # By process, since a child inherits this cache and not the thread.
def _started_loop(process: int) -> "AbstractEventLoop":
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
