"""Each spelling of a column must become one series of the right values, with no text left over."""

import datetime as dt

import numpy as np
import pytest

from squashcomp.payload.table.decimals import GENERAL, SCIENTIFIC, NumberForm, print_decimals
from squashcomp.payload.table.floats import SHORTEST, from_floats, to_floats
from squashcomp.payload.table.pool import Pool
from squashcomp.payload.table.printing import join_table
from squashcomp.payload.table.scales import DOUBLE, FIXED, SIGNIFICANT, SINGLE
from squashcomp.search.table.cells import Cells
from squashcomp.search.table.decimals import read_decimals
from squashcomp.search.table.splitting import split_table

ROWS = 600


def split_column(cells, separator=";"):
    """Split a table whose second column holds the cells, and drop the first one's series."""
    text = "".join(f"{row}{separator}{cell}\n" for row, cell in enumerate(cells)).encode()
    table = split_table(text)
    assert join_table(table, len(text)) == text
    assert (table.layout.rows, len(table.layout.columns)) == (len(cells), 2)
    return table.layout.columns[1], table.series[1:], table.text


def cents():
    """Signed amounts of every length, many with trailing zeros, none zero."""
    rng = np.random.default_rng(1)
    sizes = rng.integers(1, 10 ** rng.integers(2, 9, ROWS)) * rng.choice([1, 1, 10, 100], ROWS)
    return (sizes * rng.choice([1, -1], ROWS)).tolist()


def european(text):
    return text.translate(str.maketrans(".,", ",."))


DECIMALS = {
    "fixed": lambda x: f"{x:.2f}",
    "more zeros than needed": lambda x: f"{x:.6f}",
    "trimmed": lambda x: f"{x:.2f}".rstrip("0").rstrip("."),
    "repr": repr,
    "plus": lambda x: f"{x:+.2f}",
    "zero padded": lambda x: f"{x:+014.2f}",
    "space padded": lambda x: f"{x:14.2f}",
    "left aligned": lambda x: f"{x:<14.2f}",
    "no leading zero": lambda x: f"{x:.2f}".replace("0.", ".") if abs(x) < 1 else f"{x:.2f}",
    "decimal comma": lambda x: european(f"{x:.2f}"),
    "thousands": lambda x: f"{x:,.2f}",
    "european thousands": lambda x: european(f"{x:,.2f}"),
    "swiss thousands": lambda x: f"{x:,.2f}".replace(",", "'"),
    "french thousands": lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ","),
    "quoted": lambda x: f'"{x:.2f}"',
    "quoted where needed": lambda x: f'"{x:,.2f}"' if abs(x) >= 1000 else f"{x:.2f}",
    "dollars": lambda x: f"${x:.2f}",
    "sign before dollars": lambda x: f"-${-x:.2f}" if x < 0 else f"${x:.2f}",
    "accounting": lambda x: f"({-x:.2f})" if x < 0 else f"{x:.2f}",
    "minus sign": lambda x: f"{x:.2f}".replace("-", "−"),
    "trailing minus": lambda x: f"{-x:.2f}-" if x < 0 else f"{x:.2f}",
    "percent": lambda x: f"{x:.2f}%",
    "unit": lambda x: f"{x:.2f} °C",
    "scientific": lambda x: f"{x:.12e}",
    "upper scientific": lambda x: f"{x:.12E}",
    "short exponent": lambda x: f"{x:.12E}".replace("E+0", "E").replace("E-0", "E-"),
    "long exponent": lambda x: f"{x:.12e}".replace("e+", "e+0").replace("e-", "e-0"),
}


@pytest.mark.parametrize("spelling", DECIMALS)
def test_decimals_become_integers_at_one_scale(spelling):
    column, series, text = split_column([DECIMALS[spelling](n / 100) for n in cents()])
    assert (column.scale.kind, column.scale.digits, text) == (FIXED, 2, b"")
    assert [values.tolist() for values in series] == [cents()]


@pytest.mark.parametrize("template", ["{}", "{:03}", "AB{:05}", "AB-{:05}", "S01_{:04}", '"{}"'])
def test_integers_and_ids(template):
    _, series, text = split_column([template.format(n) for n in range(ROWS)])
    assert ([values.tolist() for values in series], text) == ([list(range(ROWS))], b"")


def test_integers_up_to_the_limits_of_64_bits():
    numbers = [(2**63 - 1 - n) * (-1) ** n for n in range(ROWS)] + [-(2**63)]
    _, series, text = split_column(numbers)
    assert ([values.tolist() for values in series], text) == ([numbers], b"")


