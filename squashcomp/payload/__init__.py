"""Frozen: how the payload of a piece lays out arrays, columns, tables and bytes."""
