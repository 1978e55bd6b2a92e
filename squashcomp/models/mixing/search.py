"""The encoder's choice of a recipe for the strong engine, from what the quick one found."""

from dataclasses import replace

import numpy as np

from squashcomp.models.effort import Effort
from squashcomp.models.frame import Plane
from squashcomp.models.geometry import Geometry
from squashcomp.models.linear.recipe import Style
from squashcomp.models.mixing import codec
from squashcomp.models.mixing.codec import Recipe
from squashcomp.models.mixing.presets import T
from squashcomp.models.mixing.questions import MAX_COUNT
from squashcomp.models.stencil import candidate_windows


def encode(plane: Plane, geometry: Geometry, style: Style, effort: Effort, to_beat: int) -> bytes | None:
    lowest, highest = map(int, plane.bounds)
    if highest - lowest >= MAX_COUNT:
        return None
    light = effort != Effort.MAX
    direct = not len(style.windows)
    candidates = candidate_windows(geometry)
    useful = {tuple(w) for w in style.windows.tolist()}
    order = sorted(range(len(candidates)), key=lambda i: tuple(candidates[i]) not in useful)
    count = max(len(useful), 2 + 2*bool(geometry.given)) if light else min(max(len(useful) + T.get('xw',4), 6), T.get('mw',16))
    windows = candidates[order[:count]]
    windows = windows[:len(windows)//2*2]
    long = not light and not direct and not geometry.picture and geometry.width > 20000
    recipe = Recipe(lowest, highest - lowest + 1, min(max(style.centre - lowest, 0), highest - lowest), windows, T.get('log',direct), T.get('ex',highest - lowest < 4096 or plane.frame.levels is not None), light, T.get('fs',5) if long else 0)
    return codec.encode(plane, geometry, recipe)
