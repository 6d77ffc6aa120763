"""The headless core: numpy, scipy and the standard library. See docs/python.md."""

from .errors import InputError
from .formats.landmarks import read_landmarks, write_landmarks
from .formats.model_file import head_model, load_model, save_model
from .geometry.landmarks import Landmarks, Markers
from .geometry.mesh import Mesh, Texture
from .model.model import Model
from .training.train import train
from .warp.fit import Fit
from .warp.pairing import pair_markers
from .warp.settings import Settings
from .warp.solver import Solver

__all__ = [
    "Fit",
    "InputError",
    "Landmarks",
    "Markers",
    "Mesh",
    "Model",
    "Settings",
    "Solver",
    "Texture",
    "head_model",
    "load_model",
    "pair_markers",
    "read_landmarks",
    "save_model",
    "train",
    "write_landmarks",
]
