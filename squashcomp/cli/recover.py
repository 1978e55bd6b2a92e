"""The command `recover`."""

from typing import Annotated

from typer import Exit, Option

from squashcomp.cli import flags
from squashcomp.cli.inputs import only_source
from squashcomp.cli.messages import amount, say
from squashcomp.cli.outputs import open_sink
from squashcomp.cli.progress import announce_compiling

SOME_LOST = 3  # the exit status; 1 is for an error, and 2 for a wrong command line


def recover(
    file: flags.File,
    output: Annotated[str, Option("-o", "--output", metavar="OUT", help="Write to this file.")],
    force: Annotated[bool, Option("-f", "--force", help="Overwrite OUT.")] = False,
) -> None:
    """Save the intact blocks of a damaged or unfinished FILE.

    Says what is missing. Zeros stand in for lost blocks, so that what follows keeps its place; a
    table's lost lines are left out. The status is 0 if everything was saved, and 3 if not.
    """
    from squashcomp.formats.wav import ASSUMED_RATE
    from squashcomp.pipeline.recovery import recover_stream

    announce_compiling()
    with only_source(file) as source, open_sink(output, source, force=force) as sink:
        report = recover_stream(source, sink)
    blocks = f"{report.saved_blocks:,} block{'' if report.saved_blocks == 1 else 's'}"
    say(f"{source.name}: saved {blocks}, {amount(report.saved_bytes)}, to {sink.name}")
    if report.unfinished:
        say("The file was never closed, so later rows may not have reached it.")
    if report.damaged_bytes:
        say(f"Skipped {amount(report.damaged_bytes)} of damaged input.")
    if report.shape_lost:
        say("The dtype and shape are lost, so an array comes back as bare bytes.")
    if report.new_header:
        say("The header was rewritten to fit what was saved.")
    if report.rate_assumed:
        say(f"The sample rate is lost, so the header states {ASSUMED_RATE:,} Hz.")
    for gap in report.missing:
        say(f"missing: {gap}")
    for place in report.unexplained:
        say(f"missing: any stream that was in bytes {place[0]} to {place[-1]} of the input")
    if not report.complete:
        raise Exit(SOME_LOST)
