"""One scan of the group: a light copy of it, and the fit to it so far."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, dot
from ..geometry.cloud import Cloud
from ..geometry.landmarks import Markers
from ..geometry.similarity import Similarity
from ..geometry.surface import Surface
from ..jobs import Target
from ..warp.fit import Fit
from ..warp.scan import Scan
from ..warp.verdict import Verdict

SPACING = 0.005  # diameters between the points that are kept of a scan
REACH = 3.0  # diameters from the reference's centre, beyond which none are kept


@dataclass(frozen=True, eq=False)
class Specimen:
    """Everything lies in the reference's place and unit, where the first fit put it."""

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
        return cls(scan.name, home, cloud, moved, vertices, ~fit.unseen, fit.verdict, fit.notes)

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
