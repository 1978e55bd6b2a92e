"""The linear model: stored linear predictors, and one token for each residual."""
