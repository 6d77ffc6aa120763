"""Running numpy and scipy work on several cores, under one limit for the whole process.

Work waits for a spare thread. Whoever needs its result before there is one does the work itself, so
nested calls neither exceed the limit nor wait for each other. Results never depend on the limit.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, TypeVar

MOST_THREADS = 4  # beyond these, Python's lock leaves little to gain

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Helpers:
    """The threads beside the callers' own. Each ends when no work waits, as Blender requires."""

    lock = threading.Lock()
    waiting: ClassVar[dict["Task[Any]", None]] = {}  # in the order of arrival
    running = 0
    most = MOST_THREADS


def limit() -> int:
    """How many threads may work at once, counting the caller's."""
    return min(_Helpers.most, cores())


def set_limit(threads: int | None) -> None:
    _Helpers.most = min(threads or MOST_THREADS, MOST_THREADS)


@contextmanager
def at_most(threads: int | None) -> Iterator[None]:
    before = _Helpers.most
    set_limit(threads)
    try:
        yield
    finally:
        set_limit(before)


class unlocked_property(cached_property[Result]):
    """Python 3.11 lets one thread at a time work out a cached property, whichever object it is of."""

    def __init__(self, work: Callable[[Any], Result]) -> None:
        super().__init__(work)
        self.lock = nullcontext()


class Task(Generic[Result]):
    """Work that has been handed out. Calling it gives the result."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work, self.future = [work], Future[Result]()

    def __call__(self) -> Result:
        self.help()
        return self.future.result()

    def claim(self) -> Callable[[], Result] | None:
        """The work, for the first who asks."""
        with _Helpers.lock:
            _Helpers.waiting.pop(self, None)
            return self._work.pop() if self._work else None

    def help(self) -> None:
        """Does the work, unless another thread has begun it."""
        if work := self.claim():
            try:
                self.future.set_result(work())
            except BaseException as error:
                self.future.set_exception(error)
                if not isinstance(error, Exception):  # Ctrl-C
                    raise


def beside(work: Callable[[], Result]) -> Task[Result]:
    """Starts the work as soon as a thread is spare."""
    task, spare = Task(work), limit() - 1
    with _Helpers.lock:
        if spare:
            _Helpers.waiting[task] = None
        if _Helpers.running < spare:
            threading.Thread(target=_help, name=__name__).start()
            _Helpers.running += 1
    return task


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in the order of the items, which are taken on this thread, and only a few ahead."""
    tasks, ahead = deque[Task[Result]](), 2 * (limit() - 1)

    def first() -> Result:
        for task in tasks:
            if not tasks[0].future.done():
                task.help()
        return tasks.popleft()()

    try:
        for item in items:
            tasks.append(beside(partial(work, item)))
            if len(tasks) > ahead:
                yield first()
        while tasks:
            yield first()
    finally:
        wait([task.future for task in tasks if not task.claim()])


def join_helpers() -> None:
    """Waits for work that was begun, though nobody may want its result any more."""
    for thread in threading.enumerate():
        if thread.name == __name__:
            thread.join()


def _help() -> None:
    while True:
        with _Helpers.lock:
            if not _Helpers.waiting:
                _Helpers.running -= 1
                return
            task = next(iter(_Helpers.waiting))
        with suppress(BaseException):  # whoever asks for the result is told
            task.help()
