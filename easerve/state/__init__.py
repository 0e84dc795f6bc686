"""What outlives any one model version: the recipe, jobs and the hashing secret."""
