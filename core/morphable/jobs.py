"""Jobs."""

from ..arrays import Progress, silent
from ..formats.packed import PackedModel
from ..geometry.mesh import Mesh
from ..training.train import train


def train_job(members: list[Mesh], name: str, progress: Progress = silent) -> PackedModel:
    return PackedModel.of(train(members, progress, count=len(members)), name)
