"""A comparison as plain data, for printing or for JSON."""

import warnings
from dataclasses import asdict
from typing import Any

from squashcomp.analysis.comparison import Comparison, Entry, merit
from squashcomp.analysis.ledger import Ledger, ledger
from squashcomp.analysis.verdict import verdict
from squashcomp.api import compress
from squashcomp.search.pieces import StoredBlockWarning


def _code(entry: Entry) -> dict[str, Any]:
    account = entry.account
    return {
        "model": entry.request.model,
        "symmetric": entry.request.symmetric,
        "family": entry.family,
        "x0": entry.request.x0,
        "n0": entry.request.n0,
        "real_bits": entry.real_bits,
        "regret_bits": entry.regret_bits,
        "variance_ratio": entry.variance_ratio,
        "density_bits": account.density_bits,
        "discretised_bits": account.discretised_bits,
        "coded_bits": account.coded_bits,
        "parameter_bits": account.parameter_bits,
        "raw_values": account.raw_values,
    }


def _ledger(comparison: Comparison, best: Entry) -> Ledger:
    """The best code's ledger: up to a real file's size, unless that would hold a table's text."""
    if comparison.excerpt.names:
        return Ledger(best.account)
    with warnings.catch_warnings(action="ignore", category=StoredBlockWarning):
        return ledger(compress(comparison.excerpt.arrays[0], **asdict(best.request)))


def _columns(comparison: Comparison) -> list[dict[str, Any]]:
    """The best code for each of a table's columns."""
    columns = []
    for index, name in enumerate(comparison.excerpt.names):
        entry = min(comparison.entries, key=lambda entry: merit(entry.accounts[index]))
        account = entry.accounts[index]
        best = {"code": entry.name, "family": entry.family, "real_bits": account.real_bits}
        columns.append({"name": name, "values": account.values, **best})
    return columns


def report(comparison: Comparison) -> dict[str, Any]:
    excerpt, best = comparison.excerpt, comparison.best
    return {
        "sample": {
            "dtype": None if excerpt.names else str(excerpt.arrays[0].dtype),
            "rows": excerpt.rows,
            "columns": excerpt.columns,
            "values": excerpt.values,
            "complete": excerpt.complete,
        },
        "codes": [_code(entry) for entry in comparison.entries],
        "levels": [
            {"level": level, "real_bits": bits} for level, bits in comparison.level_bits.items()
        ],
        "columns": _columns(comparison),
        "best_code": best and {"code": best.name, "family": best.family},
        "ledger": [asdict(step) for step in _ledger(comparison, best).steps] if best else [],
        "verdict": verdict(comparison),
    }
