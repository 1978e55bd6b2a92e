"""Coding what a predictor leaves: how large each error is likely to be, and then the error."""
