"""The spellings of a number that a cell suggests."""

import functools
import re

from squashcomp.payload.table.decimals import (
    FORTRAN,
    GENERAL,
    MAX_FIELD,
    MAX_GROUP_BYTES,
    PLAIN,
    SCIENTIFIC,
    NumberForm,
)

MAX_NUMBER_BYTES = 96  # a longer cell could suggest a form past those bounds
MINUS_SIGN = "−".encode()


@functools.cache
def _grammar(point: int) -> re.Pattern[bytes]:
    """What `decimals.read_decimals` reads, with its parts named."""
    mark = re.escape(bytes([point]))
    return re.compile(
        rb"(?P<prefix>\D*?)(?=%s?\d)"
        rb"(?P<whole>\d*(?:(?P<group>[^\dA-Za-z%s]{1,%d})\d{3}(?!\d))*)"
        rb"(?:%s(?P<decimals>\d+))?"
        rb"(?:(?P<mark>[eEdD])(?P<sign>[-+]?)(?P<exponent>\d{1,3})(?!\d))?"
        rb"(?P<suffix>.*)" % (mark, mark, MAX_GROUP_BYTES, mark),
        re.DOTALL,
    )


_SIGN = re.compile(rb"[-(]|" + MINUS_SIGN)
_COMMA_AS_POINT = re.compile(rb"\d,(?:\d\d?(?!\d)|\d{4})|(?:\.\d{3}|\b0|\d{4}),\d|\d\.\d{3}\.\d{3}")
_HUNDREDS = re.compile(rb'^"?-?\d{2,3}"?$', re.MULTILINE)
_DOT_AS_POINT = re.compile(rb"\.(?:\d\d?(?!\d)|\d{4})|(?:,\d{3}|\b0|\d{4})\.\d|\d,\d{3},\d{3}")


def find_point(sample: bytes) -> int:
    """The decimal mark of some cells. Where 1,234 could be either, both print it alike."""
    commas = len(_COMMA_AS_POINT.findall(sample))
    if commas:
        return ord(",") if commas > len(_DOT_AS_POINT.findall(sample)) else ord(".")
    # Trimmed decimals would not all have three digits, and fixed ones would not mix with hundreds.
    grouped = sample.count(b".") > 2 and not _DOT_AS_POINT.search(sample)
    return ord(",") if grouped and _HUNDREDS.search(sample) else ord(".")


def _affixed(base: NumberForm, prefix: bytes, suffix: bytes, negative: bool) -> list[NumberForm]:
    """Forms that have this prefix and suffix for one sign, and a guess at the other."""
    if negative:
        closing = suffix[:1] if suffix.startswith((b")", b"-")) else b""
        base = base._replace(negative=prefix, closing=closing, suffix=suffix[len(closing) :])
        positives = [base.positive, _SIGN.sub(b"", prefix), _SIGN.sub(b"+", prefix)]
        return [base._replace(positive=positive) for positive in positives]
    base = base._replace(positive=prefix, suffix=suffix)
    return [base._replace(negative=prefix.removesuffix(b"+") + b"-"), base]


def _plain_forms(form: NumberForm, whole: bytes, decimals: bytes) -> list[NumberForm]:
    digits = len(whole)
    if digits != 1 and whole[:1] in b"0":
        form = form._replace(whole_digits=digits)
    elif digits < form.whole_digits or whole == b"0":
        form = form._replace(whole_digits=1)
    if form.notation != PLAIN:
        zeros = 0 if whole.strip(b"0") else len(decimals) - len(decimals.lstrip(b"0")) + 1
        limits = max(form.smallest, zeros), max(form.largest, digits)
        form = form._replace(notation=GENERAL, smallest=limits[0], largest=limits[1])
    if decimals.endswith(b"0"):
        significant = len((whole + decimals).lstrip(b"0"))
        fixed = form._replace(decimals=len(decimals), significant=0)
        return [fixed, form._replace(decimals=0, significant=significant)]
    fewest = (min(form.decimals, len(decimals)), len(decimals))
    return [form._replace(decimals=count) for count in fewest]


def _exponent_forms(form: NumberForm, parts: dict[str, bytes]) -> list[NumberForm]:
    exponent, decimals = parts["exponent"], parts["decimals"]
    size, below_one = int(exponent), parts["sign"] == b"-"
    padded = exponent.startswith(b"0") or len(exponent) < form.exponent_digits
    form = form._replace(
        exponent_mark=parts["mark"][0],
        exponent_digits=len(exponent) if padded else form.exponent_digits,
        exponent_plus=form.exponent_plus if below_one else len(parts["sign"]),
    )
    if parts["whole"] in b"0" and decimals.strip(b"0"):
        digits = len(parts["whole"])
        return [
            form._replace(notation=FORTRAN, mantissa_decimals=len(decimals), whole_digits=digits)
        ]
    forms = []
    for count in (min(form.mantissa_decimals, len(decimals)), len(decimals)):
        forms.append(form._replace(notation=SCIENTIFIC, mantissa_decimals=count))
        general = form._replace(notation=GENERAL, mantissa_decimals=count)
        # The limits of C, Java and JavaScript, and the one that this cell would just pass.
        if below_one:
            forms += [general._replace(smallest=n) for n in (4, 3, 6, size - 1) if 3 <= n < size]
        else:
            forms += [general._replace(largest=n) for n in (16, 6, 7, size) if 3 <= n <= size]
    return [form for form in forms if max(form.smallest, form.largest) <= MAX_FIELD]


@functools.lru_cache(maxsize=1024)
def propose_number_forms(
    cell: bytes, negative: bool, base: NumberForm, skip: int
) -> tuple[NumberForm, ...]:
    """Forms that might print this cell, each like `base` in what the cell does not show.

    The first `skip` bytes are prefix, even if they hold digits.
    """
    match = _grammar(base.point).fullmatch(cell, skip)
    if not match:
        return ()
    parts = match.groupdict(b"")
    prefix, suffix = cell[:skip] + parts["prefix"], parts["suffix"]
    whole = re.sub(rb"\D", b"", parts["whole"])
    base = base._replace(group=parts["group"] or (base.group if len(whole) <= 3 else b""))
    affixes = [(prefix, suffix, base.quoted_if_comma and b"," not in cell)]
    if b"," in cell and prefix.startswith(b'"') and suffix.endswith(b'"'):
        affixes.append((prefix[1:], suffix[:-1], True))
    forms = []
    for before, after, quoted in affixes:
        for form in _affixed(base._replace(quoted_if_comma=int(quoted)), before, after, negative):
            if parts["mark"]:
                forms += _exponent_forms(form, parts)
            else:
                forms += _plain_forms(form, whole, parts["decimals"])
    return tuple(dict.fromkeys(forms))