def doubles():
    rng = np.random.default_rng(2)
    return rng.normal(size=ROWS) * 10.0 ** rng.integers(-25, 25, ROWS)


@pytest.mark.parametrize("template", ["{!r}", "{:.17g}", "{:.18e}", "{:.16E}"])
def test_long_floats_become_the_doubles_that_were_printed(template):
    column, series, text = split_column([template.format(x) for x in doubles().tolist()])
    assert (column.scale.kind, text, len(series)) == (DOUBLE, b"", 1)
    assert series[0].tobytes() == doubles().tobytes()


def test_short_decimals_with_rounding_errors_stay_numbers():
    numbers = [n * 0.1 for n in range(ROWS)]
    _, series, text = split_column([repr(x) for x in numbers])  # 0.30000000000000004 is among them
    assert ([values.tolist() for values in series], text) == ([numbers], b"")


def test_singles_are_recognised():
    singles = np.random.default_rng(3).normal(size=ROWS).astype(np.float32)
    column, series, text = split_column([str(x) for x in singles])
    assert (column.scale.kind, text, len(series)) == (SINGLE, b"", 1)
    assert series[0].tobytes() == singles.tobytes()


@pytest.mark.parametrize("template", ["{:g}", "{:.4e}", "{:.15g}", "{:#.5g}"])
def test_significant_digits_keep_their_order(template):
    cells = [template.format(x).removesuffix(".") for x in doubles().tolist()]
    column, series, text = split_column(cells)
    assert (column.scale.kind, text, len(series)) == (SIGNIFICANT, b"", 1)
    order = np.argsort([float(cell) for cell in cells], kind="stable")
    assert np.array_equal(np.argsort(series[0], kind="stable"), order)


@pytest.mark.parametrize(
    ("precision", "template", "form"),
    [
        (SHORTEST, "{!r}", NumberForm(decimals=1, notation=GENERAL)),
        (17, "{:.17g}", NumberForm(notation=GENERAL, largest=17)),
        (19, "{:.18e}", NumberForm(notation=SCIENTIFIC, mantissa_decimals=18)),
    ],
)
def test_floats_print_and_parse_as_python_does(precision, template, form):
    rng = np.random.default_rng(4)
    wide = rng.normal(size=20000) * 10.0 ** rng.integers(-240, 240, 20000)
    ties = rng.normal(size=5000).astype(np.float32)
    values = np.concatenate([wide, ties, 10.0 ** np.arange(-20, 22), [0.0, -0.0]])
    pool = Pool(32 * len(values))
    spans = print_decimals(from_floats(values, precision, False), form, pool)
    cells = Cells(pool.text, spans)
    expected = [template.format(x).encode() for x in values.tolist()]
    # Halfway between two doubles, either neighbour's digits would do.
    assert sum(cells[row] != cell for row, cell in enumerate(expected)) <= len(values) // 2000
    numbers, readable = read_decimals(cells, ord("."), 0)
    assert readable.all()
    assert to_floats(numbers, False).tobytes() == values.tobytes()


def late_midnight(t):
    before = t - dt.timedelta(seconds=1)
    return f"{before:%Y-%m-%d} 24:00" if (t.hour, t.minute) == (0, 0) else f"{t:%Y-%m-%d %H:%M}"


def twelve(t):
    return f"{(t.hour + 11) % 12 + 1}:{t:%M}"


START = dt.datetime(1999, 11, 27)
MINUTES = {
    "iso": lambda t: t.isoformat(),
    "zulu": lambda t: f"{t:%Y-%m-%dT%H:%M:%SZ}",
    "offset": lambda t: f"{t:%Y-%m-%d %H:%M:%S}+05:30",
    "negative offset": lambda t: f"{t:%Y-%m-%d %H:%M:%S} -0700",
    "named zone": lambda t: f"{t:%Y/%m/%d %H:%M} UTC",
    "day first": lambda t: f"{t:%d/%m/%Y %H:%M}",
    "month first": lambda t: f"{t:%m/%d/%Y %H:%M}",
    "dotted": lambda t: f"{t:%d.%m.%y %H:%M:%S}",
    "unpadded": lambda t: f"{t.month}/{t.day}/{t.year} {t.hour}:{t:%M}",
    "twelve hours": lambda t: f"{t.month}/{t.day}/{t.year} {twelve(t)}:00 {t:%p}",
    "lower twelve hours": lambda t: f"{t:%Y-%m-%d %I:%M%p}".lower(),
    "month name": lambda t: f"{t:%d-%b-%Y %H:%M}",
    "upper month name": lambda t: f"{t:%d%b%Y:%H:%M:%S}".upper(),
    "full month name": lambda t: f'"{t:%B} {t.day}, {t:%Y %H:%M}"',
    "ctime": lambda t: t.ctime(),
    "mail": lambda t: f"{t:%a, %d %b %Y %H:%M:%S} GMT",
    "compact": lambda t: f"{t:%Y%m%d%H%M}",
    "compact iso": lambda t: f"{t:%Y%m%dT%H%M%S}",
    "24:00": late_midnight,
}


