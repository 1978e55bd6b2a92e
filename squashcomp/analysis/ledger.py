"""Every bit of a compressed stream, from a code's ideal length up to the size of the file."""

import io
from dataclasses import dataclass

from squashcomp.codes.codelength import Codelength
from squashcomp.container.blocks import Method
from squashcomp.container.fields import Buffer
from squashcomp.container.source import Source
from squashcomp.container.stream import read_streams
from squashcomp.pipeline.describe import describe_stream
from squashcomp.pipeline.geometry import series_shape
from squashcomp.pipeline.methods import describe_piece


@dataclass(frozen=True)
class Step:
    name: str
    bits: float  # what it adds, which may be negative
    total_bits: float


@dataclass(frozen=True)
class Ledger:
    """The account of what went through a named code or a predictor, and the bytes beside it."""

    account: Codelength
    other_coded_bytes: int = 0  # adaptive models, tables, and bytes that are no numbers
    other_parameter_bytes: int = 0
    container_bytes: int = 0

    @property
    def total_bytes(self) -> int:
        own = self.account.real_bits // 8
        return own + self.other_coded_bytes + self.other_parameter_bytes + self.container_bytes

    @property
    def steps(self) -> list[Step]:
        """The steps that add anything, in order. The last one's total is the stream's size."""
        account = self.account
        coded = account.coded_bits + 8 * self.other_coded_bytes
        totals = {
            "ideal, by density": account.density_bits,
            "discretising": account.discretised_bits,
            "raw escapes": account.escaped_bits,
            "quantising": account.quantised_bits,
            "range coder": account.coded_bits,
            "other data": coded,
            "parameters": coded + account.parameter_bits + 8 * self.other_parameter_bytes,
            "container": 8 * self.total_bytes,
        }
        steps, before = [], 0.0
        for name, total in totals.items():
            if total != before:
                steps.append(Step(name, total - before, total))
            before = total
        return steps


def ledger(packed: Buffer) -> Ledger:
    """The ledger of any compressed data. Blocks under a named code are decoded and measured."""
    container = sum(info.container_bytes for info in describe_stream(io.BytesIO(packed)))
    account, coded, parameters = Codelength(), 0, 0
    for stream in read_streams(Source(io.BytesIO(packed))):
        for piece in (piece for block in stream.blocks() for piece in block.pieces):
            if piece.method == Method.CODE and piece.grid is not None:
                from squashcomp.codes.blocks import account_of, decode_block

                matrix = decode_block(piece.payload, piece.grid.dtype, series_shape(piece.grid))
                account += account_of(piece.payload, matrix)
            else:
                parts = describe_piece(piece)
                coded += sum(part.coded_bytes for part in parts)
                parameters += sum(part.parameter_bytes for part in parts)
    return Ledger(account, coded, parameters, container)
