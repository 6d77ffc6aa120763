"""The worker processes of one machine: who gets which task, and what follows when one dies."""

from collections import deque
from collections.abc import Generator, Sequence
from queue import Empty, SimpleQueue
from typing import Any

from . import memory
from .process import Process
from .protocol import Brief, Outcome, Task

STAGES = 3  # tasks that a lone worker holds: one each to read, fit and write
FALSE_STARTS = 3


class Crew:
    """The first worker starts at once, and the others as tasks and memory allow."""

    def __init__(self, brief: Brief, jobs: int | None) -> None:
        self._brief, self._jobs, self._room = brief, jobs, memory.available()
        reference = brief.options.get("reference")
        self._each = memory.WORKER + memory.REFERENCE * memory.size(reference and brief.folder / reference)
        self._inbox = SimpleQueue[tuple[Process, Any]]()
        self._workers = [Process(brief, self._inbox)]
        self._false_starts = 0

    def run(self, tasks: Sequence[Task]) -> Generator[tuple[int, Outcome], None, None]:
        """A task whose worker dies gets a second try, with a worker to itself."""
        from ....core import InputError  # late, like all of the core: the first worker starts meanwhile

        waiting, suspects = deque(range(len(tasks))), set[int]()
        needs = [memory.TARGET * memory.size(self._brief.folder / task["target"]) for task in tasks]
        while waiting or any(worker.tasks for worker in self._workers):
            self._hire(len(waiting), max(needs[index] for index in waiting) if waiting else 0, needs)
            while waiting and (worker := self._free(waiting[0], needs, suspects)):
                worker.tasks.append(index := waiting.popleft())
                worker.tell((index, tasks[index]))
            worker, reply = self._next_reply()
            match reply:
                case ["ready"]:
                    worker.ready, self._false_starts = True, 0
                case ["refused", reason]:
                    raise InputError(reason)
                case ["done", index, outcome]:
                    worker.tasks.remove(index)
                    yield index, outcome
                case None:
                    self._workers.remove(worker)
                    died = f"stopped with the status {worker.stop()}, by a crash or for lack of memory"
                    self._false_starts += not worker.ready
                    if self._false_starts >= FALSE_STARTS:
                        raise InputError(f"The workers cannot start or read the reference: they {died}")
                    for index in reversed(worker.tasks):
                        if index in suspects:
                            yield index, {"failure": f"{tasks[index]['target']}: its worker {died}"}
                        else:
                            suspects.add(index)
                            waiting.appendleft(index)

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def _hire(self, waiting: int, need: int, needs: list[int]) -> None:
        """Starts a worker for each waiting task that has none, while there is room for one more."""
        from ....core.threads import cores

        while waiting and len(self._workers) < (self._jobs or cores()):
            idle = sum(not worker.tasks for worker in self._workers)
            if self._workers and (idle >= waiting or self._each + (idle + 1) * need > self._left(needs)):
                return
            self._workers.append(Process(self._brief, self._inbox))

    def _free(self, index: int, needs: list[int], suspects: set[int]) -> Process | None:
        """The worker to give a task to now. With several, each keeps its core busy with one task."""
        if any(worker.tasks for worker in self._workers) and needs[index] > self._left(needs):
            return None
        for worker in self._workers:
            most = STAGES if self._jobs == 1 and suspects.isdisjoint([index, *worker.tasks]) else 1
            if worker.ready and len(worker.tasks) < most:
                return worker
        return None

    def _left(self, needs: list[int]) -> int:
        return self._room - sum(self._each + sum(needs[i] for i in worker.tasks) for worker in self._workers)

    def _next_reply(self) -> tuple[Process, Any]:
        while True:
            try:
                return self._inbox.get(timeout=0.2)  # on Windows, Ctrl-C does not end a wait
            except Empty:
                continue
