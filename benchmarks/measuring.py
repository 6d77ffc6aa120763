"""The time and memory of a fresh process, together with those that it starts."""

import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, STDOUT, Popen
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

COMMAND = (
    sys.executable,
    "-c",
    "from densecorr.densecorr_addon.cli.main import main; raise SystemExit(main())",
)
INTERVAL = 0.01  # seconds between looks at the memory
LOOKS = 10  # between searches for new processes, which take longer
_MARK = "timed: "


class Cost(NamedTuple):
    wall: float
    processor: float
    gigabytes: float


def measure(words: Sequence[str | Path]) -> Cost:
    """The times are those of the whole process, unless it calls `timed`."""
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}  # as the command line and the worker set it
    with TemporaryFile("w+", errors="replace") as log:
        start = time.perf_counter()
        process = Popen(words, stdin=DEVNULL, stdout=log, stderr=STDOUT, env=environment)
        processor, peak = _watch(process)
        wall = time.perf_counter() - start
        log.seek(0)
        said = log.read()
    if process.returncode:
        raise RuntimeError(f"{' '.join(map(str, words))} ended with {process.returncode}:\n{said}")
    if _MARK in said:
        wall, processor = json.loads(said.partition(_MARK)[2].splitlines()[0])
    return Cost(wall, processor, peak / 1e9)


def timed(work: Callable[[], object]) -> None:
    """In a measured process, the only part whose time counts."""
    wall, processor = time.perf_counter(), time.process_time()
    work()
    times = time.perf_counter() - wall, time.process_time() - processor
    print(_MARK + json.dumps(times), flush=True)


def _watch(process: Popen[bytes]) -> tuple[float, int]:
    """Processor seconds, and the most bytes that the family held at once."""
    root, seconds, peak = psutil.Process(process.pid), dict[int, float](), 0
    family = [root]
    while process.poll() is None:
        for _ in range(LOOKS):
            held = 0
            for member in family:
                with suppress(psutil.Error):  # it has ended
                    held += member.memory_info().rss
                    seconds[member.pid] = sum(member.cpu_times()[:2])
            peak = max(peak, held)
            if process.poll() is None:
                time.sleep(INTERVAL)
        with suppress(psutil.Error):
            family = [root, *root.children(recursive=True)]
    return sum(seconds.values()), peak
