"""The arguments and options that several commands share.

File names are strings, because `Path` would turn the file `./-` into `-`, standard input.
"""

from typing import Annotated, Literal

from typer import Argument, Option

from squashcomp.cli.windows import expand_name, expand_names

# Hidden from the list in the help, which would only add their Python types to the usage line.
File = Annotated[str, Argument(metavar="FILE", hidden=True, callback=expand_name)]
Files = Annotated[list[str] | None, Argument(metavar="FILE", hidden=True, callback=expand_names)]
Output = Annotated[str | None, Option("-o", "--output", metavar="OUT", help="Write to this file.")]
Stdout = Annotated[bool, Option("-c", "--stdout", help="Write to standard output.")]
Force = Annotated[
    bool, Option("-f", "--force", help="Overwrite files; allow compressed data on a terminal.")
]
Keep = Annotated[
    bool,
    Option(
        "--keep/--rm",
        "-k",
        help="Keep the input (the default), or remove it once the output is verified and synced.",
        show_default=False,
    ),
]
Quiet = Annotated[bool, Option("-q", "--quiet", help="Print only errors and warnings.")]
Verbose = Annotated[bool, Option("-v", "--verbose", help="Also print time and speed.")]
Recursive = Annotated[bool, Option("-r", "--recursive", help="Take the files in folders.")]
Threads = Annotated[
    int | None,
    Option("-T", "--threads", metavar="N", help="Threads (default: one a core, up to 8)."),
]
NoVerify = Annotated[
    bool, Option("--no-verify", help="Do not decode and compare each block before writing it.")
]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Dtype = Annotated[
    str | None, Option("--dtype", metavar="TYPE", help="Headerless data's type: int16, '>f4'...")
]
Channels = Annotated[
    int | None, Option("--channels", metavar="N", help="Headerless data's values in a row.")
]
Level = Annotated[
    Literal["fast", "default", "max"],
    Option("--level", metavar="LEVEL", help="fast, default or max.", show_default=False),
]
