"""A tree as the numeric models coded it, with the planes that the symbol model may yet take."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from squashcomp.models.plane import Plane
from squashcomp.payload.planes import branch
from squashcomp.transforms.base import Transform


class Hint(Enum):
    """What speaks for trying the symbol model on a plane."""

    PARTS = auto()  # nothing, unless one of its parts suits it
    REPEATS = auto()
    FAR_REPEATS = auto()  # which no sample shows


class Candidate(NamedTuple):
    plane: Plane
    hint: Hint


@dataclass(eq=False)
class Draft:
    """A payload; or, where a choice is open further down, a transform and its parts."""

    size: int
    content: "bytes | tuple[Transform, list[Draft]]"
    candidate: Candidate | None = None

    @classmethod
    def of(cls, payload: bytes, candidate: Candidate | None = None) -> "Draft":
        return cls(len(payload), payload, candidate)

    @classmethod
    def joining(cls, kind: Transform, parts: "list[Draft]", candidate: Candidate | None) -> "Draft":
        payload = branch(kind, [part.payload() for part in parts])
        if any(part.candidate or part.parts for part in parts):
            return cls(len(payload), (kind, parts), candidate)
        return cls.of(payload, candidate if candidate and candidate.hint != Hint.PARTS else None)

    @property
    def parts(self) -> "list[Draft]":
        return [] if isinstance(self.content, bytes) else self.content[1]

    def descendants(self) -> "Iterator[Draft]":
        for part in self.parts:
            yield part
            yield from part.descendants()

    def payload(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        return branch(self.content[0], [part.payload() for part in self.parts])
