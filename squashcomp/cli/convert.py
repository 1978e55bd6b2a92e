"""The commands `compress`, `decompress` and `test`."""

from typing import Annotated, Any

from typer import Option

from squashcomp.cli import flags
from squashcomp.cli.jobs import Batch


def _setting(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, show_default=False)


MODEL_HELP = "auto (the default), or a named code: plugin, squashed, bayes, gamma or alpha0."
FAMILY_HELP = (
    "For plugin, squashed and bayes: bernoulli, poisson, geometric, gamma_fixed_shape,"
    " normal_fixed_mean or normal_fixed_variance."
)


def compress(
    files: flags.Files = None,
    output: flags.Output = None,
    stdout: flags.Stdout = False,
    force: flags.Force = False,
    keep: flags.Keep = True,
    quiet: flags.Quiet = False,
    verbose: flags.Verbose = False,
    recursive: flags.Recursive = False,
    threads: flags.Threads = None,
    level: flags.Level = "default",
    no_verify: flags.NoVerify = False,
    dtype: flags.Dtype = None,
    channels: flags.Channels = None,
    model: Annotated[str, _setting("CODE", MODEL_HELP)] = "auto",
    family: Annotated[str | None, _setting("NAME", FAMILY_HELP)] = None,
    x0: Annotated[float | None, _setting("X", "The code's guess at the mean statistic.")] = None,
    n0: Annotated[float | None, _setting("X", "How many values that guess is worth.")] = None,
    shape: Annotated[float | None, _setting("X", "The gamma family's fixed shape.")] = None,
    mean: Annotated[float | None, _setting("X", "The normal family's fixed mean.")] = None,
    sigma: Annotated[float | None, _setting("X", "The fixed standard deviation.")] = None,
    symmetric: Annotated[
        bool | None,
        Option("--symmetric/--no-symmetric", help="Which form of gamma or alpha0 to use."),
    ] = None,
) -> None:
    """Compress each FILE to FILE.sqz.

    With no FILE, or with -, compress standard input to standard output.

    Arrays (.npy), WAV, delimited text and headerless binary are recognised by their content. Any
    other file is accepted too. A named code's parameters that are left out are chosen from the
    data.
    """
    parameters = {
        "family": family,
        "x0": x0,
        "n0": n0,
        "shape": shape,
        "mean": mean,
        "sigma": sigma,
        "symmetric": symmetric,
    }
    batch = Batch(files, output, stdout, force, keep, quiet, verbose, recursive, threads)
    batch.compress(
        level=level, model=model, dtype=dtype, channels=channels, verify=not no_verify, **parameters
    )


def decompress(
    files: flags.Files = None,
    output: flags.Output = None,
    stdout: flags.Stdout = False,
    force: flags.Force = False,
    keep: flags.Keep = True,
    quiet: flags.Quiet = False,
    verbose: flags.Verbose = False,
    recursive: flags.Recursive = False,
    threads: flags.Threads = None,
) -> None:
    """Restore each FILE.sqz to FILE, byte for byte.

    With no FILE, or with -, restore standard input to standard output.
    """
    Batch(files, output, stdout, force, keep, quiet, verbose, recursive, threads).decompress()


def test(
    files: flags.Files = None,
    quiet: flags.Quiet = False,
    verbose: flags.Verbose = False,
    recursive: flags.Recursive = False,
    threads: flags.Threads = None,
) -> None:
    """Decode and check each file, writing nothing."""
    Batch(files, quiet=quiet, verbose=verbose, recursive=recursive, threads=threads).test()
