"""Telling a table from other text, and finding its separator, from a few of its lines."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Callable

from squashcomp.formats.table.time_forms import DIGITS_AS_NINES, MAX_TIME_BYTES, forms_of_shape

SPACE = ord(" ")  # as a separator, it stands for any run of spaces
NO_SEPARATOR = ord("\n")  # one cell a line

_MARKS = b"\t;|,"  # the separators that are seldom there for another reason
# In order of preference: a comma or a space is often part of a cell, and the others seldom are.
SEPARATORS = (*_MARKS, NO_SEPARATOR, SPACE, ord(":"))

_WINDOWS = 4
_WINDOW_BYTES = 1 << 16
_WINDOW_LINES = 24
_SAMPLE_BYTES = 1 << 15
_SCORED_CELLS = 64  # of each line
_LOG_CELLS = 5
_MOST = 0.8  # a share of the lines
_MIN_LINES = 4  # for regularity to mean anything

Shapes = Counter[bytes]  # lines with their digits written as 9, which makes most of them alike

_QUOTED = re.compile(rb'(?<![^\s,;|])"(?:[^"]|"")*+"(?![^\s,;|])')
_QUOTED_VALUE = re.compile(rb'(?<![^\s,;|])"[-+$]?\d[-+\d.,:/ TZeE%]*+"(?![^\s,;|])')
_NUMBER = re.compile(
    rb"[^9 ]{0,8}(?:9{1,3}(?:[,.' ]999)+|9*)(?:[.,]9*)?(?:[eEdD][-+]?9+)?[^9 ]{0,4}"
)
_PLAIN_NUMBER = re.compile(rb"(?:\w+[=:])?[-+$]?[.,]?9[9.,]*(?:[eEdD][-+]?9+)?%?")
_COMMA_PAIR = re.compile(
    rb"[^\w\s,;|]{0,4}(\d{1,18})"
    rb"(?:,(\d{1,18})(?:(?<=,\d{3})(?:,\d{3})*(?:\.\d+)?)?|\.\d+)?"
    rb" ?[^\w\s,;|]{0,4}"
)
_CONTENT = re.compile(rb"\s*[^\s#]")
_CONTROL = bytes(set(range(32)) - set(b"\t\n\r\f\x1a\x1b"))


def _window_lines(text: bytes, start: int) -> list[bytes]:
    """The whole lines in a window. A quoted cell is reduced to a digit or to nothing."""
    window = text[start : start + _WINDOW_BYTES]
    if b'"' in window:
        window = _QUOTED.sub(b'""', _QUOTED_VALUE.sub(b"9", window))
    lines = window.splitlines()
    return lines[bool(start) : -1 if start + _WINDOW_BYTES < len(text) else None] or lines


def _sample_lines(text: bytes) -> list[bytes]:
    """Runs of lines from all over the text, without blank ones and comments."""
    if len(text) > _WINDOW_BYTES:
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


def _shapes(lines: list[bytes]) -> Shapes:
    return Counter(b"\n".join(lines).translate(DIGITS_AS_NINES).split(b"\n"))


def _is_time(shape: bytes) -> bool:
    """Whether a cell is a date or time, with no more words than a zone's name or `days`."""
    forms = forms_of_shape(shape) if len(shape) <= MAX_TIME_BYTES else ()
    return bool(forms) and len(re.findall(rb"[A-Za-z]", forms[0])) <= 4


def _is_value(shape: bytes) -> bool:
    return bool(_PLAIN_NUMBER.fullmatch(shape)) or _is_time(shape)


def _cells(line: bytes, separator: int) -> list[bytes]:
    return line.split() if separator == SPACE else line.split(bytes([separator]))


def _agreement(shapes: Shapes, separator: int) -> float:
    """The share of lines that have the usual number of cells, if that is more than one."""
    counts: Counter[int] = Counter()
    for shape, lines in shapes.items():
        counts[len(_cells(shape, separator))] += lines
    if separator == ord("\t"):  # seldom anything but a separator, even in ragged lines
        return 1 - counts[1] / shapes.total()
    usual, lines = counts.most_common(1)[0]
    return lines / shapes.total() if usual > 1 else 0.0


def _cell_counts(shapes: Shapes, separator: int) -> Counter[bytes]:
    cells: list[bytes] = []
    for shape, lines in shapes.items():
        cells += _cells(shape, separator)[:_SCORED_CELLS] * lines
    return Counter(map(bytes.strip, cells))


def _stranded(shapes: Shapes, separator: int) -> float:
    """The share of digits that this separator leaves in cells that are no number, date or time."""
    digits = stranded = 0
    for cell, count in _cell_counts(shapes, separator).items():
        weight = count * cell.count(b"9")
        digits += weight
        if weight and not (_NUMBER.fullmatch(cell) or _is_time(cell)):
            stranded += weight
    return stranded / max(digits, 1)


