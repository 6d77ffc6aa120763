"""A batch's tasks on Dask distributed. Each Dask thread drives a worker process, since bpy needs its own."""

import asyncio
import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ...core import InputError
from ...core.errors import failure_reason
from .. import version
from .pool import FileTask, Job, LocalPool, Outcomes

try:
    import distributed
    import distributed.comm
except ImportError as error:
    raise InputError("--scheduler needs Dask: install DenseCorr with its extra 'dask'") from error

PATIENCE = 5  # seconds to reach the scheduler
IDLE = 60  # seconds after which a process without tasks ends, should its batch have been killed

# On a Dask worker: the processes that wait for another task, with their batch and their timer.
_idle: dict[LocalPool, tuple[str, threading.Timer]] = {}
_lock = threading.Lock()


class Cluster:
    """A pool whose workers are those of a Dask scheduler."""

    def __init__(self, address: str, warn: Callable[[str], None]) -> None:
        try:
            asyncio.run(_knock(address))
            self._client: Any = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address} ({error})") from error
        if not self._client.nthreads():
            warn(f"The scheduler at {address} has no workers yet; waiting for one")
        self._batch = uuid.uuid4().hex

    def run(self, job: Job, tasks: Sequence[FileTask]) -> Outcomes:
        work = partial(_run, job, Path.cwd(), self._batch, version())
        futures = [self._client.submit(partial(work, task), pure=False) for task in tasks]
        indices = {future.key: index for index, future in enumerate(futures)}
        for future in distributed.as_completed(futures, loop=self._client.loop):
            index = indices[future.key]
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                outcome = InputError(f"{tasks[index].source}: each Dask worker that took it died")
            except InputError:
                raise
            except Exception as error:
                raise InputError(f"The cluster cannot go on. {failure_reason(error)}") from error
            future.release()  # or Dask would make it again if its worker died
            yield index, outcome

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone, and then the timers end the processes
            self._client.run(_dismiss, self._batch, on_error="ignore", callback_timeout=PATIENCE)
        self._client.close()


async def _knock(address: str) -> None:
    """A client that fails to connect leaves its thread behind, and with it bpy 4.5 hangs at exit."""
    security: Any = distributed.Security
    link = await distributed.comm.connect(address, PATIENCE, **security().get_connection_args("client"))
    await link.close()


def _run(job: Job, folder: Path, batch: str, wanted: str, task: FileTask) -> object:
    if version() != wanted:
        raise InputError(f"A Dask worker has DenseCorr {version()}, and this machine has {wanted}")
    if not folder.is_dir():
        raise InputError(f"A Dask worker does not see {folder}; all machines must share the files")
    with _lock:
        if pool := next((pool for pool, (its, _) in _idle.items() if its == batch), None):
            _idle.pop(pool)[1].cancel()
    pool = pool or LocalPool(folder, jobs=1, threads=1)
    try:
        ((_, outcome),) = pool.run(job, [task])
    except BaseException:
        pool.close()
        raise
    timer = threading.Timer(IDLE, _dismiss, [batch])
    timer.daemon = True
    with _lock:
        _idle[pool] = batch, timer
        timer.start()
    return outcome


def _dismiss(batch: str) -> None:
    with _lock:
        for pool in [pool for pool, (its, _) in _idle.items() if its == batch]:
            _idle.pop(pool)[1].cancel()
            pool.close()
