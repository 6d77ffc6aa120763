"""The headless core: numpy, scipy and the standard library.

These names make and use a model. docs/python.md lists the modules that are built on them.
"""

from .errors import InputError
from .formats.model_file import head_model, load_model, save_model
from .geometry.mesh import Mesh
from .model.model import Model
from .training.train import train
from .warp.settings import Settings
from .warp.solver import Solver

__all__ = [
    "InputError",
    "Mesh",
    "Model",
    "Settings",
    "Solver",
    "head_model",
    "load_model",
    "save_model",
    "train",
]
