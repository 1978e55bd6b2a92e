"""A lossless compressor for numeric data."""

__version__ = "1.0.0"
