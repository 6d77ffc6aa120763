"""One model, set up once and fitted to any number of targets."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Progress, length, silent
from ..errors import InputError
from ..geometry.landmarks import Markers
from ..geometry.mesh import Mesh
from ..geometry.reading import Reader
from ..geometry.similarity import Similarity, procrustes
from ..model.model import Model
from ..model.template import Template
from .alignment import Aligner
from .anchors import MARKER_ERROR, Anchors, fixes_pose, stray_pair
from .damage import CREASED, STRETCHED, Damage
from .deformer import SCALES, Deformer
from .prior import POSE
from .relief import Relief
from .scan import Scan
from .verdict import Verdict, judge
from .warp import Warp


@dataclass(frozen=True)
class Settings:
    stiffness: float = 1.0
    detail: float = 0.5
    keep_placement: bool = False
    two_way: bool = False


@dataclass(frozen=True, eq=False)
class Fit:
    warp: Warp
    vertices: Floats
    shape: Floats
    verdict: Verdict
    notes: tuple[str, ...]
    distance: Floats
    stretch: Floats
    confidence: Floats
    unseen: Bools


class Solver:
    def __init__(
        self,
        model: Model | None = None,
        reference: Mesh | None = None,
        settings: Settings = Settings(),
        *,
        exclude: Floats | None = None,
        pin: Floats | None = None,
    ) -> None:
        if model is None:
            model = Model.from_mesh(reference)
        self.reference, self.settings = model.mesh, settings
        self.template = Template(model.mesh, exclude)
        self.deformer = Deformer(model, self.template, settings.stiffness)
        self.aligner = Aligner(self.deformer)
        self.damage = Damage(self.template.surface)
        self.relief = Relief(self.template, self.damage, settings.detail, settings.stiffness)

    def fit(
        self,
        target: Mesh,
        markers: Markers | None = None,
        *,
        exclude: Floats | None = None,
        progress: Progress = silent,
    ) -> Fit:
        tp = self.template
        scan = Scan(target, exclude)
        start = self.aligner.best(scan, tp.to_unit.inverse(), lambda frame: ())
        attempt = self.deformer.finish(start.attempt)
        smooth = self.deformer.surface(attempt.state)
        pose = attempt.state.pose
        surface, contact = self.relief.settle(
            smooth,
            Reader(replace(start.cloud, values=start.cloud.values[:, :0]).moved(pose.inverse()), 0.008),
        )
        warp = Warp(tp, surface.vertices - tp.surface.vertices, start.frame.after(pose))
        areas = tp.surface.vertex_areas * tp.matched
        likeness, share = self.deformer.likeness(attempt)
        st = attempt.state
        measures = {
            "likeness": likeness,
            "share": share,
            "colour": self.deformer.likeness(attempt, 6)[0],
            "coverage": areas @ (contact.belief > 0.5) / areas.sum(),
            "distance": np.average(np.abs(contact.distance), weights=areas * contact.support + 1e-20),
            "stretched": np.mean(np.abs(self.damage.stretch(surface)) > STRETCHED),
            "folded": np.mean(self.damage.bend(surface) > CREASED),
            "modes": np.sqrt(np.mean(st.dense[POSE:] ** 2)),
            "kernel": np.sum(st.kernel * (self.deformer.prior.grams[len(st.kernel)] @ st.kernel)),
            "misfit": attempt.match.misfit,
            "rival": start.rival,
        }
        of = tp.surface.of_vertex
        return Fit(
            warp,
            warp.vertices,
            procrustes(warp.vertices, tp.mesh.vertices)(warp.vertices),
            judge(measures),
            tuple(scan.notes),
            np.abs(contact.distance)[of],
            self.damage.at_vertices(surface)[of],
            contact.belief[of],
            contact.belief[of] < 0.1,
        )
