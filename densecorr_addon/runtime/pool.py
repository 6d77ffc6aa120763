"""A batch's tasks on the worker processes of one machine: who gets which, and what follows when one dies."""

import ctypes
import os
import re
import sys
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

from ...core import InputError
from ...core.errors import failure_reason
from ...core.progress import Progress
from ...core.threads import cores
from .steps import Call, finish
from .worker import Reply, Worker

LANES = 3  # tasks that a lone worker holds: one each to read, fit and write
FALSE_STARTS = 3  # workers in a row that die before they are ready
POLL = 0.004  # seconds between looks for replies
WORKER_BYTES = 500_000_000  # for Python, Blender and a solver of the usual size
TARGET_BYTES, REFERENCE_BYTES = 30, 120  # of memory, for each byte of a file
_CONTAINER = (("memory.max", "anon"), ("memory/memory.limit_in_bytes", "total_rss"))  # cgroups 2 and 1


class Job(NamedTuple):
    """What each worker does once, before its tasks. If either call is refused, so is the whole batch."""

    make: Call  # of a class, whose methods the tasks call
    set_up: Call | None = None  # of a method, which runs while the first task is read


class FileTask(NamedTuple):
    """The work on one file."""

    source: Path
    call: Call


# Each task's index, as it finishes, with its result or the InputError that says why it has none.
Outcomes: TypeAlias = Generator[tuple[int, Any], None, None]


class Pool(Protocol):
    """Where a batch's tasks run."""

    def run(self, job: Job, tasks: Sequence[FileTask]) -> Outcomes: ...

    def close(self) -> None: ...


