"""Immutable model versions, where they are stored, and which one is current."""
