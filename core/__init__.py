"""The headless core: numpy, scipy and the standard library. docs/python.md describes these names.

Each is loaded when it is first used, so importing the package costs nothing.
"""

from functools import partial
from typing import TYPE_CHECKING

from .lazy import exported, on_demand

if TYPE_CHECKING:
    from . import formats as formats, jobs as jobs
    from .bootstrapping.bootstrap import bootstrap as bootstrap
    from .errors import InputError as InputError
    from .formats.labels import read_labels as read_labels
    from .formats.landmarks import (
        read_landmarks as read_landmarks,
        read_specimens as read_specimens,
        write_landmarks as write_landmarks,
    )
    from .formats.mesh_file import read_mesh as read_mesh
    from .formats.model_file import (
        head_model as head_model,
        load_model as load_model,
        save_model as save_model,
    )
    from .formats.statismo import import_model as import_model
    from .geometry.landmarks import Landmarks as Landmarks, Markers as Markers
    from .geometry.mesh import Mesh as Mesh, Texture as Texture
    from .jobs import Subject as Subject
    from .model.model import Model as Model
    from .morphable.attributes import with_attributes as with_attributes
    from .morphable.morphable import Morphable as Morphable
    from .photo.fitting import fit_photos as fit_photos
    from .photo.lighting import shading as shading
    from .photo.scene import Camera as Camera, Light as Light, Photo as Photo
    from .photo.visibility import visible as visible
    from .statistics.distribution import PointDistributionModel as PointDistributionModel
    from .training.train import train as train
    from .transfer.assembly import Rigged as Rigged
    from .transfer.colour_bake import bake_colour as bake_colour
    from .transfer.refit import refit as refit
    from .transfer.retarget import Layers as Layers, transfer_layers as transfer_layers
    from .warp.fit import Fit as Fit
    from .warp.motion.take import Take as Take
    from .warp.pairing import pair_markers as pair_markers
    from .warp.settings import Settings as Settings
    from .warp.solver import Solver as Solver
    from .warp.verdict import Verdict as Verdict
else:
    _HOMES = exported(__file__)
    __all__, __getattr__ = sorted(_HOMES), on_demand(__name__, _HOMES)
    __dir__ = partial(sorted, _HOMES)
