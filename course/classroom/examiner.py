"""The part of grading that lives in the learner's kernel. It is loaded before their first cell.

It keeps accidents and shortcuts from changing a grade. It is no sandbox: it shares a process with the code it judges.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

import psutil

from course.classroom.checks import Answer, Result, judge
from course.classroom.lesson import Lesson

MAX_MEMORY = 2 * 1024**3  # An endless loop that appends would fill the machine long before its time is up.
current: "Examiner"


class Examiner:
    def __init__(self, shell: Any, number: int, verdict: str) -> None:
        self.names, self.exercises, self.verdict = shell.user_ns, Lesson(number).exercises, Path(verdict)
        self.answers: dict[str, tuple[Answer, dict[str, Any]]] = {}
        shell.events.register("post_run_cell", self.collect)

    def collect(self, _: Any) -> None:
        """After each cell, note any new answer, with the notebook's other names as they then were."""
        for name in self.exercises:
            value, known = self.names.get(name), self.answers.get(name, [None])[0]
            if callable(value) and value is not known and not _imported(value):
                self.answers[name] = value, dict(self.names)

    def examine(self, name: str) -> None:
        self.verdict.write_text(json.dumps(vars(self._result(name))), encoding="utf-8")

    def _result(self, name: str) -> Result:
        if name not in self.answers:
            return Result("not attempted")
        exercise, (answer, then), now = self.exercises[name], self.answers[name], dict(self.names)
        if judge(exercise, lambda *_, **__: 0).status != "wrong":  # No exercise accepts a constant.
            raise RuntimeError("the notebook changed the course's checks")
        if (result := judge(exercise, answer)).status != "wrong":
            return result
        self.names.update(then)  # A later cell may have reused a name that the answer relies on.
        again = judge(exercise, answer)
        self.names.update(now)
        return again if again.status == "right" else result


def begin(shell: Any, number: int, verdict: str) -> None:
    global current
    current = Examiner(shell, number, verdict)
    # The notebook's own checks count for nothing, and each would wait out an endless answer all over again.
    for method in ("check", "solved", "scoreboard", "_watch_cells"):
        setattr(Lesson, method, lambda *_, **__: False)
    # Nobody reads the output, and a loop that prints would bury the grader in it.
    sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    shell.display_pub.publish = lambda *_, **__: None
    shell.ask_exit = sys.exit  # `exit()` ends its own cell. Jupyter's would end the kernel a few cells later.
    sys.addaudithook(_stay_offline)
    threading.Thread(target=_watch_memory, daemon=True).start()


def _imported(value: Any) -> bool:
    """A lesson may import the package's version under an exercise's name. That is not the learner's answer."""
    module = getattr(value, "__module__", None) or "__main__"
    original = getattr(sys.modules.get(module), getattr(value, "__name__", ""), None)
    return module != "__main__" and original is value


def _stay_offline(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[:1] if event.startswith("socket.get") else arguments[1]
        if isinstance(address, tuple) and address[0] not in (None, "", "localhost", "127.0.0.1", "::1"):
            raise ConnectionRefusedError(f"Grading is offline, so {address[0]} is out of reach.")


def _watch_memory() -> None:
    process = psutil.Process()
    while process.memory_info().rss < MAX_MEMORY:
        time.sleep(0.1)
    os._exit(1)
