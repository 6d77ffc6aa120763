"""How much memory there is, and how much a worker will want."""

import ctypes
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

WORKER = 500_000_000  # bytes for Python, Blender and a solver of the usual size
# Bytes of memory for each byte of a file.
TARGET, REFERENCE = 30, 120
_CONTAINER = (("memory.max", "anon"), ("memory/memory.limit_in_bytes", "total_rss"))  # cgroups 2 and 1


def size(path: Path | None) -> int:
    with suppress(OSError):
        return path.stat().st_size if path else 0
    return 0


def available() -> int:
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
