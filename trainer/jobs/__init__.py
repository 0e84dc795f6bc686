"""Retraining in the background."""
