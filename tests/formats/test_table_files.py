"""Whole tables, as people save them."""

import datetime as dt
import functools
import inspect
import json
import lzma
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import squashcomp
from squashcomp.codes.request import CODES, code_request
from squashcomp.errors import InputError
from squashcomp.formats.table import cut_point, looks_like_table
from squashcomp.payload.table.codec import decode_table
from squashcomp.payload.table.printing import join_table
from squashcomp.pipeline.table_parts import describe_table
from squashcomp.search.levels import DEFAULT
from squashcomp.search.table.encoding import encode_table, table_numbers
from squashcomp.search.table.splitting import split_table

HEADER = ["time", "site", "temperature", "pressure", "count"]


def checked_size(text, request=None):
    """The payload's length, once it has been restored and accounted for."""
    payload = encode_table(text, DEFAULT, request)
    assert decode_table(payload, len(text)) == text
    assert sum(part.size for part in describe_table(payload)) == len(payload)
    return len(payload)


def readings(count=400, time="%Y-%m-%d %H:%M", point="."):
    rng = np.random.default_rng(5)
    temperatures = np.cumsum(rng.normal(0, 0.4, count)) + 25
    pressures = np.cumsum(rng.normal(0, 0.3, count)) + 1000
    rows = [
        [
            f"{dt.datetime(2024, 2, 20) + dt.timedelta(hours=row):{time}}",
            rng.choice(["Zürich", "Bern", "Genève"]),
            f"{temperatures[row]:.2f}".replace(".", point),
            f"{pressures[row]:.1f}".replace(".", point) if row % 37 != 5 else "NA",
            str(rng.poisson(12)),
        ]
        for row in range(count)
    ]
    return [HEADER, *rows]


def write(rows, separator=",", end="\n", cell="{}", encoding="utf-8"):
    return "".join(separator.join(map(cell.format, row)) + end for row in rows).encode(encoding)


CLEAN = write(readings())
ISO = "%Y-%m-%dT%H:%M"
VARIATIONS = {
    "semicolons and decimal commas": write(readings(point=","), ";"),
    "quoted decimal commas": write(readings(point=","), cell='"{}"'),
    "tabs": write(readings(), "\t"),
    "pipes": write(readings(), " | "),
    "comma and space": write(readings(), ", "),
    "spaces": write(readings(time=ISO), " "),
    "spaces, also in the time": write(readings(), " "),
    "spaces and decimal commas": write(readings(time=ISO, point=","), " "),
    "right aligned": write(readings(time=ISO), " ", cell="{:>17}", encoding="latin-1"),
    "left aligned": write(readings(time=ISO), " ", cell="{:<17}", encoding="latin-1"),
    "aligned by characters": write(readings(time=ISO), " ", cell="{:<17}"),
    "aligned with commas": write(readings(), ",", cell="{:>17}"),
    "quoted": write(readings(), cell='"{}"'),
    "trailing separator": write(readings(), end=",\n"),
    "CRLF": write(readings(), end="\r\n"),
    "CR": write(readings(), end="\r"),
    "double spaced": write(readings(), end="\r\r\n"),
    "no last newline": write(readings(), end="\r\n")[:-2],
    "BOM": write(readings(), encoding="utf-8-sig"),
    "BOM and no header": write(readings()[1:], encoding="utf-8-sig"),
    "Latin-1": write(readings(), encoding="latin-1"),
    "title": b"Weather; hourly\nExported 2024-03-09\n\n" + CLEAN,
    "padded title": b"Weather,,,,\n,,,,\n" + CLEAN + b",,,,\n,,,,\n",
    "units": write([HEADER, ["", "", "C", "hPa", "1/h"], *readings()[1:]]),
    "no header": write(readings()[1:]),
    "day first": write(readings(time="%d.%m.%Y %H:%M")),
    "twelve hours": write(readings(time="%m/%d/%Y %I:%M:%S %p")),
    "month names": write(readings(time="%d %b %Y %H:%M")),
}


@functools.cache
def clean_size():
    return checked_size(CLEAN)


@pytest.mark.parametrize("name", VARIATIONS)
def test_uniform_variations_cost_almost_nothing(name):
    text = VARIATIONS[name]
    assert looks_like_table(text)
    assert checked_size(text) <= 1.05 * clean_size() + 100


def test_a_table_beats_lzma():
    assert clean_size() < 0.8 * len(lzma.compress(CLEAN, preset=9))


@pytest.mark.parametrize(
    "line",
    [
        b"\n",
        b",,,,\n",
        b"# sensor replaced\n",
        b"2024-02-28 07:30,Bern\n",
        b"2024-02-28 07:30,Bern,21.00,1001.0,3,extra,cells\n",
        b"2024-02-28 07:30,Bern,2E1,1001,007\r\n",
        b'2024-02-28 07:30,"Bern, ""old""\ntown",21.00,1001.0,3\n',
        b'2024-02-28 07:30,"Bern,21.00,1001.0,3\n',
        b"time,site,temperature,pressure,count\n",
        b"total,,9912.25,401234.5,4810\n",
        b"\0\0\0\0,,,,\n",
        bytes(range(256)) + b"\n",
    ],
)
def test_an_irregular_row_adds_about_its_own_text(line):
    lines = CLEAN.splitlines(keepends=True)
    assert (
        checked_size(b"".join([*lines[:200], line, *lines[200:]])) <= clean_size() + len(line) + 60
    )


