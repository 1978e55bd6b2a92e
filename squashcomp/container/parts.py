"""The unit in which a payload accounts for its bytes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    """A share of a payload. The parts of a payload add up exactly to its length."""

    column: str  # empty where the data has no separate columns
    transform: str
    model: str
    parameter_bytes: int
    coded_bytes: int

    @property
    def size(self) -> int:
        return self.parameter_bytes + self.coded_bytes
