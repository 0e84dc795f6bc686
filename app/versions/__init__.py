"""The version being served, and the routes that choose it."""
