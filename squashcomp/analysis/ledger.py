"""Every bit of a compressed stream, from a code's ideal length up to the size of the file."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from squashcomp.codes.codelength import Codelength
from squashcomp.container.blocks import Method, Piece
from squashcomp.container.fields import Buffer
from squashcomp.container.source import Source
from squashcomp.container.stream import read_streams
from squashcomp.payload.samples import series_shape
from squashcomp.pipeline.describe import describe_stream


@dataclass(frozen=True)
class LedgerStep:
    name: str
    bits: float  # what it adds, which may be negative
    total_bits: float


@dataclass(frozen=True)
class Ledger:
    """The account of what went through a named code or a predictor, and the bytes beside it."""

    account: Codelength
    other_coded_bytes: int = 0  # adaptive models, and bytes that are no numbers
    other_parameter_bytes: int = 0
    container_bytes: int = 0

    @property
    def total_bytes(self) -> int:
        own = self.account.real_bits // 8
        return own + self.other_coded_bytes + self.other_parameter_bytes + self.container_bytes

    @property
    def steps(self) -> list[LedgerStep]:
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
                steps.append(LedgerStep(name, total - before, total))
            before = total
        return steps


def _named_payloads(piece: Piece) -> list[tuple[Buffer, np.dtype[Any], tuple[int, ...]]]:
    """The matrices that a piece holds under a named code."""
    if piece.method == Method.CODE and piece.grid is not None:
        return [(piece.payload, piece.grid.dtype, series_shape(piece.grid))]
    if piece.method == Method.TABLE:
        from squashcomp.pipeline.table_parts import named_payloads

        return [(coded, np.dtype("i8"), shape) for coded, shape in named_payloads(piece.payload)]
    return []


def ledger(packed: Buffer) -> Ledger:
    """The ledger of any compressed data. What a named code holds is decoded and measured."""
    infos = describe_stream(io.BytesIO(packed))
    account = Codelength()
    for stream in read_streams(Source(packed)):
        for piece in (piece for block in stream.blocks() for piece in block.pieces):
            for payload, dtype, shape in _named_payloads(piece):
                from squashcomp.codes.blocks import account_of, decode_matrix

                account += account_of(payload, decode_matrix(payload, dtype, shape))
    parts = [part for info in infos for part in info.parts]
    return Ledger(
        account,
        sum(part.coded_bytes for part in parts) - account.coded_bits // 8,
        sum(part.parameter_bytes for part in parts) - account.parameter_bits // 8,
        sum(info.container_bytes for info in infos),
    )
