"""Choosing the model for a plane of integers that no transform simplifies further."""

from squashcomp.models import listing, short
from squashcomp.models.effort import Effort
from squashcomp.models.frame import Frame, Plane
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


def _deserves_search(frame: Frame, effort: Effort) -> bool:
    """For a plane that is short enough to do without one."""
    has_contexts = effort == Effort.DEFAULT and bool(frame.contexts)
    return frame.count >= _LEAST_FOR_MIXTURE and (effort == Effort.MAX or has_contexts)


def _mixture_target(plane: Plane, effort: Effort, quick_bytes: int) -> float | None:
    """The size that the mixture must get under, or None if it is not worth trying."""
    if effort == Effort.MAX:
        return quick_bytes
    if effort != Effort.DEFAULT:
        return None
    saving = max(_LEAST_MIXTURE_BITS * plane.frame.count / 8, _LEAST_MIXTURE_SHARE * quick_bytes)
    target = quick_bytes - saving
    return target if suits_mixture(plane, target) else None


def encode_leaf(plane: Plane, effort: Effort) -> bytes:
    payloads = _unsearched(plane, effort)
    if payloads and not _deserves_search(plane.frame, effort):
        return min(payloads, key=len)
    trial = linear.encode(plane, effort)
    quick = min([leaf(Model.LINEAR, trial.payload), *payloads], key=len)
    target = _mixture_target(plane, effort, len(quick))
    if target is None:
        return quick
    from squashcomp.models.mixing import search as mixing  # most jobs need not load it

    payload = mixing.encode(plane, trial.subject.geometry, trial.style, effort, len(quick))
    if payload is None:
        return quick
    mixed = leaf(Model.MIXTURE, payload)
    return mixed if len(mixed) < target else quick
