"""The compiled adaptive models, which code grids of integers."""
