"""The account that `recover` gives of what it saved and what is missing."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Gap:
    """Bytes of the original that are lost. An array's are counted from its first value."""

    stream: int  # counted from 1, like the blocks
    first_block: int
    last_block: int | None  # None: the end is lost too, so there is no telling
    start: int
    stop: int | None
    filled: bool  # zeros stand in for it, so that what follows keeps its place
    rows: range | None = None  # the rows that it touches, in an array of known shape

    def __str__(self) -> str:
        if self.last_block is None:
            blocks = f"everything from block {self.first_block} on"
        elif self.last_block == self.first_block:
            blocks = f"block {self.first_block}"
        else:
            blocks = f"blocks {self.first_block} to {self.last_block}"
        if self.rows is not None:
            place = f"rows {self.rows.start} to {self.rows.stop - 1}"
        elif self.stop is not None:
            place = f"bytes {self.start} to {self.stop - 1}"
        else:
            place = f"whatever followed the first {self.start} bytes"
        stream = f" of stream {self.stream}" if self.stream > 1 else ""
        return f"{blocks}{stream}: {place}, {'filled with zeros' if self.filled else 'left out'}"


@dataclass
class Recovery:
    saved_blocks: int = 0
    saved_bytes: int = 0  # restored from those blocks
    missing: list[Gap] = field(default_factory=list)
    damaged_bytes: int = 0  # of the compressed file, in no intact frame
    unfinished: bool = False  # a Writer was never closed
    shape_lost: bool = False  # both head and index are gone, so an array comes back as bare bytes
    unexplained: list[range] = field(default_factory=list)  # input that may have been a stream
    new_header: bool = False  # a .npy or WAV file got one that fits what was saved
    rate_assumed: bool = False  # a WAV file's sample rate is lost

    @property
    def complete(self) -> bool:
        """Whether everything was saved. If there is no telling, it was not."""
        return not (self.missing or self.unexplained or self.shape_lost)
