"""What a worker of `bootstrap` does with each scan. Meshes and fits travel as files of the work folder."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ....core import InputError
from ....core.bootstrapping.rounds import FirstFitter
from ....core.formats.atomic import atomic
from ....core.jobs import Subject
from ....core.views.fit_pictures import Photographer
from ....core.worker import messages
from ...inputs import solver_settings
from ..crew.protocol import Outcome, Task
from ..marker_files import marker_file
from .ledger import Ledger
from .subjects import read_subject


def work_folder(model: Path) -> Path:
    return Ledger(model.parent).file(model.name, ".work")


def store(path: Path, value: object) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        messages.write(file, value)


def stored(path: Path) -> Any:  # noqa: ANN401
    """None if there is no whole file."""
    if not path.exists():
        return None
    with path.open("rb") as file:
        return messages.read(file)


class Job:
    """Each outcome has the scan's "key". A task may also ask for a "copy", or a fit of a "reference" file."""

    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._tools: tuple[FirstFitter, Photographer] | None = None

    def set_up(self) -> None:
        """The reference is not known yet: it may be one of the scans."""

    def read(self, task: Task) -> tuple[Task, Subject]:
        marks = marker_file(self._options.target_markers, task["target"])
        return task, read_subject(task["target"], marks, self._options.target_exclude)

    def fit(self, read: tuple[Task, Subject]) -> tuple[Outcome, object]:
        """The outcome, and what is to be stored in its "file"."""
        task, subject = read
        outcome: Outcome = {"key": messages.digest(subject).hex()}
        if "copy" in task:
            return {**outcome, "file": task["copy"]}, subject
        if not (reference := task.get("reference")):
            return outcome, None
        outcome["file"] = reference.with_suffix(f".{outcome['key']}")
        if stored(outcome["file"]):
            return {**outcome, "skipped": True}, None
        try:
            fitter, photographer = self._tools = self._tools or self._tools_for(stored(reference))
            specimen, scan, fit = fitter.fit(subject)
        except InputError as error:
            return {**outcome, "failure": str(error)}, None
        return outcome, (specimen, photographer.pictures(scan, fit) if self._options.fits else [])

    def write(self, fitted: tuple[Outcome, object]) -> Outcome:
        outcome, value = fitted
        if value:
            store(outcome["file"], value)
        return outcome

    def _tools_for(self, reference: Subject) -> tuple[FirstFitter, Photographer]:
        return FirstFitter(reference, solver_settings(vars(self._options))), Photographer(reference.mesh)
