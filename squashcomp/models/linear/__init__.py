"""The quick engine: stored linear predictors, and one adaptive symbol for each value."""