def test_mixed_line_ends_cost_about_a_bit_each():
    ends = np.random.default_rng(6).choice([b"\n", b"\r\n"], 401)
    text = b"".join(line + end for line, end in zip(CLEAN.splitlines(), ends, strict=True))
    assert split_table(text).layout.rows == 400
    assert checked_size(text) <= clean_size() + 400 // 8 + 100


def test_a_block_from_the_middle_keeps_its_first_row():
    table = split_table(write(readings()[100:]))
    assert (table.layout.rows, len(table.layout.odd_gaps)) == (301, 0)


def test_rows_that_lack_their_last_cells_stay_in_the_table():
    rows = [[n, n % 7, n / 2, -n][: 2 + n % 3] for n in range(300)][2:]
    numbers = table_numbers(write(rows))
    assert [len(values) for values in numbers.values()] == [298, 298, 199, 100]


def test_log_lines_keep_their_messages_whole():
    messages = ["started", "cache miss on the second try", "no reply, giving up"]
    lines = [
        f"2024-01-01 10:{n // 60:02}:{n % 60:02},250 INFO {messages[n % 3]}\n" for n in range(900)
    ]
    text = "".join(lines).encode()
    assert looks_like_table(text)
    table = split_table(text)
    assert (table.layout.rows, len(table.layout.columns)) == (900, 4)
    assert checked_size(text) < 250


@pytest.mark.parametrize("separator", ["\n", "\r\n", ",", ", ", " "])
def test_a_list_of_numbers_is_one_column(separator):
    values = np.random.default_rng(7).integers(-999, 999, 5000).tolist()
    text = separator.join(map(str, values)).encode()
    assert looks_like_table(text)
    assert [column.tolist() for column in table_numbers(text).values()] == [values]
    checked_size(text)


def test_one_column_with_a_decimal_comma_is_told_from_two_columns():
    rng = np.random.default_rng(8)
    tenths = (2000 + np.cumsum(rng.integers(-4, 5, 500))).tolist()
    (column,) = table_numbers(write([divmod(n, 10) for n in tenths])).values()
    assert column.tolist() == tenths
    assert len(table_numbers(write([(n, rng.integers(10)) for n in tenths]))) == 2


@pytest.mark.parametrize(
    ("line", "preamble", "columns"),
    [
        ("t={0} x={1:.2f}\n", "", 2),
        ('"{0}" "{1:.2f}" "a b"\n', "", 2),
        ("${1:,.2f}\n", "", 1),
        ("| {0:5} | {1:9.2f} |\n", "", 2),
        ("{0},{1:.2f}\n", "# a note on how this was measured\n" * 900, 2),
    ],
    ids=["keys", "quotes and spaces", "thousands", "pipes", "comments"],
)
def test_less_usual_tables_yield_their_numbers(line, preamble, columns):
    cents = np.random.default_rng(13).integers(50000, 900000, 300).tolist()
    text = (preamble + "".join(line.format(row, n / 100) for row, n in enumerate(cents))).encode()
    assert looks_like_table(text)
    numbers = [values.tolist() for values in table_numbers(text).values()]
    assert numbers == [list(range(300)), cents][-columns:]


def test_columns_with_the_same_gaps_share_their_codes():
    rows = [[n, *(f"{n * k}.5" if n % 7 != 3 else "" for k in (2, 3, 4))] for n in range(300)]
    assert len(split_table(write(rows)).series) == 5
    checked_size(write(rows), code_request("bayes", {}))


def test_a_heading_that_is_a_number_does_not_decide_the_spelling():
    rows = [["place", 1990, 1991], *([f"p{n}", 4 + n / 64, 5 + n / 64] for n in range(60))]
    assert split_table(write(rows)).text == b"place,1990,1991\n"


def test_a_short_wide_table_has_a_small_layout():
    values = np.random.default_rng(9).integers(100, 999, (20, 300))
    values[:, ::3] = 5
    layout, *_ = describe_table(encode_table(write(values), DEFAULT, None))
    assert layout.size < 300 // 4


def test_numbers_come_by_name_as_exact_integers():
    text = (
        b'Survey\nwhen,n,"price",n,who\n' + b"2020-01-01,1,1012,7,a\n2020-01-02,NA,1012.3,7,b\n" * 2
    )
    numbers = {name: values.tolist() for name, values in table_numbers(text).items()}
    assert numbers == {"n": [1, 1], "price": [10120, 10123] * 2, "n (4)": [7] * 4}


