"""Each model, as a function from ingredients and parameters to a scorer."""
