"""What outlives any one model version: the catalogue, events, recipes and jobs."""
