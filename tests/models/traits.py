"""Which features of the quick engine a payload uses, for tests that must be sure to reach them."""

import contextlib
import copy
from unittest import mock

from squashcomp.models.geometry import Geometry
from squashcomp.models.linear import codec
from squashcomp.models.linear.predictor import BY_ACTIVITY
from squashcomp.models.linear.recipe import Fit, Style, read_stretches
from squashcomp.models.payload import open_payload
from squashcomp.models.residuals import manner as manners
from squashcomp.models.residuals.alphabet import NEVER_SHIFT
from squashcomp.models.residuals.tracks import cut_tracks
from squashcomp.pipeline import planes

PRESET_SPREADS = manners.SERIES_SPREAD, manners.PICTURE_SPREAD, manners.COUNT_SPREAD
BEYOND_TOKENS = 320  # a count so far from the centre is coded as an outlier


def _traits(fields, frame, values):
    header, stream = open_payload(fields)
    geometry = Geometry.read(header, stream, frame)
    style = Style.read(header, stream, geometry)
    stretches = read_stretches(header, stream, geometry)
    fit = Fit.read(header, stream, geometry, style) if len(style.windows) else None
    manner, offsets = style.manner, frame.present(values) - style.centre
    counts, several_sets = manner.kept_bits == NEVER_SHIFT, fit and len(fit.lengths) > 1
    has = {
        "picture": geometry.picture,
        "channels": not geometry.picture and geometry.rows > 1,
        "series": geometry.rows == 1,
        "helpers": (geometry.helpers > 1).any() and style.windows[:, 0].any(),
        "references": geometry.given,
        "eight tracks": cut_tracks(geometry, manner.tracks, None).in_use == 8,
        "beyond 2**17 places": frame.size > manners.MOST_WITH_FEW_TRACKS,
        "mask": frame.count < frame.size,
        "flat stretches": len(stretches),
        "counts": counts,
        "outlying counts": counts and (abs(offsets) >= BEYOND_TOKENS).any(),
        "fitted spread": manner.spread not in PRESET_SPREADS,
        "cells by activity": several_sets and style.cell_spans == BY_ACTIVITY,
        "cells in time": fit and len(fit.lengths) > geometry.rows and style.cell_spans,
        "beyond 2**51": fit and max(-fit.lowest, fit.highest) > 1 << 51,
        f"{manner.fold.name.lower()} fold": True,
    }
    return {name for name, holds in has.items() if holds}


@contextlib.contextmanager
def watching():
    """Gives a list, which gains a set of traits for each plane that the quick engine decodes."""
    seen = []

    def decode(fields, frame):
        start = copy.copy(fields)
        values = codec.decode(fields, frame)
        seen.append(_traits(start, frame, values))
        return values

    with mock.patch.dict(planes._DECODERS, {planes.Model.LINEAR: decode}):
        yield seen
