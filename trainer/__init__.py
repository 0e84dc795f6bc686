"""The offline job: read, tune, fit and publish."""
