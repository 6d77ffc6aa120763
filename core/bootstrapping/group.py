"""The scans of a bootstrap with their fits, as a collection that is completed where they show nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, dot, length
from ..features.fields import Fields
from ..geometry.cloud import Cloud, kd_tree
from ..geometry.landmarks import Markers
from ..geometry.mesh import Mesh
from ..geometry.mls import MLSSurface
from ..geometry.sampling import vertex_colours
from ..geometry.similarity import Similarity, procrustes, unit_frame
from ..geometry.smoothing import filled
from ..geometry.surface import Surface, weld
from ..jobs import Target
from ..model.components import Components, principal_components
from ..model.model import Model, Tuning
from ..model.template import Template
from ..progress import silent
from ..training.calibration import Described, statistics
from ..training.collection import collect
from ..training.train import SHAPE_MODES, observed
from ..warp.fit import Fit
from ..warp.scan import Scan
from ..warp.verdict import Verdict

SPACING = 0.005  # diameters between the points that are kept of a scan
REACH = 3.0  # diameters from the reference's centre, beyond which none are kept
STILL = 0.006  # diameters that an expression may move a place, for the scan to show it at rest
FOLDS, PASSES, MODES = 4, 3, 40
SAMPLES = 3000  # vertices from which a member's weights are found
RIDGE = 0.1  # of the mean variance of a component


@dataclass(frozen=True, eq=False)
class Specimen:
    """A scan with its fit. Both lie in the reference's place and unit, where the first fit put them."""

    name: str
    home: Similarity  # back to the scan's own coordinates
    cloud: Cloud
    markers: Markers | None
    vertices: Floats  # (n, 3) of the reference, on the cloud
    seen: Bools  # (n,)
    verdict: Verdict
    notes: tuple[str, ...]
    refits: int = 0  # how many fine fits the vertices are the mean of

    @classmethod
    def of(cls, target: Target, fit: Fit) -> "Specimen":
        scan, markers, warp = target.scan, target.markers, fit.warp
        # A failed fit tells nothing of the scan's place and size, so all of it is kept for another try.
        frame = scan.to_unit if fit.verdict.grade == "failed" else warp.pose.inverse()
        cloud = scan.cloud(frame, REACH).thinned(SPACING).moved(warp.to_unit.inverse())
        home = frame.inverse().after(warp.to_unit)
        columns = (part.astype(np.float32) for part in (cloud.normals, cloud.areas, cloud.values))
        moved = markers and replace(markers, target=home.inverse()(markers.target))
        vertices = home.inverse()(fit.vertices)
        cloud = _facing(Cloud(cloud.points, *columns), warp.rbf.surface, vertices)
        neutral, diameter = home.inverse()(fit.neutral_vertices), 1 / warp.to_unit.scale
        still = length(neutral - vertices) < STILL * diameter
        if not still.all() and fit.verdict.grade != "failed":
            # A smile is no part of the person, so it counts as a hole, and is filled from the others.
            cloud, moved, vertices = cloud[still[kd_tree(vertices).query(cloud.points)[1]]], None, neutral
        return cls(scan.name, home, cloud, moved, vertices, ~fit.unseen & still, fit.verdict, fit.notes)

    @property
    def scan(self) -> Scan:
        return Scan.of_cloud(self.cloud, self.name)

    def judged_again(self, fit: Fit) -> "Specimen":
        """With a new fit in place of one that was not good."""
        back = fit.warp.to_unit.inverse().after(fit.warp.pose.inverse())
        if fit.verdict.grade == "failed":
            back = Similarity()
        vertices = back(fit.vertices)
        return replace(
            self,
            home=self.home.after(back.inverse()),
            cloud=_facing(self.cloud.moved(back), fit.warp.rbf.surface, vertices),
            markers=self.markers and replace(self.markers, target=back(self.markers.target)),
            vertices=vertices,
            seen=~fit.unseen,
            verdict=fit.verdict,
        )

    def refitted(self, fit: Fit) -> "Specimen":
        """Fits slide in different ways, so their mean slides less than each."""
        vertices = self.vertices + (fit.vertices - self.vertices) / (self.refits + 1)
        return replace(self, vertices=vertices, refits=self.refits + 1)


