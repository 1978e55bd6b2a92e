"""Which features of the linear model a payload uses, for tests that must be sure to reach them."""

import contextlib
import copy
from unittest import mock

from squashcomp.container.fields import FieldReader
from squashcomp.models.common.alphabet import NEVER_SHIFT
from squashcomp.models.common.geometry import Geometry
from squashcomp.models.common.payload import open_payload
from squashcomp.models.retired.linear import codec
from squashcomp.models.retired.linear import residual_params as residual_params
from squashcomp.models.retired.linear.params import LinearParams, LinearWeights, read_stretches
from squashcomp.models.retired.linear.predictor import BY_ACTIVITY
from squashcomp.models.retired.linear.tracks import cut_tracks

PRESET_SCALES = (
    residual_params.SERIES_SCALE,
    residual_params.PICTURE_SCALE,
    residual_params.COUNT_SCALE,
)
BEYOND_TOKENS = 320  # a count so far from the centre is coded as an outlier


def traits_of(payload, spec, values):
    header, buffer = open_payload(FieldReader(payload))
    geometry = Geometry.read(header, buffer, spec)
    params = LinearParams.read(header, buffer, geometry)
    stretches = read_stretches(header, buffer, geometry)
    fit = LinearWeights.read(header, buffer, geometry, params) if len(params.windows) else None
    coding, offsets = params.coding, spec.present(values) - params.centre
    counts, several_sets = coding.kept_bits == NEVER_SHIFT, fit and len(fit.lengths) > 1
    has = {
        "picture": geometry.picture,
        "channels": not geometry.picture and geometry.rows > 1,
        "series": geometry.rows == 1,
        "helpers": (geometry.reference_rows > 1).any() and params.windows[:, 0].any(),
        "references": geometry.given,
        "eight tracks": cut_tracks(geometry, coding.tracks, None).in_use == 8,
        "beyond 2**17 places": spec.size > residual_params.MOST_WITH_FEW_TRACKS,
        "mask": spec.count < spec.size,
        "flat stretches": len(stretches),
        "counts": counts,
        "outlying counts": counts and (abs(offsets) >= BEYOND_TOKENS).any(),
        "fitted spread": coding.scale_model not in PRESET_SCALES,
        "cells by activity": several_sets and params.cell_spans == BY_ACTIVITY,
        "cells in time": fit and len(fit.lengths) > geometry.rows and params.cell_spans,
        "beyond 2**51": fit and max(-fit.lowest, fit.highest) > 1 << 51,
        f"{coding.fold.name.lower()} fold": True,
    }
    return {name for name, holds in has.items() if holds}


@contextlib.contextmanager
def linear_planes():
    """Gives a list, which gains the payload, spec and values of each linear plane decoded."""
    seen, usual = [], codec.decode

    def decode(fields, spec):
        payload = bytes(copy.copy(fields).rest())
        values = usual(fields, spec)
        seen.append((payload, copy.deepcopy(spec), values.copy()))
        return values

    with mock.patch.object(codec, "decode", decode):
        yield seen
