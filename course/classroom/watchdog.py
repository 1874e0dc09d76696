"""Keep a learner's code in bounds during a check: stop a call that does not end, and hold back what it prints.

A second thread looks at the stack now and then, so an honest answer runs at full speed, and no signal is needed. Python
can be stopped only between two of its steps: one long step, such as `sleep(600)`, has to finish first.
"""

import ctypes
import linecache
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from pathlib import Path
from types import FrameType
from typing import Any

import psutil

# The limits are for one call of the learner's code. Time and memory that go on imports do not count.
CPU_SECONDS = 3.0  # A busy machine does not use these up, as it would seconds on the clock.
LOOKS = 400  # For a loop that sleeps. At least 8 seconds, and more on a busy machine.
MEGABYTES = 200
BETWEEN_LOOKS = 0.02
PRINTED = 1_000  # Characters that are kept.

_LIBRARIES = (f"{Path(__file__).parents[1]}{os.sep}", f"{Path(os.__file__).parent}{os.sep}", "<")


class Runaway(BaseException):
    """Ends a loop that would never stop. A check's model or tool may raise it. `except Exception` cannot swallow it."""


@dataclass
class _Call:
    """A call of the learner's code that is under way, and what it has used."""

    frames: list[FrameType]  # Those of theirs that have been on the stack at every look, outermost first.
    seconds: float = 0
    megabytes: float = 0
    looks: int = 0

    def fault(self) -> str:
        if self.megabytes > MEGABYTES:
            return f"no answer: it was stopped after it took {MEGABYTES} MB. Is there an endless loop?"
        if self.seconds > CPU_SECONDS or self.looks > LOOKS:
            return "no answer: it was still running, and was stopped. Is there an endless loop?"
        return ""


class Watchdog:
    """Watches one check. `file` is the answer's: a path, or a cell's name."""

    def __init__(self, file: str) -> None:
        self.file, self.printed, self.stopped, self.over = file, "", "", False
        self.attempts = cycle(range(50))

    def run(self, check: Callable[[], None]) -> None:
        """Run the check in this thread. If a call had to be stopped, `stopped` says why and where."""
        tracer, done = sys.gettrace(), threading.Event()
        watcher = threading.Thread(target=self._watch, args=(threading.get_ident(), sys._getframe(), done), daemon=True)
        watcher.start()
        try:
            with redirect_stdout(_Held(self, sys.stdout)), redirect_stderr(_Held(self, sys.stderr)):
                check()
        finally:
            self.over = True
            if self.stopped:
                sys.settrace(tracer)
            done.set()
            watcher.join()

    def line(self, places: Iterable[tuple[FrameType, int]]) -> str:
        """The last of these places that is in the learner's code, as a line to add to a message."""
        for frame, number in reversed(list(places)):
            if self._is_theirs(frame):
                linecache.checkcache(file := frame.f_code.co_filename)
                text = linecache.getline(file, number or 0).strip()[:200]
                where = Path(file).name if os.path.isfile(file) else "its cell"  # noqa: PTH113 (It never raises.)
                return f"\nin {frame.f_code.co_name}, line {number} of {where}{text and ': '}{text}"
        return ""

    def _is_theirs(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        library = file.startswith(_LIBRARIES) or f"-packages{os.sep}" in file
        return file == self.file or file.startswith("<ipython-input") or not library

    def _watch(self, checker: int, base: FrameType, done: threading.Event) -> None:
        calls: dict[int, _Call] = {}
        before = _used()
        while not done.wait(BETWEEN_LOOKS):
            now = _used()
            for thread, top in sys._current_frames().items():
                stack = _stack(top, base)
                theirs = [frame for frame in stack if self._is_theirs(frame)]
                files = {frame.f_code.co_filename for frame in stack}
                if not theirs or not (thread == checker or self.file in files):
                    continue
                if (call := calls.get(thread)) is None or call.frames[0] is not theirs[0]:
                    call = calls[thread] = _Call(theirs)
                if "<frozen importlib._bootstrap>" not in files:
                    call.frames = [old for old, new in zip(call.frames, theirs, strict=False) if old is new]
                    call.seconds += now[0] - before[0]
                    call.megabytes += now[1] - before[1]
                    call.looks += theirs[-1].f_trace is None  # It may be waiting in a debugger.
                    if fault := call.fault():
                        first, self.stopped = not self.stopped, self.stopped or fault
                        places = [(frame, frame.f_lineno) for frame in call.frames]
                        self._stop(thread, call.frames)  # Before any file is read, since the call runs on meanwhile.
                        self.stopped += self.line(places) if first else ""
            before = now

    def _stop(self, thread: int, frames: list[FrameType]) -> None:
        """Raise in that thread. A bare `except:` would swallow that, so the next line raises too.

        That line may be inside a `try` as well, so each further attempt lets one more line go by.
        """
        attempts = self.attempts

        class Stop(Runaway):
            def __init__(self) -> None:  # This runs in the thread that is stopped, as `settrace` requires.
                self.spared = next(attempts)
                sys.settrace(lambda *_: None)
                for frame in frames:
                    frame.f_trace = self.again

            def again(self, frame: FrameType, event: str, _: Any) -> Any:
                self.spared -= event == "line"
                if self.spared < 0:
                    raise Runaway
                return self.again

        arguments = ctypes.c_ulong(thread), ctypes.py_object(Stop)
        if not self.over:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(*arguments)


def _used() -> tuple[float, float]:
    """This process's seconds of processor time, and its megabytes."""
    if sys.platform == "linux":  # psutil takes several system calls here, and `text += text` doubles during each.
        size = int(os.pread(_statm(os.getpid()), 99, 0).split()[1]) * os.sysconf("SC_PAGE_SIZE")
    else:
        size = psutil.Process().memory_info().rss
    return time.process_time(), size / 2**20


@cache
def _statm(process: int) -> int:
    return os.open("/proc/self/statm", os.O_RDONLY)


def _stack(top: FrameType, base: FrameType) -> list[FrameType]:
    """The frames above `base`, outermost first."""
    frames = [frame for frame, _ in traceback.walk_stack(top)]
    return frames[: frames.index(base) if base in frames else None][::-1]


class _Held:
    """Stands in for a stream until the check is over. A library that was imported meanwhile may keep it for good."""

    def __init__(self, watchdog: Watchdog, stream: Any) -> None:
        self.watchdog, self.stream = watchdog, stream

    def write(self, text: str) -> int:
        if self.watchdog.over:
            self.stream.write(text)
        else:
            self.watchdog.printed += text[: PRINTED - len(self.watchdog.printed)]
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)
