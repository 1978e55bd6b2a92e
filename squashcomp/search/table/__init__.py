"""Splitting delimited text into a layout, typed columns and leftover text.

Readers here are lenient and may be wrong. A cell becomes a number only after printing that number
has given the cell's bytes back, so exactness rests on the printers of `payload/table/` alone.
"""
