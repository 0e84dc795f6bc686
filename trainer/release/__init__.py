"""Judge a new version or a new catalogue, and publish it."""
