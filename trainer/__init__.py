"""The offline job: read, features, models and solvers, publish."""
