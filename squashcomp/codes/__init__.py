"""Frozen: the five named codes, and coding under a predictor of your own."""