@pytest.mark.parametrize("model", CODES)
def test_named_codes_take_the_numeric_columns(model):
    request = code_request(model, {})
    checked_size(CLEAN, request)
    parts = describe_table(encode_table(CLEAN, DEFAULT, request))
    coded = {part.column for part in parts if part.model.startswith(model)}
    assert coded == {"temperature, count", "pressure"}


def test_a_named_code_on_a_list_of_counts_reaches_their_entropy():
    counts = np.random.default_rng(10).poisson(3, (4000, 1))
    bits = 8 * checked_size(write(counts), code_request("bayes", {"family": "poisson"}))
    assert bits / len(counts) == pytest.approx(2.79, abs=0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"a,b\n1,2\n3,-4\n5,6\n", r"in 'b'.*holds -4"),
        (b"x\n1.5e-30\n2.5e30\n3.5e3\n", "'x' have too many digits"),
    ],
)
def test_a_named_code_says_why_it_cannot(text, message):
    with pytest.raises(InputError, match=message):
        encode_table(text, DEFAULT, code_request("bayes", {"family": "poisson"}))


def test_a_named_code_needs_numbers_in_the_file_not_in_each_block(monkeypatch):
    monkeypatch.setattr("squashcomp.formats.table.TABLE_BLOCK_BYTES", 1 << 16)
    rows = write(np.random.default_rng(11).poisson(300, (9000, 2)))
    text = rows + b"Checked by the night shift, nothing to report\n" * 4000
    assert squashcomp.decompress(squashcomp.compress(text, model="bayes")) == text
    towns = b"name,town\n" + b"Ada,Leeds\nBo,York\n" * 9000
    for words in towns[:1000], towns:
        with pytest.raises(InputError, match="numbers"):
            squashcomp.compress(words, model="bayes")


@pytest.mark.parametrize(
    "text",
    [b"", b"\n", b"\r", b",", b'"', b" ", b"1", b"\0", b"1\n\n", b" \n \n", b'"\n"', b"\n1", b"-"],
)
def test_degenerate_texts(text):
    assert checked_size(text) <= len(text) + 16


def test_noise_barely_grows():
    assert checked_size(np.random.default_rng(11).bytes(50000)) <= 50000 * 1.001 + 64


CELLS = st.one_of(
    st.integers(-(2**65), 2**65).map(str),
    st.floats().map(repr),
    st.datetimes().map(str),
    st.from_regex(r'\A[ "]?[-+$(]?[0-9]{0,4}[.,]?[0-9]{0,4}([eE][-+]?[0-9]{1,3})?[%)" ]?\Z'),
    st.from_regex(r"\A[0-9]{1,4}[-/:](Jan|[0-9]{1,2})[-/:][0-9]{2}( [0-9]{1,2}:[0-9]{2}( PM)?)?\Z"),
    st.text(' ",;\t\r\n\0-.eNA09', max_size=5),
)


@st.composite
def tables(draw):
    """Columns that each draw on a few cells, so that forms, words and strays all occur."""
    columns = draw(st.lists(st.lists(CELLS, min_size=1, max_size=6), min_size=1, max_size=4))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    digits = [
        str.maketrans("123456789", "".join(rng.permutation(list("123456789")))) for _ in "abcde"
    ]
    rows = [
        [cells[rng.integers(len(cells))].translate(digits[row % 5]) for cells in columns]
        for row in range(draw(st.integers(1, 60)))
    ]
    text = write(rows, draw(st.sampled_from(",;\t ")), draw(st.sampled_from(["\n", "\r\n", "\r"])))
    return text[: len(text) - draw(st.integers(0, 2))]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(tables() | st.binary(), st.booleans())
def test_any_text_prints_back(text, integers):
    assert join_table(split_table(text, integers=integers), len(text)) == text
    checked_size(text)


@pytest.mark.parametrize(
    "text",
    [
        b"",
        inspect.getsource(json.decoder).encode(),
        inspect.getdoc(dt.datetime.isoformat).encode() * 5,
        json.dumps([{"id": n, "tags": ["a", "b"]} for n in range(99)], indent=2).encode(),
        b"".join(b"    total += weigh(item_%c);\n" % letter for letter in range(97, 123)),
        np.arange(9999).tobytes(),
        np.random.default_rng(12).bytes(9999),
    ],
    ids=["nothing", "Python", "prose", "JSON", "C", "binary", "noise"],
)
def test_other_content_is_no_table(text):
    assert not looks_like_table(text)


def test_recognising_a_table_does_not_load_numba():
    code = "import sys, squashcomp.formats.detection; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("kept", "rest"),
    [
        (b"1,2\n3,4\n", b"5,"),
        (b"1,2\r\n", b"3,4\r"),
        (b"1,2\r3,4\r", b"5"),
        (b'1,"a"\n2,"b"\n', b'3,"c\nd'),
        (b"1,5'6\"\n2,tall\n3,taller\n", b"4"),
        (b"10,20,", b"3"),
        (b"12345", b""),
    ],
)
def test_blocks_end_after_a_whole_row(kept, rest):
    assert cut_point(kept + rest) == len(kept)
