"""Frozen: a table's stored layout, and printing its cells."""
