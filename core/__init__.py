"""The headless core: numpy, scipy and the standard library. See docs/python.md."""

from .bootstrapping.bootstrap import bootstrap
from .errors import InputError
from .formats.labels import read_labels
from .formats.landmarks import read_landmarks, write_landmarks
from .formats.model_file import head_model, load_model, save_model
from .formats.statismo import import_model
from .geometry.landmarks import Landmarks, Markers
from .geometry.mesh import Mesh, Texture
from .jobs import Subject
from .model.model import Model
from .morphable.attributes import with_attributes
from .morphable.morphable import Morphable
from .statistics.distribution import PointDistributionModel
from .training.train import train
from .transfer.assembly import Rigged
from .transfer.colour_bake import bake_colour
from .transfer.refit import refit
from .transfer.retarget import Layers, transfer_layers
from .warp.fit import Fit
from .warp.pairing import pair_markers
from .warp.settings import Settings
from .warp.solver import Solver

__all__ = [
    "Fit",
    "InputError",
    "Landmarks",
    "Layers",
    "Markers",
    "Mesh",
    "Model",
    "Morphable",
    "PointDistributionModel",
    "Rigged",
    "Settings",
    "Solver",
    "Subject",
    "Texture",
    "bake_colour",
    "bootstrap",
    "head_model",
    "import_model",
    "load_model",
    "pair_markers",
    "read_labels",
    "read_landmarks",
    "refit",
    "save_model",
    "train",
    "transfer_layers",
    "with_attributes",
    "write_landmarks",
]
