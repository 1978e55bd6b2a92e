"""Finding a table's separator, from a few of its lines."""

import bisect
import itertools
import re
from collections import Counter

from squashcomp.payload.table.time_forms import MAX_TIME_BYTES, SPACE
from squashcomp.search.table.time_forms import DIGITS_AS_NINES, forms_of_shape

NO_SEPARATOR = ord("\n")  # one cell a line

MARKS = b"\t;|,"  # the separators that are seldom there for another reason
# In order of preference: a comma or a space is often part of a cell, and the others seldom are.
SEPARATORS = (*MARKS, NO_SEPARATOR, SPACE, ord(":"))

_WINDOWS = 4
WINDOW_BYTES = 1 << 16
_WINDOW_LINES = 24
_SAMPLE_BYTES = 1 << 15
_SCORED_CELLS = 64  # of each line
MOST_LINES = 0.8  # a share of the lines

Shapes = Counter[bytes]  # lines with their digits written as 9, which makes most of them alike

_QUOTED = re.compile(rb'(?<![^\s,;|])"(?:[^"]|"")*+"(?![^\s,;|])')
_QUOTED_VALUE = re.compile(rb'(?<![^\s,;|])"[-+$]?\d[-+\d.,:/ TZeE%]*+"(?![^\s,;|])')
_NUMBER = re.compile(
    rb"[^9 ]{0,8}(?:9{1,3}(?:[,.' ]999)+|9*)(?:[.,]9*)?(?:[eEdD][-+]?9+)?[^9 ]{0,4}"
)
_COMMA_PAIR = re.compile(
    rb"[^\w\s,;|]{0,4}(\d{1,18})"
    rb"(?:,(\d{1,18})(?:(?<=,\d{3})(?:,\d{3})*(?:\.\d+)?)?|\.\d+)?"
    rb" ?[^\w\s,;|]{0,4}"
)
_CONTENT = re.compile(rb"\s*[^\s#]")


def _window_lines(text: bytes, start: int) -> list[bytes]:
    """The whole lines in a window. A quoted cell is reduced to a digit or to nothing."""
    window = text[start : start + WINDOW_BYTES]
    if b'"' in window:
        window = _QUOTED.sub(b'""', _QUOTED_VALUE.sub(b"9", window))
    lines = window.splitlines()
    return lines[bool(start) : -1 if start + WINDOW_BYTES < len(text) else None] or lines


def sample_lines(text: bytes) -> list[bytes]:
    """Runs of lines from all over the text, without blank ones and comments."""
    if len(text) > WINDOW_BYTES:
        parts = []
        for index in range(_WINDOWS):
            backwards = reversed(_window_lines(text, len(text) * index // _WINDOWS))
            parts.append(
                [*itertools.islice(filter(_CONTENT.match, backwards), _WINDOW_LINES)][::-1]
            )
    else:
        lines = list(filter(_CONTENT.match, _window_lines(text, 0)))
        bounds = [len(lines) * index // _WINDOWS for index in range(_WINDOWS + 1)]
        parts = [lines[start:end][-_WINDOW_LINES:] for start, end in itertools.pairwise(bounds)]
    # The end of the first part is more likely than its start to be past any preamble.
    sample = []
    for part in parts:
        offsets = list(itertools.accumulate(map(len, part), initial=0))
        sample += part[: bisect.bisect_left(offsets, _SAMPLE_BYTES // _WINDOWS)]
    return sample


def line_shapes(lines: list[bytes]) -> Shapes:
    return Counter(b"\n".join(lines).translate(DIGITS_AS_NINES).split(b"\n"))


def is_time(shape: bytes) -> bool:
    """Whether a cell is a date or time, with no more words than a zone's name or `days`."""
    forms = forms_of_shape(shape) if len(shape) <= MAX_TIME_BYTES else ()
    return bool(forms) and len(re.findall(rb"[A-Za-z]", forms[0])) <= 4


def line_cells(line: bytes, separator: int) -> list[bytes]:
    return line.split() if separator == SPACE else line.split(bytes([separator]))


def agreement(shapes: Shapes, separator: int) -> float:
    """The share of lines that have the usual number of cells, if that is more than one."""
    counts: Counter[int] = Counter()
    for shape, lines in shapes.items():
        counts[len(line_cells(shape, separator))] += lines
    if separator == ord("\t"):  # seldom anything but a separator, even in ragged lines
        return 1 - counts[1] / shapes.total()
    usual, lines = counts.most_common(1)[0]
    return lines / shapes.total() if usual > 1 else 0.0


def cell_counts(shapes: Shapes, separator: int) -> Counter[bytes]:
    cells: list[bytes] = []
    for shape, lines in shapes.items():
        cells += line_cells(shape, separator)[:_SCORED_CELLS] * lines
    return Counter(map(bytes.strip, cells))


def _stranded(shapes: Shapes, separator: int) -> float:
    """The share of digits that this separator leaves in cells that are no number, date or time."""
    digits = stranded = 0
    for cell, count in cell_counts(shapes, separator).items():
        weight = count * cell.count(b"9")
        digits += weight
        if weight and not (_NUMBER.fullmatch(cell) or is_time(cell)):
            stranded += weight
    return stranded / max(digits, 1)


def _is_decimal_column(lines: list[bytes]) -> bool:
    """Whether lines such as `20,5` hold one number with a comma in it, rather than two."""
    matches = filter(None, map(_COMMA_PAIR.fullmatch, map(bytes.strip, lines)))
    pairs = [match.groups(b"") for match in matches]
    if len(pairs) < MOST_LINES * len(lines):
        return False
    telling = sum(not tail or (len(tail) > 1 and tail.startswith(b"0")) for _, tail in pairs)
    if telling > 1 + len(pairs) // 40:
        return True

    # Decimals carry into the whole part, so they are smoother added to it than taken from it.
    def roughness(sign: int) -> float:
        values = [int(whole) + sign * float(b"0." + tail) for whole, tail in pairs]
        return sum(min(abs(b - a), 2) for a, b in itertools.pairwise(values))

    return roughness(1) < 0.8 * roughness(-1)


def _is_common(shapes: Shapes, separator: int) -> bool:
    having = [lines for shape, lines in shapes.items() if separator in shape]
    return separator == NO_SEPARATOR or 2 * sum(having) >= shapes.total()


def choose_separator(lines: list[bytes], shapes: Shapes) -> int:
    if not lines or _is_decimal_column(lines):
        return NO_SEPARATOR
    candidates = [separator for separator in SEPARATORS if _is_common(shapes, separator)]

    def fault(separator: int) -> float:
        ragged = 0.0 if separator == NO_SEPARATOR else 1 - agreement(shapes, separator)
        return _stranded(shapes, separator) + 0.1 * ragged + 0.03 * candidates.index(separator)

    # A rival has to be clearly better than a mark that every line has equally often.
    first = candidates[0]
    if first in MARKS and agreement(shapes, first) > MOST_LINES and _stranded(shapes, first) < 0.5:
        candidates = [first, SPACE] if first == ord(",") and SPACE in candidates else [first]
    return min(candidates, key=fault) if len(candidates) > 1 else candidates[0]


def find_separator(text: bytes) -> int:
    """The byte that best divides the lines of this text into cells."""
    lines = sample_lines(text)
    return choose_separator(lines, line_shapes(lines))
