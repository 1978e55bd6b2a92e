"""The linear model's encoder."""
