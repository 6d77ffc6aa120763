"""The same jobs on Dask distributed. Each Dask thread drives a worker process, since bpy needs its own."""

import asyncio
import threading
import uuid
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any

from ....core import InputError
from ..batch import failure_reason, version
from ..console import Console
from .local import Crew
from .protocol import Brief, Outcome, Task

PATIENCE = 5  # seconds to reach the scheduler
IDLE = 60  # seconds after which a process without tasks ends, should its batch have been killed

# On a Dask worker: the processes that wait for another task, with their batch and their timer.
_idle: dict[Crew, tuple[str, threading.Timer]] = {}
_lock = threading.Lock()


class Cluster:
    def __init__(self, brief: Brief, address: str, console: Console) -> None:
        try:
            import distributed
        except ImportError as error:
            raise InputError("--scheduler needs Dask: install DenseCorr with its extra 'dask'") from error
        try:
            asyncio.run(_knock(address))
            self._client: Any = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address} ({error})") from error
        if not self._client.nthreads():
            console.warn(f"The scheduler at {address} has no workers yet; waiting for one")
        self._brief, self._batch = brief, uuid.uuid4().hex

    def run(self, tasks: Sequence[Task]) -> Generator[tuple[int, Outcome], None, None]:
        from distributed import KilledWorker, as_completed

        common = {"brief": self._brief, "batch": self._batch, "wanted": version()}
        futures = self._client.map(_run, tasks, pure=False, **common)
        indices = {future.key: index for index, future in enumerate(futures)}
        for future in as_completed(futures, loop=self._client.loop):
            index = indices[future.key]
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = {"failure": f"{tasks[index]['target']}: each Dask worker that took it died"}
            except InputError:
                raise
            except Exception as error:
                raise InputError(f"The cluster cannot go on: {failure_reason(error)}") from error
            future.release()  # or Dask would make it again if its worker died
            yield index, outcome

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone, and then the timers end the processes
            self._client.run(_dismiss, self._batch, on_error="ignore", callback_timeout=PATIENCE)
        self._client.close()


async def _knock(address: str) -> None:
    """A client that fails to connect leaves its thread behind, and with it bpy 4.5 hangs at exit."""
    from distributed import Security
    from distributed.comm import connect

    security: Any = Security
    await (await connect(address, PATIENCE, **security().get_connection_args("client"))).close()


def _run(task: Task, brief: Brief, batch: str, wanted: str) -> Outcome:
    if version() != wanted:
        raise InputError(f"A Dask worker has DenseCorr {version()}, and this machine has {wanted}")
    if not brief.folder.is_dir():
        raise InputError(f"A Dask worker does not see {brief.folder}; all machines must share the files")
    with _lock:
        if crew := next((crew for crew, (its, _) in _idle.items() if its == batch), None):
            _idle.pop(crew)[1].cancel()
    crew = crew or Crew(brief, jobs=1)
    try:
        ((_, outcome),) = crew.run([task])
    except BaseException:
        crew.close()
        raise
    timer = threading.Timer(IDLE, _dismiss, [batch])
    timer.daemon = True
    with _lock:
        _idle[crew] = batch, timer
        timer.start()
    return outcome


def _dismiss(batch: str) -> None:
    with _lock:
        for crew in [crew for crew, (its, _) in _idle.items() if its == batch]:
            _idle.pop(crew)[1].cancel()
            crew.close()
