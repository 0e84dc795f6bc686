"""Solvers of the ridge regression that every matrix model reduces to."""
