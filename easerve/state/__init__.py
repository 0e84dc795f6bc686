"""What outlives any one model version: the recipe, jobs, events and item changes."""
