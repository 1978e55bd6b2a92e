"""The five named codes, and the coder for predictors that users write."""
