"""A worker's own side. It reads the next target and writes the last while it fits the present one."""

import os
import shutil
import threading
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from queue import SimpleQueue
from typing import Any, NoReturn

from .protocol import Brief, Job, decoded, encoded


def job_of(brief: Brief, **more: object) -> Job:
    job: Job = import_module(f"..batch.{brief.job}", __package__).Job(Namespace(**brief.options), **more)
    return job


def serve(scratch: str) -> NoReturn:
    """Runs until the parent kills it, or is gone. `scratch` is this worker's temporary folder."""
    orders, lock = SimpleQueue[Any](), threading.Lock()
    source, sink = _taken(0), os.fdopen(_taken(1), "wb")
    threading.Thread(target=_listen, args=(source, orders, scratch), daemon=True).start()

    from ..batch import failure_reason  # late, so that the parent's end is noticed while scipy loads

    def reply(*words: object) -> None:
        with lock, suppress(OSError):
            sink.write(encoded(words))
            sink.flush()

    def or_refuse(work: Callable[[], Any]) -> Any:  # noqa: ANN401
        try:
            return work()
        except Exception as error:
            reply("refused", failure_reason(error))
            threading.Event().wait()

    def answer(index: int, fitted: Future[Any]) -> None:
        try:
            reply("done", index, job.write(fitted.result()))
        except Exception as error:
            reply("done", index, {"failure": failure_reason(error)})

    def fit(read: Future[Any]) -> Any:  # noqa: ANN401
        return job.fit(read.result())

    job: Job = or_refuse(partial(job_of, Brief(*orders.get())))
    fitting, writing = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
    fitting.submit(or_refuse, job.set_up)
    reply("ready")
    while True:
        index, task = orders.get()
        read = Future[Any]()
        writing.submit(answer, index, fitting.submit(fit, read))
        try:
            read.set_result(job.read(task))
        except Exception as error:
            read.set_exception(error)
        del read  # or the target would stay in memory while the worker is idle


def _taken(stream: int) -> int:
    """A standard stream for our use alone: importers print, and `quiet` redirects."""
    own, nowhere = os.dup(stream), os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, stream)
    os.close(nowhere)
    return own


def _listen(source: int, orders: SimpleQueue[Any], scratch: str) -> None:
    for order in filter(None, map(decoded, os.fdopen(source, "rb"))):
        orders.put(order)
    # The input ends when the parent does, even by a crash.
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        from ....core.formats.atomic import abandon

        abandon()
    finally:
        os._exit(1)
