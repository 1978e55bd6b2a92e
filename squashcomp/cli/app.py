"""The command line as a whole: its commands, the filter that runs without one, and exit codes."""

import os
import sys
from typing import Annotated

import typer

import squashcomp
from squashcomp.cli import flags
from squashcomp.cli.analyze import analyze
from squashcomp.cli.convert import compress, decompress, test
from squashcomp.cli.info import info
from squashcomp.cli.jobs import Batch
from squashcomp.cli.messages import EXPECTED_ERRORS, complain, say
from squashcomp.cli.progress import announce_compiling
from squashcomp.cli.recover import recover
from squashcomp.cli.windows import is_terminal

app = typer.Typer(rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})
COMMANDS = {
    command.__name__: command for command in (compress, decompress, test, recover, info, analyze)
}
for command in COMMANDS.values():
    app.command()(command)


@app.callback(invoke_without_command=True, subcommand_metavar="[COMMAND [ARGS]...]")
def root(
    context: typer.Context,
    restore: Annotated[bool, typer.Option("-d", "--decompress", help="Decompress.")] = False,
    level: flags.Level = "default",
    no_verify: flags.NoVerify = False,
    threads: flags.Threads = None,
    force: flags.Force = False,
    quiet: flags.Quiet = False,
    verbose: flags.Verbose = False,
    _stdout: Annotated[bool, typer.Option("-c", "--stdout", hidden=True)] = False,
    version: Annotated[bool, typer.Option("-V", "--version", help="Show the version.")] = False,
) -> None:
    """A lossless compressor for signals, images, counts, floats and sensor logs.

    Without a command it is a filter from standard input to standard output, as in
    `tar -I squashcomp`, and takes the options below. `squashcomp COMMAND -h` lists a command's own.
    """
    if version:
        print(f"squashcomp {squashcomp.__version__}")
        raise typer.Exit
    switches = (restore, no_verify, force, quiet, verbose, _stdout)
    flagged = level != "default" or threads is not None or any(switches)
    if context.invoked_subcommand:
        if flagged:
            context.fail(f"Options go after the command, {context.invoked_subcommand}.")
        if context.invoked_subcommand == "analyze":
            announce_compiling()
    elif not flagged and is_terminal(sys.stdin):
        print(context.get_help(), file=sys.stderr)
        raise typer.Exit(2)
    else:
        batch = Batch(force=force, quiet=quiet, verbose=verbose, threads=threads)
        if restore:
            batch.decompress()
        else:
            batch.compress(level=level, verify=not no_verify)


def _hint(arguments: list[str]) -> str:
    """Users of xz and zstd name a file with no command."""
    if any(map(os.path.isfile, arguments)) and not COMMANDS.keys() & arguments:
        return "files go after a command, such as compress or decompress"
    return "-h gives help"


def run(arguments: list[str]) -> int:
    """Carry out a command line and return its exit status. Every error becomes one line."""
    try:
        status = typer.main.get_command(app).main(arguments, "squashcomp", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        say(f"squashcomp: {error.format_message().rstrip('.')} ({_hint(arguments)})")
        return error.exit_code
    except EXPECTED_ERRORS as error:
        complain(error)
        return 1
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        say(f"squashcomp: internal error: {error!r} (PYTHONDEVMODE=1 shows where)")
        return 1
    return int(status or 0)
