"""Frozen: the entropy coders, which turn integer frequencies into bytes."""
