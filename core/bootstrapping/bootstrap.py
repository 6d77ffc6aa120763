"""From loose scans to a Model."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..formats.packed import PackedModel
from ..geometry.mesh import Mesh
from ..geometry.surface import weld
from ..jobs import Subject
from ..lazy import Lazy
from ..model.model import Model
from ..morphable.attributes import with_attributes
from ..morphable.labels import Labels, label_table
from ..progress import Progress, silent, within
from ..training.collection import FEWEST
from ..training.train import with_components
from ..transfer.landmarks import with_landmarks
from ..warp.settings import DEFAULTS, Settings
from .choice import choose_reference
from .group import Group
from .rounds import TUNING, first_fits, next_fits, sliding
from .specimen import Specimen

MOST_SCANS = 2000
ROUNDS = 3
SETTLED = 0.005  # diameters of sliding in a round


@dataclass(frozen=True)
class Judged:
    """What became of one scan. Only a good one is in the model."""

    verdict: str
    reason: str
    notes: tuple[str, ...] = ()
    severity: float | None = None  # of its verdict, if there was a fit


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """The model, and how it came about."""

    model: Model
    reference: str  # its name
    scans: list[Judged]  # in the order given
    members: list[Mesh]  # the good fits in that order, each in its scan's coordinates
    sliding: list[float]  # in each round, how far the fits moved along the surface, in diameters
    settled: bool  # whether it ended for that, and not for want of rounds
    notes: tuple[str, ...] = ()

    def remarks(self, names: Sequence[str]) -> list[str]:
        """A line for each scan that was left out, and then the notes. `names` are the scans'."""
        left_out = (
            (name, scan) for name, scan in zip(names, self.scans, strict=True) if scan.verdict != "good"
        )
        return [*(f"Left out {name}: {scan.verdict}. {scan.reason}" for name, scan in left_out), *self.notes]


def bootstrap(
    scans: Sequence[Mesh | Subject],
    reference: Mesh | Subject | None = None,
    settings: Settings = DEFAULTS,
    *,
    rounds: int = ROUNDS,
    labels: Labels | None = None,
    progress: Progress = silent,
) -> Bootstrap:
    """Learn a model, with the reference's topology, from scans in any pose and unit.

    `scans` may read each as it is asked for; one that raises InputError is listed as failed.
    """
    check_count(len(scans))
    subjects = Lazy(len(scans), lambda index: _subject(scans[index]))
    base = _subject(reference) if reference else choose_reference(subjects, within(progress, 0, 0.05))
    firsts = first_fits(base, subjects, settings, within(progress, 0.05, 0.2))
    return from_first_fits(base, firsts, settings, rounds, labels or {}, progress)


def bootstrap_packed(
    scans: Sequence[Subject],
    reference: Subject | None,
    settings: Settings,
    labels: Labels,
    name: str,
    progress: Progress = silent,
) -> tuple[PackedModel, int, list[str]]:
    """The model as a file keeps it, how many scans are in it, and remarks."""
    found = bootstrap(scans, reference, settings, labels=labels, progress=progress)
    return PackedModel.of(found.model, name), len(found.members), found.remarks([s.mesh.name for s in scans])


def check_count(scans: int) -> None:
    if not FEWEST <= scans <= MOST_SCANS:
        raise InputError(f"Bootstrapping needs {FEWEST} to {MOST_SCANS:,} scans; there are {scans:,}")


def from_first_fits(
    base: Subject,
    firsts: Sequence[Specimen | InputError],
    settings: Settings,
    rounds: int,
    labels: Labels,
    progress: Progress,
) -> Bootstrap:
    """The rounds of learning and refitting, which take the progress on from 0.2."""
    specimens = [each for each in firsts if isinstance(each, Specimen)]
    surface, slid = weld(base.mesh), list[float]()
    settled = False

    def everyone() -> list[Specimen | InputError]:
        latest = iter(specimens)
        return [next(latest) if isinstance(each, Specimen) else each for each in firsts]

    for done in range(rounds):
        inner = within(progress, 0.2 + 0.75 * done / rounds, 0.2 + 0.75 * (done + 1) / rounds)

        def titled(step: str, share: float, inner: Progress = inner, done: int = done) -> None:
            inner(f"Round {done + 1}: {step}", share)

        titled("Learning", 0)
        # Doubtful fits may teach for a round, since the reference alone may suit none of the scans well.
        teachers = _graded(specimens, "good")
        if 2 * len(teachers) < len(specimens) or len(teachers) < FEWEST:
            teachers = _graded(specimens, "good", "check")
        before = specimens
        specimens = next_fits(base, Group(base.mesh, _enough(teachers, everyone())), before, settings, titled)
        slid.append(sliding(before, specimens, surface))
        if settled := slid[-1] < SETTLED and all(each.refits for each in _graded(specimens, "good")):
            break
    progress("Learning", 0.95)
    group = Group(base.mesh, _enough(_graded(specimens, "good"), everyone()))
    model, members, notes = (
        with_components(group.guide(TUNING), group.collection),
        group.at_home(),
        tuple[str, ...](),
    )
    if base.landmarks:
        model = with_landmarks(model, base.mesh, base.landmarks)
    if labels and label_table(labels, [member.name for member in members])[0]:
        model = with_attributes(model, members, labels)
    elif labels:  # they have left with the bad fits; the model has not
        notes = ("Too few of the good fits have labels, so the model has no attributes",)
    return Bootstrap(model, base.mesh.name, list(map(_judged, everyone())), members, slid, settled, notes)


def _subject(given: Mesh | Subject) -> Subject:
    return Subject(given) if isinstance(given, Mesh) else given


def _graded(specimens: Sequence[Specimen], *grades: str) -> list[Specimen]:
    return [each for each in specimens if each.verdict.grade in grades]


def _judged(each: Specimen | InputError) -> Judged:
    if isinstance(each, InputError):
        return Judged("failed", str(each))
    return Judged(each.verdict.grade, each.verdict.reason, each.notes, each.verdict.severity)


def _enough(members: list[Specimen], everyone: Sequence[Specimen | InputError]) -> list[Specimen]:
    if len(members) < FEWEST:
        faults = [
            str(each) if isinstance(each, InputError) else f"{each.name}: {each.verdict.reason}"
            for each in everyone
            if each not in members
        ]
        raise InputError(
            f"Only {len(members)} of the {len(everyone)} scans fit well, and a model needs {FEWEST}. "
            f"Try another reference, or markers. {'. '.join(faults[:3])}"
        )
    return members
