"""Blocks through threads: options, encoding, decoding, and the functions on files."""
