"""Frames, blocks, index and checksums: how a stream is laid out in bytes."""
