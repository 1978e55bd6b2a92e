"""Choosing the model for a plane of integers that no transform simplifies further."""

from squashcomp.models import listing, short
from squashcomp.models.effort import Effort
from squashcomp.models.frame import Plane
from squashcomp.models.linear import search as linear
from squashcomp.models.suitability import suits_mixture
from squashcomp.pipeline.planes import Model, leaf

SHORT = 2048  # values; fewer go to the short engine without a search

_LISTED = 256  # up to so many values may be cheapest as a plain list
_ONLY_LISTED = 8
_LEAST_FOR_MIXTURE = 32
# The mixture is ten times slower, so below `max` it must save bits that are worth that time.
_LEAST_MIXTURE_BITS, _LEAST_MIXTURE_SHARE = 0.3, 0.06


def _unsearched(plane: Plane, effort: Effort) -> list[bytes]:
    frame, payloads = plane.frame, []
    if frame.count <= _LISTED:
        payloads.append(leaf(Model.LIST, listing.encode(plane)))
    most = short.MAX_SIZE if effort in (Effort.PROBE, Effort.MAX) else SHORT
    if frame.count > _ONLY_LISTED and frame.size < most:
        payloads.append(leaf(Model.SHORT, short.encode(plane)))
    return payloads


def encode_leaf(plane: Plane, effort: Effort) -> bytes:
    frame, payloads = plane.frame, _unsearched(plane, effort)
    linked = effort == Effort.DEFAULT and bool(frame.contexts)
    if payloads and (frame.count < _LEAST_FOR_MIXTURE or not (effort == Effort.MAX or linked)):
        return min(payloads, key=len)
    trial = linear.encode(plane, effort)
    best = min([leaf(Model.LINEAR, trial.payload), *payloads], key=len)
    saving = max(_LEAST_MIXTURE_BITS * frame.count / 8, _LEAST_MIXTURE_SHARE * len(best))
    to_beat = len(best) - (0 if effort == Effort.MAX else saving)
    if effort != Effort.MAX and not (effort == Effort.DEFAULT and suits_mixture(plane, to_beat)):
        return best
    from squashcomp.models.mixing import search as mixing  # most jobs need not load it

    mixed = mixing.encode(plane, trial.subject.geometry, trial.style, effort, len(best))
    return leaf(Model.MIXTURE, mixed) if mixed is not None and len(mixed) + 1 < to_beat else best
