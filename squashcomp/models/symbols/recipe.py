"""What the encoder chose for a plane under the symbol model, and how that is stored."""

from dataclasses import dataclass, field
from typing import NamedTuple

from squashcomp.container.fields import FieldReader, FieldWriter
from squashcomp.errors import require
from squashcomp.models.plane import PlaneSpec
from squashcomp.models.symbols.digits import RADIX

# Frozen: stored files depend on these constants.
# The series that a term may read. The spec's contexts follow these, and then its references.
VALUE, RESIDUAL, MAGNITUDE, PREDICTION = range(4)
OWN_SERIES = 4

MAX_SPAN = (1 << 30) - 1  # from the lowest value to the highest
MAX_PROPOSERS, SELECTORS, MAX_TERMS = 4, 3, 8
MAX_QUESTIONS, MAX_DEPTH, MAX_SHIFT, MAX_PACE = 12, 16, 31, 32
MIN_TABLE_BITS, MAX_TABLE_BITS = 8, 18
WEIGHT_BITS = 8  # after the point

_TABLE_BITS_OVER_SIZE = 3
_STORED_WEIGHT_BITS, _STORED_BIAS_BITS = 24, 60
_STORED_START_BITS, _MAX_WIDTH = 40, 31


class Term(NamedTuple):
    """What a series held so many places back, without its lowest bits."""

    series: int
    lag: int
    shift: int = 0


Context = tuple[Term, ...]


class Proposer(NamedTuple):
    """A context that remembers what followed it: the values, or if relative their residuals."""

    context: Context
    relative: bool = False


class LinearGuess(NamedTuple):
    terms: Context = ()
    weights: tuple[int, ...] = ()
    bias: int = 0


class Buckets(NamedTuple):
    """Residuals from `start` up, cut into ranges that are so many bits wide."""

    start: int = 0
    widths: tuple[int, ...] = (0,) * RADIX


@dataclass(frozen=True)
class Recipe:
    lowest: int
    span: int
    table_bits: int
    questions: int  # the most candidates that are offered for a value
    depth: int  # the bits of a place in a bucket that are modelled; the rest are raw
    pace: int  # at which digits are learnt
    buckets: Buckets = field(default_factory=Buckets)
    predictor: LinearGuess = field(default_factory=LinearGuess)
    proposers: tuple[Proposer, ...] = ()
    selectors: tuple[Context, ...] = ((),) * SELECTORS  # contexts that select counters

    @property
    def contexts(self) -> list[Context]:
        proposing = [proposer.context for proposer in self.proposers]
        return [self.predictor.terms, *self.selectors, *proposing]

    def write(self, out: FieldWriter) -> None:
        out.sint(self.lowest)
        for number in self.span, self.table_bits, self.questions, self.depth, self.pace:
            out.uint(number)
        out.sint(self.buckets.start)
        for number in *self.buckets.widths, len(self.proposers):
            out.uint(number)
        _write_context(out, self.predictor.terms)
        for number in *self.predictor.weights, self.predictor.bias:
            out.sint(number)
        for context, relative in self.proposers:
            _write_context(out, context)
            out.uint(relative)
        for context in self.selectors:
            _write_context(out, context)

    @classmethod
    def read(cls, fields: FieldReader, spec: PlaneSpec) -> "Recipe":
        lowest, span = fields.sint(), fields.uint(MAX_SPAN, "a plane's range")
        table_bits = fields.uint(most_table_bits(spec.size), "a table's size")
        require(table_bits >= MIN_TABLE_BITS, "a table's size is out of range")
        questions = fields.uint(MAX_QUESTIONS, "a count of questions")
        depth = fields.uint(MAX_DEPTH, "a count of modelled bits")
        pace = fields.uint(MAX_PACE, "a pace")
        start = fields.sint(_STORED_START_BITS, "a bucket's start")
        widths = tuple(fields.uint(_MAX_WIDTH, "a bucket's width") for _ in range(RADIX))
        count = fields.uint(MAX_PROPOSERS, "a count of contexts")
        terms = _read_context(fields, spec)
        require(all(term.series != PREDICTION for term in terms), "a prediction reads itself")
        weights = tuple(fields.sint(_STORED_WEIGHT_BITS, "a weight") for _ in terms)
        predictor = LinearGuess(terms, weights, fields.sint(_STORED_BIAS_BITS, "a bias"))
        proposers = tuple(
            Proposer(_read_context(fields, spec), bool(fields.uint(1, "a flag")))
            for _ in range(count)
        )
        selectors = tuple(_read_context(fields, spec) for _ in range(SELECTORS))
        limits = table_bits, questions, depth, pace
        return cls(lowest, span, *limits, Buckets(start, widths), predictor, proposers, selectors)


def most_table_bits(size: int) -> int:
    """Tables are in proportion to their plane, so that its size bounds a decoder's work."""
    return min(max(size.bit_length() + _TABLE_BITS_OVER_SIZE, MIN_TABLE_BITS), MAX_TABLE_BITS)


def series_count(spec: PlaneSpec) -> int:
    return OWN_SERIES + len(spec.contexts) + len(spec.references)


def _write_context(out: FieldWriter, context: Context) -> None:
    out.uint(len(context))
    for term in context:
        out.uint(2 * term.series + bool(term.shift))
        out.uint(term.lag)
        if term.shift:
            out.uint(term.shift)


def _read_term(fields: FieldReader, spec: PlaneSpec) -> Term:
    series, shifted = divmod(fields.uint(2 * series_count(spec) - 1, "a context's series"), 2)
    lag = fields.uint(spec.size, "a context's lag")
    require(lag > 0 or series >= PREDICTION, "a context reads the value that it predicts")
    return Term(series, lag, fields.uint(MAX_SHIFT, "a context's shift") if shifted else 0)


def _read_context(fields: FieldReader, spec: PlaneSpec) -> Context:
    count = fields.uint(MAX_TERMS, "a count of terms")
    return tuple(_read_term(fields, spec) for _ in range(count))
