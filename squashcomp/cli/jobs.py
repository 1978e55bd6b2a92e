"""Compressing, restoring or checking files one after another, carrying on past those that fail."""

import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import typer

from squashcomp.cli.inputs import (
    STANDARD,
    SUFFIX,
    InputChangedError,
    InputFile,
    files_under,
    open_source,
    shown_name,
)
from squashcomp.cli.messages import EXPECTED_ERRORS, amount, complain, say
from squashcomp.cli.outputs import Sink, open_sink
from squashcomp.cli.progress import announce_compiling, progress_bar
from squashcomp.cli.removal import remove_source, verify_output
from squashcomp.cli.windows import is_terminal
from squashcomp.container.source import READ_BYTES
from squashcomp.errors import InputError


def _may_hold_array(path: str) -> bool:
    from squashcomp.pipeline.streams import starts_with_array

    if path == STANDARD or (os.path.exists(path) and not os.path.isfile(path)):
        return True  # a pipe cannot be read twice
    with contextlib.suppress(*EXPECTED_ERRORS), open(path, "rb") as file:
        return starts_with_array(file)
    return False


@dataclass
class Batch:
    """The files and flags of one command."""

    files: list[str] | None = None
    output: str | None = None
    to_stdout: bool = False
    force: bool = False
    keep: bool = True
    quiet: bool = False
    verbose: bool = False
    recursive: bool = False
    threads: int | None = None
    failed: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        if self.output is not None and self.to_stdout:
            raise typer.BadParameter("it cannot be used with -c", param_hint="-o")
        several = self.recursive or len(self.files or ()) > 1
        if self.output not in (None, STANDARD) and several:
            raise typer.BadParameter("it names the output of one file", param_hint="-o")
        if self.to_stdout:
            self.output = STANDARD

    def compress(self, **settings: Any) -> None:
        from squashcomp.pipeline.options import make_options
        from squashcomp.pipeline.streams import compress_stream

        options = make_options(threads=self.threads, **settings)
        work = partial(compress_stream, options=options)
        self._each(partial(self._convert, work, packed=False), self._paths(packed=False))

    def decompress(self) -> None:
        paths = list(self._paths(packed=True))
        if self.output == STANDARD and len(paths) > 1 and any(map(_may_hold_array, paths)):
            self._decode_together(paths)
        else:
            self._each(partial(self._convert, self._decode, packed=True), paths)

    def test(self) -> None:
        self._each(self._check, self._paths(packed=True))

    def _decode(self, source: InputFile, sink: Sink) -> None:
        from squashcomp.pipeline.streams import decompress_stream

        self._refuse_terminal(source)
        decompress_stream(source, sink, threads=self.threads)

    def _refuse_terminal(self, source: InputFile) -> None:
        if is_terminal(source.file) and not self.force:
            raise InputError("compressed data is not read from a terminal; -f forces it")

    def _decode_together(self, paths: list[str]) -> None:
        """As their concatenation, since arrays share one header that counts all their rows."""

        def gather(_path: str, source: InputFile) -> None:
            self._refuse_terminal(source)
            with open_sink(STANDARD, source, force=self.force):  # which refuses the input itself
                joined.writelines(iter(partial(source.read, READ_BYTES), b""))

        with tempfile.TemporaryFile() as joined:
            self._each(gather, paths)
            joined.seek(0)
            source = InputFile(" + ".join(paths), joined, os.fstat(joined.fileno()), named=False)
            self._convert(self._decode, STANDARD, source, packed=True)

    def _fail(self, error: BaseException, name: str | None = None) -> None:
        complain(error, name)
        self.failed = True

    def _paths(self, packed: bool) -> Iterator[str]:
        for path in self.files or [STANDARD]:
            if path == STANDARD or not os.path.isdir(path):
                yield path
            elif self.recursive:
                yield from files_under(path, packed, self._fail)
            else:
                self._fail(InputError("is a folder; -r takes the files in it"), path)

    def _each(self, job: Callable[[str, InputFile], None], paths: Iterable[str]) -> None:
        if not self.quiet:
            announce_compiling()
        for path in paths:
            try:
                with open_source(path) as source:
                    job(path, source)
            except InputChangedError as error:
                kept = "" if self.keep else ", so it was kept"
                self._fail(InputChangedError(f"{error}{kept}"), shown_name(path))
            except EXPECTED_ERRORS as error:
                self._fail(error, shown_name(path))
        if self.failed:
            raise typer.Exit(1)

    def _destination(self, path: str, packed: bool) -> str:
        if self.output is not None:
            return self.output
        if path == STANDARD:
            return STANDARD
        if not packed:
            return path + SUFFIX
        stem, suffix = os.path.splitext(path)
        if suffix != SUFFIX:
            raise InputError(f"the name does not end in {SUFFIX}; give the output with -o or -c")
        return os.path.join(os.curdir, stem) if stem == STANDARD else stem

    def _progress(self, source: InputFile, sink: Sink) -> contextlib.AbstractContextManager[None]:
        # A pipe may lead to a pager or to tar -v, whose lines a bar would garble.
        piped = sink.file is not None and not sink.file.seekable()
        if (
            self.quiet
            or not sys.stderr.isatty()
            or sink.is_terminal
            or (piped and not self.verbose)
        ):
            return contextlib.nullcontext()
        total = source.status.st_size if source.regular else None
        return progress_bar(source.name, total, lambda: source.size)

    def _convert(
        self, work: Callable[[InputFile, Sink], None], path: str, source: InputFile, packed: bool
    ) -> None:
        started = time.perf_counter()
        verify = partial(verify_output, source, packed=packed, threads=self.threads)
        removable = not self.keep and source.named and source.regular
        destination = self._destination(path, packed)
        with open_sink(
            destination, source, force=self.force, verify=verify if removable else None
        ) as sink:
            if not packed and not self.force and sink.is_terminal:
                raise InputError("compressed data is not written to a terminal; -f forces it")
            with self._progress(source, sink):
                work(source, sink)
        if removable and sink.is_new_file:
            remove_source(source)
        elif not self.keep and source.named and not self.quiet:
            say(f"squashcomp: {path}: kept: --rm needs both input and output to be regular files")
        if destination != STANDARD or self.verbose:
            ratio = "" if packed else f" ({source.size / sink.size:.2f}x)"
            outcome = f"{amount(source.size)} -> {amount(sink.size)}{ratio}"
            self._summarise(source, outcome, (sink if packed else source).size, started)

    def _check(self, _path: str, source: InputFile) -> None:
        started, sink = time.perf_counter(), Sink("nothing")
        with self._progress(source, sink):
            self._decode(source, sink)
        self._summarise(source, f"intact, {amount(sink.size)}", sink.size, started)

    def _summarise(self, source: InputFile, outcome: str, plain_size: int, started: float) -> None:
        if self.verbose:
            seconds = time.perf_counter() - started
            outcome += f" in {seconds:.2f} s, {amount(plain_size / seconds)}/s"
        if not self.quiet:
            say(f"{source.name}: {outcome}")