@pytest.mark.parametrize("spelling", MINUTES)
def test_times_become_one_count(spelling):
    times = [START + dt.timedelta(minutes=450 * row) for row in range(ROWS)]
    _, series, text = split_column([MINUTES[spelling](t) for t in times])
    expected = np.array(times, "M8[m]").view(np.int64).tolist()
    assert ([values.tolist() for values in series], text) == ([expected], b"")


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: t.isoformat(),  # no fraction when it is zero
        lambda t: t.isoformat(" ", "milliseconds").replace(".", ","),
        lambda t: t.isoformat(timespec="microseconds").rstrip("0").rstrip("."),
        lambda t: f"{t:%H:%M:%S.%f}000",
        lambda t: f"0 days {t:%H:%M:%S.%f}",
    ],
)
@pytest.mark.parametrize("step", [125, 17])
def test_fractions_of_a_second(spell, step):
    times = [START + dt.timedelta(milliseconds=step * row) for row in range(1, 5 * ROWS)]
    _, series, text = split_column([spell(t) for t in times])
    assert ([set(np.diff(values)) for values in series], text) == ([{step}], b"")


@pytest.mark.parametrize("template", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%Y%m%d", "%b %d %Y"])
@pytest.mark.parametrize("rows", [11, ROWS])
def test_days_working_days_and_months_each_step_by_one(template, rows):
    days = np.datetime64("2001-03-01") + np.arange(rows)
    working = np.busday_offset("2001-03-01", np.arange(rows))
    months = (np.datetime64("1975-01") + np.arange(max(rows, 30))).astype("M8[D]")
    for dates in (days, working, months):
        _, series, text = split_column([f"{date:{template}}" for date in dates.tolist()])
        assert ([set(np.diff(values)) for values in series], text) == ([{1}], b"")


def test_marks_and_stray_cells_are_negative_codes():
    cells = [f"{n / 10:.1f}" for n in range(ROWS)]
    cells[10::20], cells[5::40] = ["NA"] * 30, [""] * 15
    cells[101:104] = ["-0.0", "see note 3, below", "3.14159265358979"]
    column, (codes, values), text = split_column(cells)
    assert text == b"NA\0\0-0.0\0see note 3, below\x003.14159265358979\0"
    assert (column.scale.digits, np.count_nonzero(codes < 0)) == (1, 48)
    assert np.array_equal(values[codes >= 0], np.flatnonzero(codes >= 0))


def test_mixed_spellings_share_one_series_of_values():
    cells = [("{:.2f}", "{:.1f}", "{:.3E}")[n % 3].format(n / 10) for n in range(ROWS)]
    column, (codes, values), text = split_column(cells)
    assert (len(column.forms), text, values.tolist()) == (3, b"", list(range(ROWS)))
    assert np.array_equal(codes[3:], codes[:-3])


def test_a_few_values_and_a_mark_are_ranked_in_one_series():
    _, (ranks,), text = split_column(["3", "", "10", "1"] * 50)
    assert (text, ranks[:4].tolist()) == (b"\x001\x003\x0010\0", [2, 0, 3, 1])


def test_categories_constants_and_free_text():
    _, (ranks,), text = split_column(["red", "green", "red", "blue"] * 50)
    assert sorted(text.split(b"\0")) == [b"", b"blue", b"green", b"red"]
    assert len(set(ranks)) == 3
    assert split_column(["7.50"] * 200)[1:] == ([], b"7.50\0")
    words = ["".join(chr(97 + n // 26**k % 26) for k in range(3)) for n in range(200)]
    assert split_column(words)[1:] == ([], "".join(word + "\0" for word in words).encode())