def _facing(cloud: Cloud, reference: Surface, vertices: Floats) -> Cloud:
    """The cloud with its outside where the fit found it."""
    fitted = reference.moved_to(vertices[reference.source])
    some = slice(None, None, 1 + len(fitted.vertices) // 1000)
    gaps, near = replace(cloud).tree.query(fitted.vertices[some])
    agreement = dot(cloud.normals[near], fitted.normals[some])[gaps <= np.median(gaps)].mean()
    return cloud if agreement >= 0 else replace(cloud, normals=-cloud.normals)


class Group:
    """The good fits of one round, aligned, with what their scans did not show filled in."""

    def __init__(self, reference: Mesh, members: Sequence[Specimen]) -> None:
        self._members, self._surface = members, weld(reference)
        self._seen = seen = np.array([member.seen for member in members])
        shapes = _aligned(np.array([member.vertices for member in members]), seen, reference.vertices)
        self._frames = [procrustes(one.vertices, shape) for one, shape in zip(members, shapes, strict=True)]
        shapes, colours = imputed(shapes, seen, self._surface, reference.vertices), self._colours(reference)
        self.meshes = [
            replace(reference, vertices=shape, colours=colour, textures=(), name=member.name, keys={})
            for shape, colour, member in zip(shapes, colours, members, strict=True)
        ]
        self.collection = collect(self.meshes, silent, None)

    def at_home(self) -> list[Mesh]:
        """The members on their scans, in those scans' own coordinates."""
        return [
            replace(mesh, vertices=member.home(frame.inverse()(mesh.vertices)))
            for mesh, member, frame in zip(self.meshes, self._members, self._frames, strict=True)
        ]

    def guide(self, tuning: Tuning, zoom: float = 1) -> Model:
        """The mean and the features' weights, to which each fold adds shape components of its own.

        Features are measured on the scans themselves, with their noise, and only where they were seen.
        """
        collection = self.collection
        template = Template(collection.mean, zoom=zoom)

        def described(index: int) -> Described:
            shape, source = template.to_unit(collection.member(index).vertices), template.surface.source
            frame = procrustes(self.meshes[index].vertices, shape).after(self._frames[index])
            fields = Fields(self._members[index].cloud.moved(frame))
            return Described(template.surface.moved_to(shape[source]), fields, self._seen[index, source])

        learned = statistics(template, list(observed(template, described, len(collection), silent).values()))
        return replace(Model.from_mesh(collection.mean), statistics=learned, tuning=tuning)

    def shape_without(self, left_out: Sequence[Specimen]) -> Components:
        others = self.collection.deviations[[member not in left_out for member in self._members]]
        if len(others) < 2:
            return Components.none(others.shape[1])
        return principal_components(others - others.mean(axis=0), SHAPE_MODES)

    def _colours(self, reference: Mesh) -> list[Floats | None]:
        """A scan without colour lends none. If none has any, all take the reference's."""
        own = vertex_colours(reference)
        painted = [index for index, member in enumerate(self._members) if member.cloud.values.shape[1]]
        if len(painted) < 2:
            return [own] * len(self._members)
        seen, surface = self._seen[painted], self._surface
        colours = np.array([_looked_up(self._members[index], surface) for index in painted])
        colours = imputed(colours, seen, surface, np.zeros_like(colours[0]))
        never = ~seen.any(axis=0)
        # Parts never seen, such as teeth, keep the reference's colour, or else continue the mean's.
        if own is None:
            mean = colours.mean(axis=0)[surface.source]
            own = filled(surface, mean, ~never[surface.source])[surface.of_vertex]
        found = dict(zip(painted, np.where(never[:, None], own, colours).clip(0, 1), strict=True))
        return [found.get(index) for index in range(len(self._members))]


def _looked_up(member: Specimen, surface: Surface) -> Floats:
    to_unit = unit_frame(surface.vertices, surface.vertex_areas)
    fitted = surface.moved_to(to_unit(member.vertices[surface.source]))
    seen = MLSSurface(member.cloud.moved(to_unit), 2 * SPACING).read(fitted.vertices, fitted.normals)
    return seen.values[surface.of_vertex, 3:]


def _aligned(shapes: Floats, seen: Bools, start: Floats) -> Floats:
    """Procrustes analysis of (members, n, 3) shapes by their seen vertices, in the place of `start`."""
    mean, weights = start, seen + 1e-3
    for _ in range(3):
        pairs = zip(shapes, weights, strict=True)
        shapes = np.array([procrustes(mean, shape, own).inverse()(shape) for shape, own in pairs], np.float32)
        mean = np.einsum("mn,mnc->nc", weights.astype(np.float32), shapes) / weights.sum(axis=0)[:, None]
        mean = procrustes(mean, start)(mean)
    return shapes


def imputed(values: Floats, seen: Bools, surface: Surface, base: Floats) -> Floats:
    """(members, n, 3) values with the unseen ones replaced. Where no member saw anything, they stay.

    Each member is predicted by components of the others, or it would only confirm its own guess.
    """
    known, result = seen | ~seen.any(axis=0), values.astype(np.float32)
    partial = np.flatnonzero(~known.all(axis=1))

    def continued(member: int, guess: Floats) -> None:
        """What the guess misses at the boundary goes on smoothly, and leaves no step."""
        own, gaps = result[member], ~known[member]
        rest = filled(surface, (own - guess)[surface.source], known[member, surface.source])
        own[gaps] = (guess + rest[surface.of_vertex])[gaps]

    for member in partial:
        continued(member, base)
    for fold in [*np.unique(partial % FOLDS)] * PASSES:
        others = result[np.arange(len(result)) % FOLDS != fold]
        mean = others.mean(axis=0)
        modes = principal_components(others - mean, MODES).offsets
        for member in partial[partial % FOLDS == fold]:
            continued(member, mean + _explained(result[member] - mean, seen[member], modes))
    return result


def _explained(deviation: Floats, seen: Bools, modes: Floats) -> Floats:
    some = np.flatnonzero(seen)[:: 1 + int(seen.sum()) // SAMPLES]
    rows = modes[:, some].reshape(len(modes), 3 * len(some)).astype(float)
    gram = rows @ rows.T
    ridge = RIDGE * np.trace(gram) / max(len(modes), 1) + 1e-30
    weights = np.linalg.solve(gram + ridge * np.eye(len(modes)), rows @ deviation[some].ravel())
    return np.tensordot(weights.astype(np.float32), modes, 1)
