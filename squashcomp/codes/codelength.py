"""The account that leads from a code's ideal length to its real one."""

import operator
from dataclasses import dataclass


@dataclass(frozen=True)
class Codelength:
    """One sequence's length at each step from theory to bytes. Accounts of blocks add with +."""

    density_bits: float = 0.0  # under the density or mass at each value, as the papers have it
    discretised_bits: float = 0.0  # under the mass of each value's bin
    escaped_bits: float = 0.0  # the same, with raw escapes at what they really cost
    quantised_bits: float = 0.0  # under the coder's 24-bit frequencies
    coded_bits: int = 0  # the range coder's output
    parameter_bits: int = 0  # the code's name and parameters
    values: int = 0
    symbols: int = 0
    raw_values: int = 0  # values so unlikely that they were sent without the model
    raw_bits: float = 0.0  # what those cost
    floor_bits: float = 0.0  # the most that giving every symbol a frequency can have cost

    @property
    def real_bits(self) -> int:
        """The size of the payload."""
        return self.coded_bits + self.parameter_bits

    def __add__(self, other: "Codelength") -> "Codelength":
        return Codelength(*map(operator.add, vars(self).values(), vars(other).values()))

    def __radd__(self, other: int) -> "Codelength":
        """Lets `sum` start from 0."""
        return self if other == 0 else NotImplemented
