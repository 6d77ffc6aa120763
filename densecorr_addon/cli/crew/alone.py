"""A job in this very process: a lone target has no others to be kept apart from."""

from collections.abc import Generator, Sequence

from ..console import Console
from .protocol import Brief, Outcome, Task
from .serving import job_of


class Alone:
    def __init__(self, brief: Brief, console: Console) -> None:
        self._brief, self._console = brief, console

    def run(self, tasks: Sequence[Task]) -> Generator[tuple[int, Outcome], None, None]:
        from ..batch import failure_reason

        job = job_of(self._brief, progress=self._console.progress)
        job.set_up()
        for index, task in enumerate(tasks):
            try:
                outcome = job.write(job.fit(job.read(task)))
            except Exception as error:
                outcome = {"failure": failure_reason(error)}
            yield index, outcome

    def close(self) -> None:
        """There is no process to stop."""
