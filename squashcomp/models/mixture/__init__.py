"""The mixture: predictors that learn as they go, mixed for each binary decision."""
