"""What a command and its workers say to each other: a line of JSON at a time, in which paths stay paths."""

import json
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

WORKER = "--worker"  # in place of a command
MARK = b"densecorr:"  # Blender prints lines of its own

Task: TypeAlias = dict[str, Any]  # its "target" is a mesh file
Outcome: TypeAlias = dict[str, Any]  # what the job returned, or else the "failure" in words


class Brief(NamedTuple):
    job: str  # a module of `batch` that has a class `Job`
    options: dict[str, Any]
    folder: Path  # which relative paths start from


class Job(Protocol):
    """Made from the options. A task passes through three stages, which may overlap with other tasks'."""

    def set_up(self) -> None:
        """Runs once, before the first `fit`."""

    def read(self, task: Task) -> Any:  # noqa: ANN401
        """Runs on the main thread, as Blender requires."""

    def fit(self, read: Any) -> Any: ...  # noqa: ANN401

    def write(self, fitted: Any) -> Outcome: ...  # noqa: ANN401


class Team(Protocol):
    def run(self, tasks: Sequence[Task]) -> Generator[tuple[int, Outcome], None, None]:
        """Each task's index and outcome, as it finishes."""

    def close(self) -> None: ...


def encoded(value: object) -> bytes:
    return b"\n" + MARK + json.dumps(value, default=lambda path: {"a path": str(path)}).encode() + b"\n"


def decoded(line: bytes) -> Any:  # noqa: ANN401
    """None for a line that is not ours, or that a crash has cut short."""
    if not line.startswith(MARK) or not line.endswith(b"\n"):
        return None
    return json.loads(line[len(MARK) :], object_hook=lambda d: Path(d["a path"]) if "a path" in d else d)
