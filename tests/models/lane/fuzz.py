"""Fuzzing the lane engine. Run it with NUMBA_BOUNDSCHECK=1.

python -m tests.models.lane.fuzz nonsense|round-trips SECONDS [SEED]
"""

import sys
import time
from collections import Counter
from dataclasses import replace
from unittest import mock

import numpy as np

from squashcomp.container.fields import FieldReader
from squashcomp.errors import CorruptDataError
from squashcomp.models.lane import encoding
from squashcomp.models.lane.codec import decode
from squashcomp.models.lane.params import LaneLists, LaneParams, Stencils
from squashcomp.models.plane import PlaneSpec
from squashcomp.search.lane.trial import finish
from tests.models.lane import specimens

EXTREMES = [
    0,
    1,
    -1,
    2,
    7,
    8,
    16,
    17,
    63,
    64,
    65,
    128,
    255,
    256,
    2**13,
    2**25,
    2**31,
    2**61,
    2**63 - 1,
    -(2**63),
]
LENGTHS = [1, 2, 3, 4, 5, 15, 16, 17, 31, 33, 47, 48, 49, 63, 64, 65, 127, 129, 255, 257, 513, 1025]


def changed(rng, number):
    if rng.random() < 0.5:
        return int(rng.choice(EXTREMES))
    return min(max(int(number) + int(rng.integers(-4, 5)), -(2**63)), 2**63 - 1)


def refitted(rng, params, stencils, lists, size):
    """LaneLists of the lengths that changed params call for, so that a decoder reads on."""
    rows, steps = max(params.rows, 1), max(params.steps, 1)
    lanes = -(-(size // rows) // steps)
    starts = {0: rows * lanes, 1: rows}.get(params.arrangement, 1)
    taps = 4 * params.quads
    sets = (params.extra_pages + 1) * (8 if params.gauge else 1) * bool(taps)
    lengths = [2 * taps, 2 * params.scale_taps, rows * params.reference_rows]
    lengths += [starts * (taps > 0 and params.arrangement != 2), starts, params.extra_pages]
    lengths += [sets * (taps + 2), sets * (taps + 1), 5 + params.scale_taps, 2 * params.contexts]
    lengths += [params.amplitudes]
    if not all(0 <= number <= 2**25 for number in params[:-3]):  # a decoder stops here
        lengths = [0] * len(lengths)
    arrays = [
        np.resize(array if len(array) else rng.integers(-1, 3, 8), min(max(length, 0), 1 << 15))
        for array, length in zip((*stencils, *lists), lengths, strict=True)
    ]
    for _ in range(rng.integers(3)):
        if len(array := arrays[rng.integers(len(arrays))]):
            at = rng.integers(len(array))
            array[at] = changed(rng, array[at])
    return Stencils(*arrays[:2]), LaneLists(*arrays[2:])


def nonsense(rng):
    """Change the stored numbers, which is how to reach the kernels, and now and then the bytes."""
    plane, coding = specimens.specimen(rng.choice(list(specimens.RECIPES)))
    spec, honest = plane.spec, encoding.pack_parameters
    if rng.random() < 0.2:
        absent = rng.random(spec.size) < rng.random()
        spec = PlaneSpec(
            (spec.size,), absent=absent, references=(rng.normal(size=spec.size),) * rng.integers(3)
        )

    def pack(wide, params, stencils, lists):
        names = rng.choice(LaneParams._fields, rng.integers(3))
        params = params._replace(**{name: changed(rng, getattr(params, name)) for name in names})
        return honest(
            wide ^ (rng.random() < 0.1), params, *refitted(rng, params, stencils, lists, spec.size)
        )

    with mock.patch.object(encoding, "pack_parameters", pack):
        payload = bytearray(finish(coding))
    for at in rng.integers(0, len(payload), rng.choice([0, 0, 1, 30])):
        payload[at] = rng.integers(256)
    if rng.random() < 0.1:
        del payload[rng.integers(len(payload)) :]
    try:
        decode(FieldReader(payload), replace(spec, dtype=np.dtype(f"i{rng.choice([1, 2, 4, 8])}")))
    except CorruptDataError:
        return "refused"
    return "decoded"


def awkward_plane(rng):
    while not 16 <= np.prod(shape := rng.choice(LENGTHS, rng.integers(1, 5)).tolist()) <= 200_000:
        pass
    if rng.random() < 0.3:
        shape = [int(np.prod(shape))]
    values = rng.standard_t(rng.choice([1, 3, 30]), shape) * 2.0 ** rng.choice(
        [-2, 0, 3, 12, 26, 40, 61]
    )
    for axis in rng.integers(0, len(shape), rng.integers(3)):
        values = values.cumsum(axis)
    values = np.rint(np.abs(values) if rng.random() < 0.2 else values).clip(
        -(2.0**63), 2.0**63 - 1024
    )
    values = values.astype(np.int64) + np.int64(rng.choice([0, 0, 10**6, 2**63 - 1]))
    values.reshape(-1)[rng.integers(values.size) :][: rng.choice([0, 100, 10_000])] = rng.choice(
        EXTREMES
    )
    absent = rng.random(shape) < rng.choice([0.01, 0.5, 0.99]) if rng.random() < 0.3 else None
    if absent is not None:
        absent.reshape(-1)[rng.choice(values.size, 9, replace=False)] = False
    linked = rng.integers(5) * (len(shape) == 1)
    references = [
        (values + rng.normal(size=shape)) * 2.0 ** rng.integers(-120, 1) * rng.integers(2)
        for _ in range(linked)
    ]
    return specimens.plane_of(values, absent, references)


@np.errstate(all="ignore")
def round_trip(rng):
    plane = awkward_plane(rng)
    budget = (specimens.FAST, specimens.DEFAULT, specimens.MANY_LANES, specimens.FEW_LANES)[
        rng.integers(4)
    ]
    coding = specimens.coding_of(plane, budget)
    out = decode(FieldReader(finish(coding)), plane.spec)
    assert np.array_equal(plane.spec.present(out), plane.present)
    return "restored"


def main():
    case = {"nonsense": nonsense, "round-trips": round_trip}[sys.argv[1]]
    end, seed = time.monotonic() + float(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else 0
    outcomes = Counter()
    try:
        while time.monotonic() < end:
            outcomes[case(np.random.default_rng(seed + outcomes.total()))] += 1
    finally:
        print(dict(outcomes), "next seed:", seed + outcomes.total())


if __name__ == "__main__":
    main()
