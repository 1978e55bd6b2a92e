"""The command `analyze`: every applicable code, side by side on a file's numbers."""

import importlib.util
import itertools
import json
import os
import shutil
import textwrap
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Option

from squashcomp.cli import flags
from squashcomp.cli.inputs import only_source
from squashcomp.cli.messages import plain
from squashcomp.cli.outputs import open_sink
from squashcomp.errors import InputError

IMAGE_KINDS = ("png", "svg", "pdf")
_NAME_WIDTH = 24
_LARGEST_IN_FULL = 1e9


def analyze(
    file: flags.File,
    as_json: flags.Json = False,
    plot: Annotated[
        str | None, Option("--plot", metavar="OUT.png", help="Draw regret and bits a value.")
    ] = None,
    column: Annotated[
        str | None,
        Option("--column", metavar="NAME", help="A table's column, or an array's by number."),
    ] = None,
    values: Annotated[
        int | None,
        Option("--values", metavar="N", min=1, help="The size of the sample (default: 50000)."),
    ] = None,
    dtype: flags.Dtype = None,
    channels: flags.Channels = None,
    force: Annotated[bool, Option("-f", "--force", help="Overwrite the plot.")] = False,
) -> None:
    """Compare the codes and the three levels on FILE's numbers."""
    kind = None if plot is None else _image_kind(plot)

    from squashcomp.analysis.comparison import compare
    from squashcomp.analysis.excerpt import DEFAULT_VALUES, take_excerpt
    from squashcomp.analysis.report import report
    from squashcomp.pipeline.numbers import SAMPLE_VALUES, read_numbers
    from squashcomp.pipeline.options import make_options

    options, limit = make_options(dtype=dtype, channels=channels), values or DEFAULT_VALUES
    with only_source(file) as source:
        numbers = read_numbers(source, options, max_values=max(limit, SAMPLE_VALUES))
        comparison = compare(take_excerpt(numbers, limit, column))
        results = {"file": source.name, "column": column, **report(comparison)}
    print(json.dumps(results, indent=2) if as_json else "\n".join(_lines(results)))
    if plot is not None and kind is not None:
        from squashcomp.analysis import plots

        image = plots.plot(comparison, f"{_subject(results)}: {_extent(results)}", kind)
        with open_sink(plot, source, force=force) as sink:
            sink.write(image)


def _image_kind(path: str) -> str:
    if importlib.util.find_spec("matplotlib") is None:
        raise InputError(
            '--plot needs an extra: run pip install ".[plot]" in a clone of squashcomp'
        )
    kind = os.path.splitext(path)[1][1:].lower()
    if kind not in IMAGE_KINDS:
        raise InputError(f"the plot's name must end in .{', .'.join(IMAGE_KINDS)}, not {path}")
    return kind


def _subject(results: dict[str, Any]) -> str:
    column = "" if results["column"] is None else f", column {results['column']}"
    return plain(results["file"] + column)


def _extent(results: dict[str, Any]) -> str:
    sample = results["sample"]
    extent = f"{sample['rows']:,} value" + "s" * (sample["rows"] > 1)
    if sample["columns"] > 1:
        extent = f"{sample['rows']:,} rows of {sample['columns']:,} columns"
    return extent if sample["complete"] else f"a sample, the first {extent}"


def _figure(value: float, places: int = 0) -> str:
    return f"{value:z,.{places}f}" if abs(value) < _LARGEST_IN_FULL else f"{value:.3g}"


def _code_lines(results: dict[str, Any]) -> Iterator[str]:
    def line(name: str, *cells: str) -> str:
        widths = (13, 9, 14, 15, 7)
        return f"{name:22}" + "".join(map(str.rjust, cells, widths))

    def real(row: dict[str, Any]) -> tuple[str, str]:
        return _figure(row["real_bits"]), f"{row['real_bits'] / results['sample']['values']:.3f}"

    ideal = ("ideal bits", "regret", "raw") if results["codes"] else ()
    yield line("", "real bits", "a value", *ideal)
    for family, group in itertools.groupby(results["codes"], lambda row: row["family"]):
        rows = list(group)
        ratio = rows[0]["variance_ratio"]
        yield family if ratio is None else f"{family}, variance ratio {ratio:.3g}"
        for row in rows:
            name = row["model"] + " symmetric" * bool(row["symmetric"])
            mark = "*" if results["best_code"] == {"code": name, "family": family} else " "
            lengths = _figure(row["discretised_bits"]), _figure(row["regret_bits"], 1)
            raw = [f"{row['raw_values']:,}"] if row["raw_values"] else []
            yield line(f"{mark} {name}", *real(row), *lengths, *raw)
    yield "adaptive levels"
    for row in results["levels"]:
        yield line(f"  {row['level']}", *real(row))


def _column_lines(results: dict[str, Any]) -> Iterator[str]:
    yield f"{'column':{_NAME_WIDTH}}  a value  best named code"
    for row in results["columns"]:
        name = plain(row["name"])
        name = name if len(name) <= _NAME_WIDTH else name[: _NAME_WIDTH - 3] + "..."
        cost = row["real_bits"] / row["values"]
        yield f"{name:{_NAME_WIDTH}}{cost:9.3f}  {row['code']}, {row['family']}"


def _ledger_lines(results: dict[str, Any]) -> Iterator[str]:
    yield f"{'ledger of *':22}{'bits':>18}{'total':>18}"
    for step in results["ledger"]:
        added, total = _figure(step["bits"], 1), _figure(step["total_bits"], 1)
        yield f"  {step['name']:20}{added:>18}{total:>18}"
    yield f"  {'in bytes':38}{results['ledger'][-1]['total_bits'] // 8:16,}"


def _lines(results: dict[str, Any]) -> Iterator[str]:
    width = min(shutil.get_terminal_size().columns, 100) - 1
    yield f"{_subject(results)}: {_extent(results)}"
    yield ""
    yield from _code_lines(results)
    if len(results["columns"]) > 1:
        yield ""
        yield from _column_lines(results)
    if results["codes"]:
        yield ""
        yield from _ledger_lines(results)
        yield ""
        yield textwrap.fill(
            "Real bits include stored parameters, but not the container. Regret is against each "
            "column's best mean in hindsight, from a fixed prior. Raw counts the values so "
            "unlikely that they were sent without the model.",
            width,
        )
    yield ""
    yield textwrap.fill(results["verdict"], width)
