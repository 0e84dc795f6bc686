"""Saved requests."""
