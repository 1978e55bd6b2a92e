"""The strong engine: predictors that learn as they go, and a mixture for each binary decision."""