class InProcess:
    """For a lone target, which has no others to be kept apart from."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def run(self, job: Job, tasks: Sequence[FileTask]) -> Outcomes:
        made = job.make.function(*job.make.args)

        def called(call: Call) -> object:
            return finish(call.function(made, *call.args, progress=self._progress))

        if job.set_up:
            called(job.set_up)
        for index, task in enumerate(tasks):
            try:
                outcome = called(task.call)
            except Exception as error:
                outcome = InputError(failure_reason(error))
            yield index, outcome

    def close(self) -> None:
        """There is no process to stop."""


class _Hired:
    """A worker, and what it has been asked."""

    def __init__(self, folder: Path) -> None:
        self.worker, self.ready = Worker(with_blender=True, cwd=folder), False
        self.asked: dict[int, int | None] | None = None  # by request: its task, or None for a call of the job

    @property
    def tasks(self) -> list[int]:
        return [task for task in (self.asked or {}).values() if task is not None]

    def ask(self, call: Call, task: int | None, threads: int) -> None:
        self.asked = {**(self.asked or {}), self.worker.send(call, threads): task}

    def finished(self) -> list[tuple[int | None, Reply]]:
        """In the order asked. The last is looked at first, lest a task overtake a refused set-up."""
        found = []
        for number in reversed(list(asked := self.asked or {})):
            replies = iter(partial(self.worker.reply, number), None)
            if last := next((reply for reply in replies if reply[0] != "progress"), None):
                self.worker.drop(number)
                found.append((asked.pop(number), last))
        return found[::-1]


class LocalPool:
    """The first worker starts at once, and the others as tasks and memory allow. All serve one job."""

    def __init__(
        self, folder: Path, jobs: int | None, reference: Path | None = None, threads: int | None = None
    ) -> None:
        """Relative paths start from `folder`. The workers share `threads`, or else all cores."""
        self._folder, self._jobs, self._threads = folder, jobs, threads or cores()
        self._room = available_memory()
        self._each = WORKER_BYTES + REFERENCE_BYTES * _size(reference and folder / reference)
        self._hired, self._false_starts = [_Hired(folder)], 0

    def run(self, job: Job, tasks: Sequence[FileTask]) -> Outcomes:
        """A task whose worker dies gets a second try, with a worker to itself."""
        waiting, suspects = deque(range(len(tasks))), set[int]()
        needs = [TARGET_BYTES * _size(self._folder / task.source) for task in tasks]
        while waiting or any(each.tasks for each in self._hired):
            self._hand_out(job, tasks, waiting, needs, suspects)
            for hired, alive, finished in self._news():
                for index, (kind, value) in finished:
                    if index is not None:
                        yield index, InputError(value) if kind == "refused" else value
                    elif kind == "refused":
                        raise InputError(value)
                    else:
                        hired.ready, self._false_starts = True, 0
                if not alive:
                    died = self._bury(hired)
                    for index in reversed(hired.tasks):
                        if index in suspects:
                            yield index, InputError(f"{tasks[index].source}: its worker {died}")
                        else:
                            suspects.add(index)
                            waiting.appendleft(index)

    def close(self) -> None:
        while self._hired:
            self._hired.pop().worker.stop()

    def _hand_out(
        self, job: Job, tasks: Sequence[FileTask], waiting: deque[int], needs: list[int], suspects: set[int]
    ) -> None:
        self._hire(len(waiting), max((needs[index] for index in waiting), default=0), needs)
        threads = max(self._threads // max(len(self._hired), 1), 1)
        for hired in (each for each in self._hired if each.asked is None):
            for call in filter(None, job):
                hired.ask(call, None, threads)
        while waiting and (free := self._free(waiting[0], needs, suspects)):
            free.ask(tasks[waiting[0]].call, waiting.popleft(), threads)

    def _hire(self, waiting: int, need: int, needs: list[int]) -> None:
        """Starts a worker for each waiting task that has none, while there is room for one more."""
        while waiting and len(self._hired) < (self._jobs or cores()):
            idle = sum(not each.tasks for each in self._hired)
            if self._hired and (idle >= waiting or self._each + (idle + 1) * need > self._left(needs)):
                return
            self._hired.append(_Hired(self._folder))

    def _free(self, index: int, needs: list[int], suspects: set[int]) -> _Hired | None:
        """The worker to give a task to now. With several, each keeps its core busy with one task."""
        if any(each.tasks for each in self._hired) and needs[index] > self._left(needs):
            return None
        for each in self._hired:
            most = LANES if self._jobs == 1 and suspects.isdisjoint([index, *each.tasks]) else 1
            if each.ready and len(each.tasks) < most:
                return each
        return None

    def _left(self, needs: list[int]) -> int:
        return self._room - sum(self._each + sum(needs[i] for i in each.tasks) for each in self._hired)

    def _news(self) -> list[tuple[_Hired, bool, list[tuple[int | None, Reply]]]]:
        """Waits for any. For each worker, whether it was still alive, and what it has finished."""
        while True:
            news = [(each, each.worker.alive, each.finished()) for each in self._hired]
            if any(finished or not alive for _, alive, finished in news):
                return news
            time.sleep(POLL)

    def _bury(self, hired: _Hired) -> str:
        self._hired.remove(hired)
        died = f"stopped with the status {hired.worker.stop()}, by a crash or for lack of memory"
        self._false_starts += not hired.ready
        if self._false_starts >= FALSE_STARTS:
            raise InputError(f"The workers cannot start or read the reference: they {died}")
        return died


def _size(path: Path | None) -> int:
    with suppress(OSError):
        return path.stat().st_size if path else 0
    return 0


def available_memory() -> int:
    """Bytes that can be had without swapping."""
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX, which begins with its own size
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[2])
    # macOS tells only the total.
    amounts = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2]
    with suppress(OSError, ValueError):
        amounts = [1024 * _stated(Path("/proc/meminfo"), "MemAvailable:")]
    for name, used in _CONTAINER:
        limit = Path("/sys/fs/cgroup", name)
        with suppress(OSError, ValueError):
            amounts.append(int(limit.read_bytes()) - _stated(limit.with_name("memory.stat"), used))
    return min(amounts)


def _stated(path: Path, name: str) -> int:
    (number,) = re.findall(rf"(?m)^{name} +(\d+)", path.read_text("ascii"))
    return int(number)
