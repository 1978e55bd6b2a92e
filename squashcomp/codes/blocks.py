"""A matrix of integers ⇄ a payload, under one of the five named codes.

A payload is a plan and then the range coder's words. Columns are coded in groups: under γ and α₀*
first the group's sums, then its rows. An empty matrix has an empty payload.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squashcomp.codes.codelength import Codelength
from squashcomp.codes.lengths import density_bits, discretised_bits
from squashcomp.codes.lockstep import MAX_LANES, decode_lanes, encode_lanes
from squashcomp.codes.plan import Plan, read_plan, write_plan
from squashcomp.codes.series import (
    Ranks,
    column_sums,
    from_ranks,
    new_series,
    sum_questions,
    to_ranks,
)
from squashcomp.codes.sums import decode_sums, encode_sums
from squashcomp.container.fields import Buffer, FieldReader, FieldWriter
from squashcomp.container.parts import Part
from squashcomp.entropy.stages import RAW_FROM_BITS, floor_bits
from squashcomp.entropy.tables import TableDecoder, TableEncoder, refusing_nonsense
from squashcomp.errors import require


def _groups(plan: Plan) -> Iterator[tuple[slice, Plan]]:
    for start in range(0, len(plan.columns), MAX_LANES):
        lanes = slice(start, start + MAX_LANES)
        yield lanes, replace(plan, columns=plan.columns[lanes])


def stored_plan(plan: Plan) -> bytes:
    out = FieldWriter()
    write_plan(out, plan)
    return out.getvalue()


def encode_plan(plan: Plan, ranks: Ranks) -> tuple[bytes, Codelength]:
    """A payload, and the part of its account that the encoder knows."""
    encoder, account, rows = TableEncoder(), Codelength(values=ranks.size), len(ranks)
    for lanes, group in _groups(plan):
        sums = []
        if plan.request.gaussian:
            sums = column_sums(ranks[:, lanes], plan.zero)
            _, bits, count = encode_sums(encoder, sum_questions(group, rows), sums)
            account += Codelength(
                quantised_bits=bits, symbols=count, floor_bits=count * floor_bits(2)
            )
        account += encode_lanes(encoder, new_series(group, rows, sums), ranks[:, lanes])
    header, words = stored_plan(plan), encoder.getvalue()
    account = replace(account, coded_bits=8 * len(words), parameter_bits=8 * len(header))
    return header + words, account


def decode_matrix(payload: Buffer, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """The inverse of `encode_matrix` and of `shortest_block`."""
    size = math.prod(shape)
    if size == 0:
        require(len(payload) == 0, "an empty block has content")
        return np.empty(shape, dtype)
    fields = FieldReader(payload)
    plan = read_plan(fields, size // shape[0])
    decoder, rows = TableDecoder(fields.rest()), size // len(plan.columns)
    values = np.empty((rows, len(plan.columns)), dtype)
    with refusing_nonsense():
        for lanes, group in _groups(plan):
            sums = decode_sums(decoder, sum_questions(group, rows)) if plan.request.gaussian else []
            ranks = decode_lanes(decoder, new_series(group, rows, sums), rows)
            values[:, lanes] = from_ranks(ranks, plan.unsigned, values.dtype)
    return values.reshape(shape)


def describe_matrix(payload: Buffer, shape: tuple[int, ...]) -> list[Part]:
    """Where a payload's bytes went. The columns share their words, so they are one part."""
    if math.prod(shape) == 0:
        return [Part("", "none", "empty", len(payload), 0)]
    fields = FieldReader(payload)
    plan = read_plan(fields, math.prod(shape[1:]))
    families = np.unique(plan.columns["family"])
    model = plan.label(families[0]) if len(families) == 1 else f"{plan.request.model} mixed"
    return [Part("", "none", model, fields.position, fields.remaining)]


def plan_codelength(plan: Plan, ranks: Ranks) -> Codelength:
    """The whole account of what `encode_plan` makes."""
    _, account = encode_plan(plan, ranks)
    bits = discretised_bits(plan, ranks)
    raw = ~(bits <= RAW_FROM_BITS)
    raw[-1] &= not plan.request.gaussian  # that row holds the sums, which are never raw
    return replace(
        account,
        density_bits=float(density_bits(plan, ranks).sum()),
        discretised_bits=float(bits.sum()),
        escaped_bits=float(np.where(raw, 0.0, bits).sum()) + account.raw_bits,
        raw_values=int(raw.sum()),
    )


def account_of(payload: Buffer, matrix: NDArray[Any]) -> Codelength:
    """The account of an existing payload, given the matrix that it decodes to."""
    if matrix.size == 0:
        return Codelength()
    plan = read_plan(FieldReader(payload), matrix.shape[1])
    return plan_codelength(plan, to_ranks(matrix)[0].reshape(-1, len(plan.columns)))
