"""Whole heads, all of one topology."""

from dataclasses import replace

import numpy as np

from densecorr.core.geometry.mesh import Mesh

from . import eyeballs, ibug
from .atlas import packed_uvs
from .colour import Painter
from .makehuman import MakeHuman
from .population import Person, Population
from .regions import vertex_groups
from .shape import Shaper
from .skin import Skin


class Heads:
    def __init__(self, source: MakeHuman) -> None:
        skin = Skin(source)
        self._population = Population(source)
        self._shaper = Shaper(source, skin)
        self._painter = Painter(source, skin)
        self.landmark_vertices = ibug.vertices(skin.rest)

        left = eyeballs.quads() + len(skin.rest)
        quads = np.concatenate([skin.quads, left, eyeballs.quads() + left.max() + 1])
        count = int(quads.max()) + 1
        groups = vertex_groups(skin, self._painter.ears, count)
        self._blank = Mesh.from_faces(np.zeros((count, 3)), quads, uvs=packed_uvs(skin), groups=groups)

    def draw(self, rng: np.random.Generator) -> tuple[Mesh, Person]:
        person = self._population.draw(rng)
        vertices, colours = self._shaper.vertices(person, rng), self._painter.colours(person, rng)
        return replace(self._blank, vertices=vertices, colours=colours, name="Head"), person
