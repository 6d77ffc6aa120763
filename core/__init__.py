"""The headless core: numpy, scipy and the standard library. See docs/python.md."""

from .errors import InputError
from .formats.landmarks import read_landmarks, write_landmarks
from .formats.model_file import head_model, load_model, save_model
from .geometry.landmarks import Landmarks, Markers
from .geometry.mesh import Mesh, Texture
from .model.model import Model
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
    "Rigged",
    "Settings",
    "Solver",
    "Texture",
    "bake_colour",
    "head_model",
    "load_model",
    "pair_markers",
    "read_landmarks",
    "refit",
    "save_model",
    "train",
    "transfer_layers",
    "write_landmarks",
]
