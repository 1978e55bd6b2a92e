"""Delimited text ⇄ a layout, typed columns and leftover text, byte for byte.

Readers here are lenient and may be wrong. A cell becomes a number only after printing that number
has given the cell's bytes back, so exactness rests on the printers alone.
"""

from squashcomp.formats.table.dialect import cut_point, looks_like_table

__all__ = ["cut_point", "looks_like_table"]
