"""Frozen: frames, blocks, the index, and the fields that they are made of."""