def _is_decimal_column(lines: list[bytes]) -> bool:
    """Whether lines such as `20,5` hold one number with a comma in it, rather than two."""
    matches = filter(None, map(_COMMA_PAIR.fullmatch, map(bytes.strip, lines)))
    pairs = [match.groups(b"") for match in matches]
    if len(pairs) < _MOST * len(lines):
        return False
    telling = sum(not tail or (len(tail) > 1 and tail.startswith(b"0")) for _, tail in pairs)
    if telling > 1 + len(pairs) // 40:
        return True

    # Decimals carry into the whole part, so they are smoother added to it than taken from it.
    def roughness(sign: int) -> float:
        values = [int(whole) + sign * float(b"0." + tail) for whole, tail in pairs]
        return sum(min(abs(b - a), 2) for a, b in itertools.pairwise(values))

    return roughness(1) < 0.8 * roughness(-1)


def _count_lines(shapes: Shapes, test: Callable[[bytes], bool]) -> int:
    return sum(lines for shape, lines in shapes.items() if test(shape))


def _is_common(shapes: Shapes, separator: int) -> bool:
    having = [lines for shape, lines in shapes.items() if separator in shape]
    return separator == NO_SEPARATOR or 2 * sum(having) >= shapes.total()


def _choose_separator(lines: list[bytes], shapes: Shapes) -> int:
    if not lines or _is_decimal_column(lines):
        return NO_SEPARATOR
    candidates = [separator for separator in SEPARATORS if _is_common(shapes, separator)]

    def fault(separator: int) -> float:
        ragged = 0.0 if separator == NO_SEPARATOR else 1 - _agreement(shapes, separator)
        return _stranded(shapes, separator) + 0.1 * ragged + 0.03 * candidates.index(separator)

    # A rival has to be clearly better than a mark that every line has equally often.
    first = candidates[0]
    if first in _MARKS and _agreement(shapes, first) > _MOST and _stranded(shapes, first) < 0.5:
        candidates = [first, SPACE] if first == ord(",") and SPACE in candidates else [first]
    return min(candidates, key=fault) if len(candidates) > 1 else candidates[0]


def find_separator(text: bytes) -> int:
    """The byte that best divides the lines of this text into cells."""
    lines = _sample_lines(text)
    return _choose_separator(lines, _shapes(lines))


def looks_like_table(head: bytes) -> bool:
    """Whether a file that starts with these bytes is worth splitting into columns."""
    start = head[:_WINDOW_BYTES]
    if 20 * (len(start) - len(start.translate(None, _CONTROL))) > len(start):
        return False
    lines = _sample_lines(head)
    if not lines:
        return False
    shapes = _shapes(lines)
    separator = _choose_separator(lines, shapes)
    agreement, several = _agreement(shapes, separator), len(lines) >= _MIN_LINES

    def is_divided(shape: bytes) -> bool:
        """Statements and lists in source code end in their one mark, which separates nothing."""
        return sum(map(bool, _cells(shape.strip(), separator))) > 1

    def is_timed(shape: bytes) -> bool:
        """The lines of a log differ in length, but each has its time near the start."""
        return any(map(_is_time, _cells(shape, separator)[:_LOG_CELLS]))

    regular = several and agreement > _MOST
    if regular and separator in _MARKS and 2 * _count_lines(shapes, is_divided) > len(lines):
        return True
    cells = _cell_counts(shapes, separator)
    numeric = sum(count for cell, count in cells.items() if _is_value(cell))
    if separator == NO_SEPARATOR:
        return 2 * numeric >= len(lines)
    share = numeric / max(cells.total() - cells[b""], 1)
    if share >= 0.9 or (share >= 0.5 and agreement > 0.5) or (regular and numeric >= len(lines)):
        return True
    return several and _count_lines(shapes, is_timed) > _MOST * len(lines)


def cut_point(data: bytes) -> int:
    """Where a block that starts this data should end: after its last whole row, if it has one."""
    end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
    if not end:
        return max(data.rfind(mark) for mark in (*_MARKS, SPACE)) + 1 or len(data)
    if b'"' not in data:  # far quicker than counting them
        return end
    # After an odd number of quotes the line end is inside a cell, unless a stray one misleads us.
    cut, quotes = end, data.count(b'"', 0, end)
    while quotes % 2 and cut > max(end - _WINDOW_BYTES, end // 2):
        previous = data.rfind(b"\n", 0, cut - 1) + 1
        quotes -= data.count(b'"', previous, cut)
        cut = previous
    return cut if cut and quotes % 2 == 0 else end
